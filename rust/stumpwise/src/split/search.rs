//! Finds the near-best splits of a level's nodes: plans their histograms, and runs the plan on each shard.

use std::sync::Arc;

use super::entries::Entries;
use super::gradients::Gradients;
use super::node::{ANY_VALUE, Family, Node};
pub use super::query::Rules;
use super::query::{Query, live_slots};
use super::stats::{Grid, Quota, RowStats};
use super::weights::{ClassWeights, RootState};
use super::workspace::{Fill, Level, Step, Workspace};
use crate::base::parallel;
use crate::data::binned::BinnedTable;
use crate::data::rows::RowSet;
use crate::data::shard::{Cells, Shard};

/// What a tree is fitted to.
pub enum Target<'a> {
    Classes(&'a mut ClassWeights),
    Gradients(&'a Gradients),
}

impl Target<'_> {
    pub fn stats<'a>(&'a self, quotas: &'a [Quota]) -> RowStats<'a> {
        match self {
            Self::Classes(weights) => weights.stats(quotas),
            Self::Gradients(gradients) => gradients.stats(quotas),
        }
    }

    /// The L2 penalty and the total hessian, where there are gradients.
    fn curvature(&self) -> [f64; 2] {
        if let Self::Gradients(gradients) = self {
            [gradients.penalty, gradients.totals[1]]
        } else {
            [0.0; 2]
        }
    }
}

/// Up to here a level's histograms are all held at once, which lets its scans wait for the floor.
const FEW_FAMILIES: usize = 4;

/// The rows of a step that starts from nothing.
struct Build {
    /// The family and place of their node.
    at: (usize, usize),
    grid: Arc<Grid>,
    /// Whether the node has yet to get its totals on that grid.
    is_new_grid: bool,
}

/// How a level's histograms are to be made.
#[derive(Default)]
struct Plan {
    steps: Vec<Step>,
    builds: Vec<Build>,
    /// Histograms that are not needed after their step.
    finished: Vec<usize>,
}

impl Plan {
    /// Sums the node's rows into `histogram`, and searches it if that is the node's own.
    fn build(
        &mut self,
        stats: &RowStats,
        at: (usize, usize),
        node: &Node,
        histogram: usize,
        fill: fn(usize) -> Fill,
    ) -> &mut Build {
        let (slots, fill) = (live_slots(node, stats), fill(self.builds.len()));
        self.steps.push(Step { histogram, slots, fill, node: node.histogram.map(|_| at) });
        self.builds.push_mut(Build { at, grid: node.grid.clone(), is_new_grid: false })
    }
}

pub struct Search<'a> {
    pub data: BinnedTable<'a>,
    pub rules: Rules,
    workspaces: Vec<Workspace>,
    /// The first histograms belong to the roots of a round's trees, and last from round to round.
    n_roots: usize,
    n_histograms: usize,
    unused: Vec<usize>,
    spare_entries: Vec<Entries>,
    /// How many rows those have room for.
    spare_capacity: usize,
    cells_per_row: f64,
    n_cells: usize,
    /// A node with fewer rows is summed on its own, into coarser bins.
    few_rows: usize,
}

impl<'a> Search<'a> {
    pub fn new(data: BinnedTable<'a>, rules: Rules, n_roots: usize) -> Self {
        let is_zoomable = |shard: &&Shard| {
            matches!(shard.cells(), Cells::Dense { .. }) && !shard.groups[0].is_category
        };
        let n_zoomable = data.shards.iter().filter(is_zoomable).count().max(1);
        let mean_bins = data
            .shards
            .iter()
            .filter(is_zoomable)
            .map(|shard| shard.groups[0].n_bins())
            .sum::<usize>()
            / n_zoomable;
        Self {
            few_rows: if mean_bins > 32 { mean_bins } else { 0 },
            workspaces: data.shards.iter().map(|_| Workspace::default()).collect(),
            cells_per_row: data.shards.iter().map(Shard::n_stored).sum::<usize>() as f64
                / data.n_rows() as f64,
            n_cells: data.shards.iter().map(Shard::n_cells).sum(),
            data,
            rules,
            n_roots,
            n_histograms: n_roots,
            unused: Vec::new(),
            spare_entries: Vec::new(),
            spare_capacity: 0,
        }
    }

    /// Starts a round's tree number `index`, and searches its root if `prepare` wants that.
    pub fn root(
        &mut self,
        target: &mut Target,
        quotas: &[Quota],
        index: usize,
        prepare: impl FnOnce(&mut Node, &RowStats),
    ) -> Node {
        self.unused = (self.n_roots..self.n_histograms).collect();
        let rows = RowSet::all(self.data.n_rows());
        let (grid, state, histogram) = match target {
            Target::Classes(weights) => (weights.grid(), weights.root, index),
            Target::Gradients(gradients) => {
                (gradients.grid(), RootState::Stale, self.take_histogram())
            }
        };
        let (entries, totals) = match target {
            Target::Classes(weights) if state == RootState::Behind => {
                (std::mem::take(&mut weights.changes), weights.totals.clone())
            }
            Target::Classes(weights) if state == RootState::Current => {
                (Vec::new(), weights.totals.clone())
            }
            _ => self.collect(&target.stats(quotas), &[(&rows, &grid, true)]).remove(0),
        };
        let stats = target.stats(quotas);
        let mut root = Node::new(rows, totals, Arc::new(grid), ANY_VALUE);
        root.histogram = Some(histogram);
        if let Target::Gradients(gradients) = &*target {
            root.ratios = [gradients.ratios; 2];
        }
        prepare(&mut root, &stats);
        let fill = if state == RootState::Stale { Fill::Build(0) } else { Fill::Update(0) };
        let step = Step {
            histogram,
            slots: live_slots(&root, &stats),
            fill,
            node: root.is_wanted.then_some((0, 0)),
        };
        let mut family = [Family::alone(root)];
        let mut entries = [entries];
        self.run(&stats, target.curvature(), &[step], &entries, &mut family);
        let root = family[0].nodes.remove(0);
        let entries = std::mem::take(&mut entries[0]);
        match target {
            Target::Classes(weights) if state == RootState::Behind => weights.changes = entries,
            _ => self.recycle(entries),
        }
        if let Target::Classes(weights) = target {
            (weights.root, weights.totals) = (RootState::Current, root.totals.clone());
        }
        root
    }

    /// Searches the wanted nodes of `families`.
    pub fn level(&mut self, target: &Target, quotas: &[Quota], families: &mut [Family]) {
        let (stats, mut plan, n_families) = (target.stats(quotas), Plan::default(), families.len());
        for (index, family) in families.iter_mut().enumerate() {
            self.plan_family(&stats, index, family, &mut plan);
            // Shards take the steps in order, so the next family can reuse histograms at once.
            if n_families > FEW_FAMILIES || index + 1 == n_families {
                self.unused.append(&mut plan.finished);
            }
        }
        let Plan { steps, builds, .. } = plan;
        let sets: Vec<_> = builds
            .iter()
            .map(|Build { at, grid, is_new_grid }| {
                (&families[at.0].nodes[at.1].rows, &**grid, *is_new_grid)
            })
            .collect();
        let (entries, totals): (Vec<_>, Vec<_>) = self.collect(&stats, &sets).into_iter().unzip();
        for (Build { at, .. }, totals) in
            builds.iter().zip(totals).filter(|(build, _)| build.is_new_grid)
        {
            families[at.0].nodes[at.1].totals = totals;
        }
        self.run(&stats, target.curvature(), &steps, &entries, families);
        entries.into_iter().rev().for_each(|entries| self.recycle(entries));
    }

    fn plan_family(
        &mut self,
        stats: &RowStats,
        index: usize,
        family: &mut Family,
        plan: &mut Plan,
    ) {
        let (parent, nodes, few_rows) =
            (family.parent_histogram.take(), &mut family.nodes, self.few_rows);
        let larger = usize::from(nodes.len() == 2 && nodes[1].rows.len() > nodes[0].rows.len());
        // Such a node is searched on the grid and bins of its parent.
        let is_ordinary = |node: &Node| {
            node.is_wanted && node.rows.len() >= few_rows && !node.is_coarse(stats.span())
        };
        if let Some(parent) = parent.filter(|_| is_ordinary(&nodes[larger])) {
            let (smaller, sibling) = (&mut nodes[1 - larger], self.take_histogram());
            smaller.histogram = is_ordinary(smaller).then_some(sibling);
            plan.finished.extend(smaller.histogram.is_none().then_some(sibling));
            plan.build(stats, (index, 1 - larger), smaller, sibling, Fill::Build);
            let fill = Fill::Subtract {
                parent,
                sibling,
                sibling_slots: smaller.filled_slots(stats.span()).collect(),
            };
            let histogram = if parent < self.n_roots { self.take_histogram() } else { parent };
            nodes[larger].histogram = Some(histogram);
            plan.steps.push(Step {
                histogram,
                slots: live_slots(&nodes[larger], stats),
                fill,
                node: Some((index, larger)),
            });
        } else {
            self.unused.extend(parent.filter(|&parent| parent >= self.n_roots));
        }
        for (place, node) in nodes.iter_mut().enumerate() {
            let is_small = node.rows.len() < few_rows;
            if node.is_wanted && node.histogram.is_none() {
                let is_coarse = node.is_coarse(stats.span());
                if is_coarse {
                    node.grid = Arc::new(stats.grid_for(&node.rows));
                }
                if is_small {
                    node.ratios = stats.ratios(&node.rows);
                }
                let histogram = *node.histogram.insert(self.take_histogram());
                plan.build(
                    stats,
                    (index, place),
                    node,
                    histogram,
                    if is_small { Fill::Small } else { Fill::Build },
                )
                .is_new_grid = is_coarse;
            }
            // A kept histogram is no larger than its node's share of the table.
            let is_large = !is_small
                && node.rows.len() as f64 * self.cells_per_row
                    >= (self.n_cells * stats.n_slots()) as f64;
            plan.finished.extend(node.histogram.take_if(|_| !(node.has_future && is_large)));
        }
    }

    /// Frees the histogram of a node that will be searched again, or never split.
    pub fn release(&mut self, node: &mut Node) {
        self.unused.extend(node.histogram.take().filter(|&histogram| histogram >= self.n_roots));
    }

    fn take_histogram(&mut self) -> usize {
        self.unused.pop().unwrap_or_else(|| {
            self.n_histograms += 1;
            self.n_histograms - 1
        })
    }

    /// Keeps enough buffers for a few passes over the rows: fresh ones cost page faults.
    fn recycle(&mut self, entries: Vec<Entries>) {
        for entries in entries.into_iter().rev() {
            if self.spare_capacity < 3 * self.data.n_rows() {
                self.spare_capacity += entries.capacity();
                self.spare_entries.push(entries);
            }
        }
    }

    /// The entries of each set of rows on its grid and, where asked for, their totals.
    fn collect(
        &mut self,
        stats: &RowStats,
        sets: &[(&RowSet, &Grid, bool)],
    ) -> Vec<(Vec<Entries>, Vec<u64>)> {
        let mut tasks = Vec::new();
        for (index, (rows, ..)) in sets.iter().enumerate() {
            for layer in 0..stats.n_layers() {
                for piece in rows.pieces(stats.n_rows) {
                    let entries = self.spare_entries.pop().unwrap_or_default();
                    self.spare_capacity -= entries.capacity();
                    tasks.push((index, layer, piece, entries));
                }
            }
        }
        let zeros = |set: usize| vec![0; if sets[set].2 { stats.width() } else { 0 }];
        let work = stats.n_layers() * sets.iter().map(|set| set.0.len()).sum::<usize>();
        let parts = parallel::map(tasks, work, |(index, layer, piece, mut entries)| {
            let ((rows, grid, _), mut totals) = (sets[index], zeros(index));
            stats.collect((rows, piece), layer, grid, &mut entries);
            entries.add_totals(stats.span(), &mut totals);
            (index, entries, totals)
        });
        let mut collected: Vec<_> = (0..sets.len()).map(|set| (Vec::new(), zeros(set))).collect();
        for (index, entries, totals) in parts {
            collected[index].0.push(entries);
            collected[index].1.iter_mut().zip(totals).for_each(|(total, part)| *total += part);
        }
        collected
    }

    fn run(
        &mut self,
        stats: &RowStats,
        curvature: [f64; 2],
        steps: &[Step],
        entries: &[Vec<Entries>],
        families: &mut [Family],
    ) {
        if steps.is_empty() {
            return;
        }
        let query = |(family, place): (usize, usize)| {
            Query::new(&families[family].nodes[place], stats, &self.rules, curvature)
        };
        let queries: Vec<Option<Query>> = steps.iter().map(|step| step.node.map(query)).collect();
        let n_entries: usize = entries.iter().flatten().map(Entries::len).sum();
        let n_slots: usize = steps.iter().map(|step| step.slots.len()).sum();
        let work =
            (n_entries as f64 * self.cells_per_row) as usize / 2 + n_slots * self.n_cells / 2;
        let level = Level {
            data: &self.data,
            stats,
            steps,
            entries,
            queries: &queries,
            n_histograms: self.n_histograms,
            keeps_histograms: families.len() <= FEW_FAMILIES,
        };
        let shards = self.data.shards.iter().zip(&mut self.workspaces);
        let mut found =
            parallel::map(shards, work, |(shard, workspace)| workspace.run(&level, shard));
        let shards = self.data.shards.iter().zip(&mut self.workspaces);
        let (mut waiting, mut n_bins) = (Vec::new(), 0);
        for (shard, workspace) in shards {
            if let count @ 1.. = workspace.count_deferred(&level) {
                waiting.push((shard, workspace));
                n_bins += count;
            }
        }
        let work = if waiting.len() > 1 { n_bins * (200 + stats.n_rows.isqrt()) } else { 0 };
        found.extend(parallel::map(waiting, work, |(shard, workspace)| {
            workspace.run_deferred(&level, shard)
        }));
        for ((family, place), candidate) in found.into_iter().flatten() {
            families[family].nodes[place].candidates.push(candidate);
        }
    }
}
