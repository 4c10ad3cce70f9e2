//! Finds the near-best splits of a level's nodes: collects their rows, and runs the plan on each shard.

use std::mem::take;
use std::sync::Arc;

use super::collector::{Collected, Collector, Request};
use super::node::{ANY_VALUE, SearchNode, Siblings};
use super::plan::{Build, Fill, Level, Plan, Planner, Purpose, Step};
use super::query::{Query, Rules};
use super::scan::{Scanner, scan_deferred};
use super::stats::{ClassWeights, Entries, Gradients, LeafMinimum, RootState, RowStats};
use super::workspace::{Tools, Workspace};
use crate::binning::BinnedTable;
use crate::data::RowSet;
use crate::util::parallel;

/// What a tree is fitted to.
pub enum TreeTarget<'a> {
    Classes(&'a mut ClassWeights),
    Gradients(&'a Gradients),
}

impl TreeTarget<'_> {
    pub fn stats<'a>(&'a self, minimums: &'a [LeafMinimum]) -> RowStats<'a> {
        match self {
            Self::Classes(weights) => weights.stats(minimums),
            Self::Gradients(gradients) => gradients.stats(minimums),
        }
    }
}

pub struct SplitFinder<'a> {
    pub data: BinnedTable<'a>,
    pub rules: Rules,
    workspaces: Vec<Workspace>,
    tools: Vec<Tools>,
    scanners: Vec<Scanner>,
    planner: Planner,
    collector: Collector,
}

impl<'a> SplitFinder<'a> {
    pub fn new(data: BinnedTable<'a>, rules: Rules, n_roots: usize) -> Self {
        Self {
            workspaces: data.shards.iter().map(|_| Workspace::default()).collect(),
            tools: Vec::new(),
            scanners: Vec::new(),
            planner: Planner::new(&data, n_roots),
            data,
            rules,
            collector: Collector::default(),
        }
    }

    /// Starts a round's tree number `index`, and searches its root if `prepare` wants that.
    pub fn root(
        &mut self,
        target: &mut TreeTarget,
        minimums: &[LeafMinimum],
        index: usize,
        prepare: impl FnOnce(&mut SearchNode, &RowStats),
    ) -> SearchNode {
        self.planner.start_tree();
        let rows = RowSet::all(self.data.n_rows());
        let (fixed, state, histogram) = match target {
            TreeTarget::Classes(weights) => (weights.fixed(), weights.root, index),
            TreeTarget::Gradients(gradients) => {
                (gradients.fixed(), RootState::Stale, self.planner.take_histogram())
            }
        };
        let collected = match target {
            TreeTarget::Classes(weights) if state != RootState::Stale => {
                let entries = if state == RootState::Behind {
                    take(&mut weights.changes)
                } else {
                    Vec::new()
                };
                Collected { entries, totals: weights.totals.clone(), partial_sums: Vec::new() }
            }
            _ => {
                let request =
                    Request { rows: &rows, fixed: &fixed, is_negated: false, needs_entries: false };
                self.collector.collect(&self.data, &target.stats(minimums), &[request]).remove(0)
            }
        };
        let stats = target.stats(minimums);
        let mut root = SearchNode::new(rows, collected.totals.clone(), Arc::new(fixed), ANY_VALUE);
        root.histogram = Some(histogram);
        prepare(&mut root, &stats);
        if !root.has_future {
            self.release(&mut root);
        }
        let fill = match state {
            RootState::Stale => Fill::Build(0),
            _ => Fill::Update { from: histogram, entries: 0 },
        };
        let (slots, node) = (root.live_slots(&stats), root.is_wanted.then_some((0, 0)));
        let (mut siblings, mut collected) = ([Siblings::alone(root)], [collected]);
        self.run(&stats, &[Step { histogram, slots, fill, node }], &collected, &mut siblings);
        let root = siblings[0].nodes.remove(0);
        if let TreeTarget::Classes(weights) = target {
            (weights.root, weights.totals) = (RootState::Current, root.totals.clone());
            if state == RootState::Behind {
                weights.changes = take(&mut collected[0].entries);
            }
        }
        self.collector.recycle(collected, self.data.n_rows());
        root
    }

    /// Searches the wanted nodes of `pairs`.
    pub fn level(&mut self, target: &TreeTarget, minimums: &[LeafMinimum], pairs: &mut [Siblings]) {
        let stats = target.stats(minimums);
        let Plan { steps, builds, .. } = self.planner.plan(&stats, pairs);
        if steps.is_empty() {
            return;
        }
        let requests = builds.iter().map(|Build { node, fixed, purpose, is_small }| Request {
            rows: &pairs[node.0].nodes[node.1].rows,
            fixed,
            is_negated: *purpose == Purpose::Remove,
            needs_entries: *is_small,
        });
        let collected = self.collector.collect(&self.data, &stats, &Vec::from_iter(requests));
        for (build, own) in
            builds.iter().zip(&collected).filter(|own| own.0.purpose == Purpose::AddAndTotal)
        {
            pairs[build.node.0].nodes[build.node.1].totals = own.totals.clone();
        }
        self.run(&stats, &steps, &collected, pairs);
        self.collector.recycle(collected, self.data.n_rows());
    }

    /// Frees the histogram of a node that will be searched again, or never split.
    pub fn release(&mut self, node: &mut SearchNode) {
        self.planner.release(node.histogram.take());
    }

    fn run(
        &mut self,
        stats: &RowStats,
        steps: &[Step],
        collected: &[Collected],
        pairs: &mut [Siblings],
    ) {
        let query = |(siblings, place): (usize, usize)| {
            Query::new(&pairs[siblings].nodes[place], stats, &self.rules)
        };
        let queries: Vec<Option<Query>> = steps.iter().map(|step| step.node.map(query)).collect();
        let n_entries: usize =
            collected.iter().flat_map(|own| &own.entries).map(Entries::len).sum();
        let work = self.planner.work(steps, n_entries);
        let keeps_histograms = self.planner.keeps_histograms(stats, pairs.len());
        let transients = if keeps_histograms { Vec::new() } else { self.planner.transients(steps) };
        let level = Level {
            data: &self.data,
            stats,
            steps,
            collected,
            queries: &queries,
            n_histograms: self.planner.n_histograms,
            keeps_histograms,
            transients: &transients,
        };
        // A task takes a run of shards, so that each stays in one core's cache from level to level.
        let n_tasks = if parallel::threads() == 1 { 1 } else { 4 * parallel::threads() };
        let step = self.workspaces.len().div_ceil(n_tasks).max(1);
        self.tools.resize_with(n_tasks.max(self.tools.len()), Tools::default);
        let tasks = (0..).step_by(step).zip(self.workspaces.chunks_mut(step));
        let mut found = parallel::map(tasks.zip(&mut self.tools), work, |((first, own), tools)| {
            let mut found = Vec::new();
            for (place, workspace) in (first..).zip(own) {
                workspace.run(&level, place, tools, &mut found);
            }
            found
        });
        let shards = self.data.shards.iter().zip(&mut self.workspaces);
        let batches = shards.map(|(shard, workspace)| workspace.deferred(&level, shard));
        let batches: Vec<_> = batches.filter(|batch| !batch.bins.is_empty()).collect();
        found.extend(scan_deferred(&level, &batches, &mut self.scanners));
        for ((siblings, place), candidate) in found.into_iter().flatten() {
            pairs[siblings].nodes[place].candidates.push(candidate);
        }
    }
}
