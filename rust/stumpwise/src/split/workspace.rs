//! One shard's side of a search: fill each node's histogram, bound its bins, and scan the best.

use super::bounds::{Buffers, bound_bins};
use super::category::best_levels;
use super::histogram::Histogram;
use super::node::Candidate;
use super::query::Query;
use super::scan::{Members, Scan};
use super::stats::{Entries, RowStats};
use crate::base::lanes::LANES;
use crate::base::math::larger;
use crate::data::binned::BinnedTable;
use crate::data::shard::{Cells, Shard};

/// How a step makes its histogram.
pub enum Fill {
    /// From nothing, with the entries of this index.
    Build(usize),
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
            self.fill(shard, level, step);
            // Waiting means bounding some groups twice, which pays only where bins hold many rows.
            let is_overwritten =
                || level.steps[index + 1..].iter().any(|later| later.histogram == step.histogram);
            let is_large = |query: &Query| query.node.rows.len() * 16 > level.data.n_rows();
            let may_wait = level.queries[index].as_ref().is_some_and(is_large) && !is_overwritten();
            self.search(level, shard, index, 0..shard.groups.len(), may_wait, &mut found);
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
            self.search(
                level,
                shard,
                same_step[0].0,
                same_step.iter().map(|deferred| deferred.1),
                false,
                &mut found,
            );
        }
        found
    }

    fn fill(&mut self, shard: &Shard, level: &Level, step: &Step) {
        let mut histogram = std::mem::take(&mut self.histograms[step.histogram]);
        histogram.prepare(shard, level.stats.width() / level.stats.span(), level.stats.span());
        match &step.fill {
            Fill::Build(index) | Fill::Update(index) => {
                if matches!(step.fill, Fill::Build(_)) {
                    histogram.clear(&step.slots);
                }
                level.entries[*index].iter().for_each(|entries| histogram.add(shard, entries));
            }
            Fill::Subtract { parent, sibling, sibling_slots } => {
                if *parent != step.histogram {
                    histogram.assign(&self.histograms[*parent], &step.slots);
                }
                histogram.subtract(&self.histograms[*sibling], sibling_slots);
            }
        }
        self.histograms[step.histogram] = histogram;
    }

    fn search(
        &mut self,
        level: &Level,
        shard: &Shard,
        index: usize,
        groups: impl Iterator<Item = usize>,
        may_wait: bool,
        found: &mut Found,
    ) {
        let (step, Some(query)) = (&level.steps[index], &level.queries[index]) else { return };
        let (histogram, node) = (&mut self.histograms[step.histogram], query.node);
        let mut report = |candidates: Vec<Candidate>| {
            found.extend(step.node.into_iter().cycle().zip(candidates))
        };
        self.buffers.make_room(query);
        for (place, group) in groups.map(|place| (place, &shard.groups[place])) {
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
                    Scan::new(query, sums, level.data, &mut self.buffers, &mut self.members)
                        .best_thresholds(ceilings),
                ),
            }
        }
        self.members.forget(&node.rows);
    }
}
