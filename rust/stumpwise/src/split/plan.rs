//! Decides how each node of a level gets its histogram. Every shard then follows the same plan.

use std::sync::Arc;

use super::entries::Entries;
use super::node::{Candidate, Node, Siblings};
use super::query::{Query, live_slots};
use super::ratios::Ratios;
use super::stats::{FixedPoint, RowStats};
use crate::binning::{BinnedTable, Cells, Shard};

/// Up to here a level's histograms are all held at once, which lets its scans wait for the best gain.
pub const FEW_PAIRS: usize = 4;

/// The index of a node's siblings in their level, and its place among them.
pub type Address = (usize, usize);

/// Candidates, each with its node.
pub type Found = Vec<(Address, Candidate)>;

/// How a step makes its histogram.
pub enum Fill {
    /// From nothing, with the entries of this index.
    Build(usize),
    /// The same for a node with few rows, whose histogram no other step reads, so it may use coarsened bins.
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
    /// The node to search with the result.
    pub node: Option<Address>,
}

/// The rows of a step that starts from nothing.
pub struct Build {
    pub node: Address,
    pub fixed: Arc<FixedPoint>,
    /// Whether the node has yet to get its totals at that scale.
    pub is_rescaled: bool,
}

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub builds: Vec<Build>,
    /// Histograms that are not needed after their step.
    finished: Vec<usize>,
}

impl Plan {
    /// Sums the node's rows into `histogram`, and searches it if that is the node's own.
    fn build(
        &mut self,
        stats: &RowStats,
        at: Address,
        node: &Node,
        histogram: usize,
        fill: fn(usize) -> Fill,
    ) -> &mut Build {
        let (slots, fill) = (live_slots(node, stats), fill(self.builds.len()));
        self.steps.push(Step { histogram, slots, fill, node: node.histogram.map(|_| at) });
        self.builds.push_mut(Build { node: at, fixed: node.fixed.clone(), is_rescaled: false })
    }
}

/// A plan with all that it refers to.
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

/// Hands out histograms, which are known by their index in every shard.
pub struct Planner {
    /// The first histograms belong to the roots of a round's trees, and last from round to round.
    n_roots: usize,
    pub n_histograms: usize,
    unused: Vec<usize>,
    cells_per_row: f64,
    n_cells: usize,
    /// A node with fewer rows is summed on its own, into coarser bins.
    few_rows: usize,
}

impl Planner {
    pub fn new(data: &BinnedTable, n_roots: usize) -> Self {
        let may_coarsen = |shard: &&Shard| {
            matches!(shard.cells(), Cells::Dense { .. }) && !shard.groups[0].is_category
        };
        let bins = data.shards.iter().filter(may_coarsen).map(|shard| shard.groups[0].n_bins());
        let mean_bins = bins.clone().sum::<usize>() / bins.count().max(1);
        let n_stored: usize = data.shards.iter().map(Shard::n_stored).sum();
        Self {
            n_roots,
            n_histograms: n_roots,
            unused: Vec::new(),
            cells_per_row: n_stored as f64 / data.n_rows() as f64,
            n_cells: data.shards.iter().map(Shard::n_cells).sum(),
            few_rows: if mean_bins > 32 { mean_bins / 2 } else { 0 },
        }
    }

    /// Frees all histograms but the roots'.
    pub fn start_tree(&mut self) {
        self.unused.clear();
        self.unused.extend(self.n_roots..self.n_histograms);
    }

    pub fn take_histogram(&mut self) -> usize {
        self.unused.pop().unwrap_or_else(|| {
            self.n_histograms += 1;
            self.n_histograms - 1
        })
    }

    pub fn release(&mut self, histogram: Option<usize>) {
        self.unused.extend(histogram.filter(|&histogram| histogram >= self.n_roots));
    }

    /// About how many nanoseconds the shards need for some steps.
    pub fn work(&self, steps: &[Step], n_entries: usize) -> usize {
        let n_slots: usize = steps.iter().map(|step| step.slots.len()).sum();
        ((n_entries as f64 * self.cells_per_row) as usize + n_slots * self.n_cells) / 2
    }

    pub fn plan(&mut self, stats: &RowStats, pairs: &mut [Siblings]) -> Plan {
        let (mut plan, n_pairs) = (Plan::default(), pairs.len());
        for (index, siblings) in pairs.iter_mut().enumerate() {
            self.plan_subtraction(stats, index, siblings, &mut plan);
            for (place, node) in siblings.nodes.iter_mut().enumerate() {
                self.plan_node(stats, (index, place), node, &mut plan);
            }
            // Shards take the steps in order, so the next siblings can reuse histograms at once.
            if n_pairs > FEW_PAIRS || index + 1 == n_pairs {
                self.unused.append(&mut plan.finished);
            }
        }
        plan
    }

    /// Gets the larger sibling's histogram from the smaller one's, where the parent's was kept.
    fn plan_subtraction(
        &mut self,
        stats: &RowStats,
        index: usize,
        siblings: &mut Siblings,
        plan: &mut Plan,
    ) {
        let (parent, nodes, few_rows) =
            (siblings.parent_histogram.take(), &mut siblings.nodes, self.few_rows);
        let larger = usize::from(nodes.len() == 2 && nodes[1].rows.len() > nodes[0].rows.len());
        // Such a node is searched with its parent's fixed-point scale and bins.
        let is_ordinary = |node: &Node| {
            node.is_wanted && node.rows.len() >= few_rows && !node.is_coarse(stats.span())
        };
        let Some(parent) = parent.filter(|_| is_ordinary(&nodes[larger])) else {
            return self.release(parent);
        };
        let (smaller, sibling) = (&mut nodes[1 - larger], self.take_histogram());
        smaller.histogram = is_ordinary(smaller).then_some(sibling);
        plan.finished.extend(smaller.histogram.is_none().then_some(sibling));
        plan.build(stats, (index, 1 - larger), smaller, sibling, Fill::Build);
        let sibling_slots = smaller.filled_slots(stats.span()).collect();
        let histogram = if parent < self.n_roots { self.take_histogram() } else { parent };
        nodes[larger].histogram = Some(histogram);
        plan.steps.push(Step {
            histogram,
            slots: live_slots(&nodes[larger], stats),
            fill: Fill::Subtract { parent, sibling, sibling_slots },
            node: Some((index, larger)),
        });
    }

    /// Builds the node's histogram unless it has one, and decides whether its children get it.
    fn plan_node(&mut self, stats: &RowStats, at: Address, node: &mut Node, plan: &mut Plan) {
        let is_small = node.rows.len() < self.few_rows;
        if node.is_wanted && node.histogram.is_none() {
            let is_coarse = node.is_coarse(stats.span());
            if is_coarse {
                node.fixed = Arc::new(stats.fixed_for(&node.rows));
            }
            if is_small {
                node.ratios = Ratios::measure(stats, &node.rows);
            }
            let histogram = *node.histogram.insert(self.take_histogram());
            let fill = if is_small { Fill::Small } else { Fill::Build };
            plan.build(stats, at, node, histogram, fill).is_rescaled = is_coarse;
        }
        // A kept histogram is no larger than its node's share of the table.
        let share = node.rows.len() as f64 * self.cells_per_row;
        let is_large = !is_small && share >= (self.n_cells * stats.n_slots()) as f64;
        plan.finished.extend(node.histogram.take_if(|_| !(node.has_future && is_large)));
    }
}
