//! Decides how each node of a level gets its histogram. Every shard then follows the same plan.

use std::sync::Arc;

use super::node::{Candidate, SearchNode, Siblings};
use super::query::Query;
use super::sources::Source;
use super::stats::{FixedPoint, HESSIAN, PerComponent, RowStats};
use crate::binning::{BinnedTable, Cells};

/// Histograms of so many words in all stay in cache, and are no burden however small the table.
const FEW_WORDS: usize = 1 << 19;

/// The index of a node's siblings in their level, and its place among them.
pub type Address = (usize, usize);

/// Candidates, each with its node.
pub type Found = Vec<(Address, Candidate)>;

/// How a step makes its histogram.
pub enum Fill {
    /// From nothing, with the source of this index.
    Build(usize),
    /// The same for a node with few rows, whose histogram no other step reads, so it may use coarsened bins.
    Small(usize),
    /// As another histogram, or as itself, with the source of this index added.
    Update { from: usize, source: usize },
    /// As the parent's less the sibling's, which holds rows in `sibling_slots` only.
    Subtract { from: usize, sibling: usize, sibling_slots: PerComponent<usize> },
}

pub struct Step {
    pub histogram: usize,
    pub slots: PerComponent<usize>,
    pub fill: Fill,
    /// The node to search with the result.
    pub node: Option<Address>,
}

/// A node whose rows a step adds, or takes from their parent's histogram.
pub struct Build {
    pub node: Address,
    pub fixed: Arc<FixedPoint>,
    pub is_negated: bool,
}

pub struct Plan {
    pub steps: Vec<Step>,
    pub builds: Vec<Build>,
    /// Histograms that are not needed after their step.
    finished: Vec<usize>,
}

impl Plan {
    /// Asks for the node's rows, and returns their source's index.
    fn collect(&mut self, at: Address, node: &SearchNode, is_negated: bool) -> usize {
        self.builds.push(Build { node: at, fixed: node.fixed.clone(), is_negated });
        self.builds.len() - 1
    }

    /// Fills `histogram` for the node, and searches it.
    fn search(
        &mut self,
        stats: &RowStats,
        at: Address,
        node: &mut SearchNode,
        histogram: usize,
        fill: Fill,
    ) {
        node.histogram = Some(histogram);
        self.steps.push(Step { histogram, slots: node.live_slots(stats), fill, node: Some(at) });
    }
}

/// A plan with all that it refers to.
pub struct Level<'a> {
    pub data: &'a BinnedTable<'a>,
    pub stats: &'a RowStats<'a>,
    pub steps: &'a [Step],
    pub sources: &'a [Source<'a>],
    /// One for each step.
    pub queries: &'a [Option<Query<'a>>],
    pub n_histograms: usize,
    /// Whether no step overwrites a histogram that an earlier one searched.
    pub keeps_histograms: bool,
    /// Otherwise, the histograms that are needed neither before this level nor after it.
    pub transients: &'a [usize],
    /// Whether it takes long enough to need checkpoints.
    pub is_long: bool,
}

/// Hands out histograms, which are known by their index in every shard.
pub struct Planner {
    /// The first histograms belong to the roots of a round's trees, and last from round to round.
    n_roots: usize,
    pub n_histograms: usize,
    unused: Vec<usize>,
    cells_per_row: f64,
    n_cells: usize,
    /// Then a task's first few shards raise the best gain for the rest, and scans need not wait.
    has_many_shards: bool,
    /// A node with fewer rows is summed on its own, into coarser bins.
    few_rows: usize,
}

impl Planner {
    pub fn new(data: &BinnedTable, n_roots: usize) -> Self {
        let dense = data.shards.iter().filter(|shard| matches!(shard.cells(), Cells::Dense { .. }));
        let strips = dense.flat_map(|shard| &shard.layout().strips[shard.layout().bundles.len()..]);
        let bins = strips.map(|strip| if strip.is_category { 0 } else { strip.n_bins() });
        let mean_bins = bins.clone().sum::<usize>() / bins.count().max(1);
        Self {
            n_roots,
            n_histograms: n_roots,
            unused: Vec::new(),
            cells_per_row: data.cells_per_row,
            n_cells: data.n_cells,
            has_many_shards: data.shards.len() >= 32,
            few_rows: if mean_bins > 32 { mean_bins / 6 } else { 0 },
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

    /// Whether a level's histograms are all held at once, which lets its scans wait for the best gain.
    pub fn keeps_histograms(&self, stats: &RowStats, n_pairs: usize) -> bool {
        const FEW_PAIRS: usize = 4;
        let n_words = 2 * n_pairs * stats.n_words(self.n_cells);
        n_words <= FEW_WORDS || n_pairs <= FEW_PAIRS && !self.has_many_shards
    }

    /// The histograms that some planned steps start afresh, and that are free once they are done.
    pub fn transients(&self, steps: &[Step]) -> Vec<usize> {
        let mut is_transient = vec![false; self.n_histograms];
        for step in steps.iter().rev() {
            is_transient[step.histogram] = true;
            if let Fill::Update { from, .. } | Fill::Subtract { from, .. } = step.fill {
                is_transient[from] = false;
            }
        }
        self.unused.iter().copied().filter(|&histogram| is_transient[histogram]).collect()
    }

    /// The hessian that every row has, if the `root` is long enough to gain by leaving them out.
    pub fn common_hessian(&self, stats: &RowStats, root: &SearchNode) -> Option<u64> {
        let is_long = self.n_updates(stats.n_rows) > 12 * self.n_cells;
        let is_plain = stats.has_gradients() && stats.is_complete && stats.minimums.is_empty();
        (is_long && is_plain && stats.extremes.have_equal_hessians())
            .then(|| root.totals[HESSIAN] / stats.n_rows as u64)
    }

    /// How many additions it takes to sum so many rows.
    fn n_updates(&self, n_rows: usize) -> usize {
        (n_rows as f64 * self.cells_per_row) as usize
    }

    /// About how many nanoseconds the shards need for some steps.
    pub fn work(&self, steps: &[Step], n_rows: usize) -> usize {
        let n_slots: usize = steps.iter().map(|step| step.slots.len()).sum();
        (self.n_updates(n_rows) + n_slots * self.n_cells) / 2
    }

    pub fn plan(&mut self, stats: &RowStats, pairs: &mut [Siblings]) -> Plan {
        let n_pairs = pairs.len();
        let (steps, builds) = (Vec::with_capacity(2 * n_pairs), Vec::with_capacity(2 * n_pairs));
        let mut plan = Plan { steps, builds, finished: Vec::with_capacity(2 * n_pairs) };
        for (index, siblings) in pairs.iter_mut().enumerate() {
            self.plan_subtraction(stats, index, siblings, &mut plan);
            for (place, node) in siblings.nodes.iter_mut().enumerate() {
                self.plan_node(stats, (index, place), node, &mut plan);
            }
            // Shards take the steps in order, so the next siblings can reuse histograms at once.
            if !self.keeps_histograms(stats, n_pairs) || index + 1 == n_pairs {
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
        let is_ordinary = |node: &SearchNode| {
            node.is_wanted && node.rows.len() >= few_rows && !node.needs_finer_scale(stats)
        };
        let Some(parent) = parent.filter(|_| is_ordinary(&nodes[larger])) else {
            return self.release(parent);
        };
        let (at, smaller) = ((index, 1 - larger), &mut nodes[1 - larger]);
        let fill = if is_ordinary(smaller) {
            let (sibling, source) = (self.take_histogram(), plan.collect(at, smaller, false));
            plan.search(stats, at, smaller, sibling, Fill::Build(source));
            Fill::Subtract { from: parent, sibling, sibling_slots: smaller.live_slots(stats) }
        } else {
            Fill::Update { from: parent, source: plan.collect(at, smaller, true) }
        };
        let histogram = if parent < self.n_roots { self.take_histogram() } else { parent };
        plan.search(stats, (index, larger), &mut nodes[larger], histogram, fill);
    }

    /// Whether a histogram saves a node's children more than it costs in time and memory.
    fn is_worth_keeping(&self, stats: &RowStats, n_rows: usize) -> bool {
        let (n_updates, n_words) = (self.n_updates(n_rows), stats.n_words(self.n_cells));
        if (self.n_histograms - self.unused.len()) * n_words <= FEW_WORDS {
            2 * n_updates >= self.n_cells * stats.n_values()
        } else {
            // The nodes do not overlap, so these come to at most 4 bytes for each value of the table.
            n_updates >= 2 * n_words
        }
    }

    /// Builds the node's histogram unless it has one, and decides whether its children get it.
    fn plan_node(&mut self, stats: &RowStats, at: Address, node: &mut SearchNode, plan: &mut Plan) {
        let is_small = node.rows.len() < self.few_rows;
        if node.is_wanted && node.histogram.is_none() {
            if node.needs_finer_scale(stats) {
                (node.fixed, node.is_rescaled) = (Arc::new(stats.fixed_for(&node.rows)), true);
                node.totals = stats.totals(&node.rows, &node.fixed);
            }
            let source = plan.collect(at, node, false);
            let fill = if is_small { Fill::Small(source) } else { Fill::Build(source) };
            plan.search(stats, at, node, self.take_histogram(), fill);
        }
        let is_large = !is_small && self.is_worth_keeping(stats, node.rows.len());
        plan.finished.extend(node.histogram.take_if(|_| !(node.has_future && is_large)));
    }
}
