//! One shard's side of a search: fill each node's histogram, bound its bins, and scan the best.

use super::bounds::{Buffers, bound_bins};
use super::category::best_levels;
use super::histogram::Histogram;
use super::node::Candidate;
use super::query::Query;
use super::scan::{Members, Scan};
use super::stats::{Entries, RowStats};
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
}

/// Candidates, each with the family and place of its node.
pub type Found = Vec<((usize, usize), Candidate)>;

/// What one shard keeps between searches. Histograms are known by their index.
#[derive(Default)]
pub struct Workspace {
    histograms: Vec<Histogram>,
    buffers: Buffers,
    members: Members,
    /// The step, group and highest bound of each scan that waits until all shards have set the floor.
    deferred: Vec<(usize, usize, f64)>,
}

impl Workspace {
    pub fn run(&mut self, level: &Level, shard: &Shard) -> Found {
        self.histograms.resize_with(level.n_histograms, Histogram::default);
        let mut found = Vec::new();
        for (index, step) in level.steps.iter().enumerate() {
            let zoom = self.fill(shard, level, index);
            // Waiting means bounding some groups twice, which pays only where bins hold many rows.
            let is_overwritten =
                || level.steps[index + 1..].iter().any(|later| later.histogram == step.histogram);
            let is_large = |query: &Query| query.node.rows.len() * 16 > level.data.n_rows();
            let may_wait = level.queries[index].as_ref().is_some_and(is_large)
                && zoom.is_none()
                && !is_overwritten();
            let groups = shard
                .groups
                .iter()
                .map(|own| zoom.as_ref().map_or(own, |zoom| &zoom.group))
                .enumerate();
            self.search(level, (shard, zoom.as_ref()), index, groups, may_wait, &mut found);
        }
        found
    }

    pub fn has_deferred(&mut self, level: &Level) -> bool {
        self.deferred.retain(|&(step, _, ceiling)| {
            level.queries[step].as_ref().is_some_and(|query| ceiling >= query.cutoff())
        });
        !self.deferred.is_empty()
    }

    pub fn run_deferred(&mut self, level: &Level, shard: &Shard) -> Found {
        let mut found = Vec::new();
        for same_step in std::mem::take(&mut self.deferred).chunk_by(|a, b| a.0 == b.0) {
            let groups = same_step.iter().map(|&(_, place, _)| (place, &shard.groups[place]));
            self.search(level, (shard, None), same_step[0].0, groups, false, &mut found);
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

    fn search<'a>(
        &mut self,
        level: &Level,
        (shard, zoom): (&Shard, Option<&Zoom>),
        index: usize,
        groups: impl Iterator<Item = (usize, &'a Group)>,
        may_wait: bool,
        found: &mut Found,
    ) {
        let (step, Some(query)) = (&level.steps[index], &level.queries[index]) else { return };
        let (histogram, node) = (&mut self.histograms[step.histogram], query.node);
        let mut report = |candidates: Vec<Candidate>| {
            found.extend(step.node.into_iter().cycle().zip(candidates))
        };
        self.buffers.make_room(query);
        for (place, group) in groups {
            let is_usable =
                |&column: &usize| node.features.as_ref().is_none_or(|usable| usable[column]);
            let usable: [bool; LANES] =
                std::array::from_fn(|lane| group.columns.get(lane).is_some_and(is_usable));
            if !usable.contains(&true) {
                continue;
            } else if matches!(shard.cells(), Cells::Sparse { .. }) {
                histogram.fill_modes(group, &step.slots, &node.totals);
            }
            let sums = histogram.group(group);
            // A category has no bound, but its test for noise is only needed above the floor.
            let ceilings = if group.is_category {
                [f64::INFINITY; LANES]
            } else {
                bound_bins(query, sums, usable, &mut self.buffers)
            };
            match ceilings.into_iter().fold(f64::MIN, larger) {
                ceiling if ceiling < query.cutoff() => {}
                ceiling if may_wait => self.deferred.push((index, place, ceiling)),
                _ if group.is_category => {
                    let lanes = (0..LANES).filter(|&lane| usable[lane]);
                    let n_levels =
                        |lane: usize| level.data.column(group.columns[lane]).bins.len() - 1;
                    report(
                        lanes
                            .filter_map(|lane| {
                                best_levels(query, sums, lane, n_levels(lane), &mut self.buffers)
                            })
                            .collect(),
                    );
                }
                _ => report(
                    Scan::new(
                        query,
                        (sums, zoom),
                        level.data,
                        &mut self.buffers,
                        &mut self.members,
                    )
                    .best_thresholds(ceilings),
                ),
            }
        }
        self.members.forget(&node.rows);
    }
}
