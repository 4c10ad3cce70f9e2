//! One shard's side of a search: fill each node's histogram, bound its bins, and scan the best.

use super::bounds::{Buffers, bound_bins};
use super::category::best_levels;
use super::entries::Entries;
use super::histogram::Histogram;
use super::members::Members;
use super::node::Candidate;
use super::query::Query;
use super::scan::Scan;
use super::stats::RowStats;
use super::zoom::Zoom;
use crate::base::lanes::LANES;
use crate::base::math::larger;
use crate::data::binned::BinnedTable;
use crate::data::shard::{Cells, Group, Shard};

/// How a step makes its histogram.
pub enum Fill {
    /// From nothing, with the entries of this index.
    Build(usize),
    /// The same for a node with few rows, whose histogram no other step reads, so it may zoom in.
    Small(usize),
    /// By adding the entries of this index to what it holds.
    Update(usize),
    /// As the parent's less the sibling's, which holds rows in `sibling_slots` only.
    Subtract { parent: usize, sibling: usize, sibling_slots: Vec<usize> },
}

pub struct Step {
    pub histogram: usize,
    pub slots: Vec<usize>,
    pub fill: Fill,
    /// The family and place of the node to search with the result.
    pub node: Option<(usize, usize)>,
}

/// The plan that every shard follows.
pub struct Level<'a> {
    pub data: &'a BinnedTable<'a>,
    pub stats: &'a RowStats<'a>,
    pub steps: &'a [Step],
    pub entries: &'a [Vec<Entries>],
    /// One for each step.
    pub queries: &'a [Option<Query<'a>>],
    pub n_histograms: usize,
    /// Whether no step overwrites a histogram that an earlier one searched.
    pub keeps_histograms: bool,
}

/// Candidates, each with the family and place of its node.
pub type Found = Vec<((usize, usize), Candidate)>;

/// A group whose scan waits until all shards have raised the floor.
struct Deferred {
    step: usize,
    group: usize,
    ceilings: [f64; LANES],
    bounds: Vec<f64>,
}

/// What one shard keeps between searches. Histograms are known by their index.
#[derive(Default)]
pub struct Workspace {
    histograms: Vec<Histogram>,
    buffers: Buffers,
    members: Members,
    deferred: Vec<Deferred>,
    spare_bounds: Vec<Vec<f64>>,
}

fn could_win(query: &Query, ceilings: [f64; LANES]) -> bool {
    ceilings.into_iter().fold(f64::MIN, larger) >= query.cutoff()
}

impl Workspace {
    /// Follows the plan, but leaves for [`Self::run_deferred`] the scans that can wait.
    pub fn run(&mut self, level: &Level, shard: &Shard) -> Found {
        self.histograms.resize_with(level.n_histograms, Histogram::default);
        let mut found = Vec::new();
        for (index, step) in level.steps.iter().enumerate() {
            let zoom = self.fill(shard, level, index);
            let Some(query) = &level.queries[index] else { continue };
            let may_wait =
                zoom.is_none() && level.keeps_histograms && !matches!(step.fill, Fill::Small(_));
            self.buffers.make_room(query);
            for (place, own) in shard.groups.iter().enumerate() {
                let group = zoom.as_ref().map_or(own, |zoom| &zoom.group);
                match self.bound(query, step, shard, group) {
                    ceilings if !could_win(query, ceilings) => {}
                    ceilings if may_wait => {
                        let bounds = std::mem::replace(
                            &mut self.buffers.bounds,
                            self.spare_bounds.pop().unwrap_or_default(),
                        );
                        self.deferred.push(Deferred {
                            step: index,
                            group: place,
                            ceilings,
                            bounds,
                        });
                    }
                    ceilings => {
                        self.scan(level, index, (group, zoom.as_ref()), ceilings, &mut found)
                    }
                }
            }
            self.members.forget(&query.node.rows);
        }
        found
    }

    /// Whether any waiting scan is still needed.
    pub fn has_deferred(&mut self, level: &Level) -> bool {
        let is_beaten = |deferred: &mut Deferred| {
            level.queries[deferred.step]
                .as_ref()
                .is_none_or(|query| !could_win(query, deferred.ceilings))
        };
        self.spare_bounds
            .extend(self.deferred.extract_if(.., is_beaten).map(|deferred| deferred.bounds));
        !self.deferred.is_empty()
    }

    pub fn run_deferred(&mut self, level: &Level, shard: &Shard) -> Found {
        let mut found = Vec::new();
        for Deferred { step, group, ceilings, bounds } in std::mem::take(&mut self.deferred) {
            self.spare_bounds.push(std::mem::replace(&mut self.buffers.bounds, bounds));
            self.scan(level, step, (&shard.groups[group], None), ceilings, &mut found);
            level.queries[step].iter().for_each(|query| self.members.forget(&query.node.rows));
        }
        found
    }

    fn fill<'a>(&mut self, shard: &'a Shard, level: &Level, index: usize) -> Option<Zoom<'a>> {
        let (step, span) = (&level.steps[index], level.stats.span());
        let zoom = match (&step.fill, &level.queries[index]) {
            (Fill::Small(entries), Some(query)) => {
                Zoom::new(shard, &level.entries[*entries], span, query.node.rows.len())
            }
            _ => None,
        };
        let mut histogram = std::mem::take(&mut self.histograms[step.histogram]);
        histogram.prepare(
            zoom.as_ref().map_or(shard.n_cells(), |zoom| zoom.group.mixed.len()),
            level.stats.width() / span,
            span,
        );
        match &step.fill {
            Fill::Build(entries) | Fill::Small(entries) | Fill::Update(entries) => {
                if !matches!(step.fill, Fill::Update(_)) {
                    histogram.clear(&step.slots);
                }
                for entries in &level.entries[*entries] {
                    match &zoom {
                        Some(zoom) => histogram.add_zoomed(zoom, entries),
                        None => histogram.add(shard, entries),
                    }
                }
            }
            Fill::Subtract { parent, sibling, sibling_slots } => {
                if *parent != step.histogram {
                    histogram.assign(&self.histograms[*parent], &step.slots);
                }
                histogram.subtract(&self.histograms[*sibling], sibling_slots);
            }
        }
        self.histograms[step.histogram] = histogram;
        zoom
    }

    /// The most that each lane could gain. Those that the node may not use get less than any floor.
    fn bound(&mut self, query: &Query, step: &Step, shard: &Shard, group: &Group) -> [f64; LANES] {
        let (histogram, node) = (&mut self.histograms[step.histogram], query.node);
        let is_usable =
            |&column: &usize| node.features.as_ref().is_none_or(|usable| usable[column]);
        let usable: [bool; LANES] =
            std::array::from_fn(|lane| group.columns.get(lane).is_some_and(is_usable));
        if group.is_category || !usable.contains(&true) {
            // A category has no bound, but its test for noise is only needed above the floor.
            return usable.map(|is_usable| if is_usable { f64::INFINITY } else { f64::MIN });
        } else if matches!(shard.cells(), Cells::Sparse { .. }) {
            histogram.fill_modes(group, &step.slots, &node.totals);
        }
        bound_bins(query, histogram.group(group), usable, &mut self.buffers)
    }

    fn scan(
        &mut self,
        level: &Level,
        index: usize,
        (group, zoom): (&Group, Option<&Zoom>),
        ceilings: [f64; LANES],
        found: &mut Found,
    ) {
        let step = &level.steps[index];
        let (Some(query), Some(node)) = (&level.queries[index], step.node) else { return };
        let sums = self.histograms[step.histogram].group(group);
        let candidates = if group.is_category {
            let n_levels = |lane: usize| level.data.column(group.columns[lane]).bins.len() - 1;
            let lanes = (0..LANES).filter(|&lane| ceilings[lane] > 0.0);
            lanes
                .filter_map(|lane| {
                    best_levels(query, sums, lane, n_levels(lane), &mut self.buffers)
                })
                .collect()
        } else {
            Scan::new(query, (sums, zoom), level.data, &mut self.buffers, &mut self.members)
                .best_thresholds(ceilings)
        };
        found.extend(candidates.into_iter().map(|candidate| (node, candidate)));
    }
}
