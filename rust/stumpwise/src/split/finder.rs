//! Finds the near-best splits of a level's nodes: plans their histograms, and shares the shards among tasks.

use std::sync::Arc;

use super::node::{ANY_VALUE, SearchNode, Siblings};
use super::plan::{Build, Fill, Found, Level, Plan, Planner, Step};
use super::query::{Query, Rules};
use super::scan::{Scanner, scan_deferred};
use super::sources::{RowShares, Source};
use super::stats::{ClassWeights, Gradients, LeafMinimum, Request, RootState, RowStats};
use super::workspace::{Tools, Workspace, deferred};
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
    planner: Planner,
    crew: Crew,
}

impl<'a> SplitFinder<'a> {
    pub fn new(data: BinnedTable<'a>, rules: Rules, n_roots: usize) -> Self {
        let workspaces = data.shards.iter().map(|_| Workspace::default()).collect();
        let crew = Crew { workspaces, ..Crew::default() };
        Self { planner: Planner::new(&data, n_roots), data, rules, crew }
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
        let (rows, stats) = (RowSet::all(self.data.n_rows()), target.stats(minimums));
        let (fixed, totals, histogram, changes) = match &*target {
            TreeTarget::Classes(weights) => {
                let (fixed, changes) = (weights.fixed(), weights.changes());
                let totals =
                    changes.map_or_else(|| stats.totals(&rows, &fixed), |_| weights.totals.clone());
                (fixed, totals, index, changes)
            }
            TreeTarget::Gradients(gradients) => (
                gradients.fixed(),
                gradients.totals(&stats, &rows),
                self.planner.take_histogram(),
                None,
            ),
        };
        let mut root = SearchNode::new(rows, totals, Arc::new(fixed), ANY_VALUE);
        root.histogram = Some(histogram);
        prepare(&mut root, &stats);
        if !root.has_future {
            self.release(&mut root);
        }
        let all = Request { rows: &root.rows, fixed: &root.fixed, is_negated: false };
        let (fill, source) = match changes {
            Some(changes) => {
                (Fill::Update { from: histogram, source: 0 }, Source::Changes(changes))
            }
            None => (Fill::Build(0), Source::Rows(all)),
        };
        let (slots, node) = (root.live_slots(&stats), root.is_wanted.then_some((0, 0)));
        let query = node.map(|_| Query::new(&root, &stats, &self.rules));
        let step = Step { histogram, slots, fill, node };
        let stats =
            RowStats { common_hessian: self.planner.common_hessian(&stats, &root), ..stats };
        let found =
            self.crew.run(&self.data, &self.planner, &stats, (&[step], &[query], vec![source]), 1);
        root.candidates = found.into_iter().map(|own| own.1).collect();
        if let TreeTarget::Classes(weights) = target {
            (weights.root, weights.totals) = (RootState::Current, root.totals.clone());
        }
        root
    }

    /// Searches the wanted nodes of `pairs`.
    pub fn level(&mut self, target: &TreeTarget, minimums: &[LeafMinimum], pairs: &mut [Siblings]) {
        let stats = target.stats(minimums);
        let Plan { steps, builds, .. } = self.planner.plan(&stats, pairs);
        if steps.is_empty() {
            return;
        }
        let node = |(siblings, place): (usize, usize)| &pairs[siblings].nodes[place];
        let sources = builds.iter().map(|&Build { node: at, ref fixed, is_negated }| {
            Source::Rows(Request { rows: &node(at).rows, fixed, is_negated })
        });
        let query = |step: &Step| Some(Query::new(node(step.node?), &stats, &self.rules));
        let queries: Vec<_> = steps.iter().map(query).collect();
        let found = self.crew.run(
            &self.data,
            &self.planner,
            &stats,
            (&steps, &queries, sources.collect()),
            pairs.len(),
        );
        drop(queries);
        for ((siblings, place), candidate) in found {
            pairs[siblings].nodes[place].candidates.push(candidate);
        }
    }

    /// Frees the histogram of a node that will be searched again, or never split.
    pub fn release(&mut self, node: &mut SearchNode) {
        self.planner.release(node.histogram.take());
    }
}

/// What the threads keep between levels.
#[derive(Default)]
struct Crew {
    workspaces: Vec<Workspace>,
    tools: Vec<Tools>,
    scanners: Vec<Scanner>,
    shares: RowShares,
}

impl Crew {
    fn run(
        &mut self,
        data: &BinnedTable,
        planner: &Planner,
        stats: &RowStats,
        (steps, queries, mut sources): (&[Step], &[Option<Query>], Vec<Source>),
        n_pairs: usize,
    ) -> Found {
        self.shares.sum(data, stats, &mut sources);
        let work = planner.work(steps, sources.iter().map(Source::n_rows).sum());
        let keeps_histograms = planner.keeps_histograms(stats, n_pairs);
        let transients = if keeps_histograms { Vec::new() } else { planner.transients(steps) };
        let level = Level {
            data,
            stats,
            steps,
            sources: &sources,
            queries,
            n_histograms: planner.n_histograms,
            keeps_histograms,
            transients: &transients,
        };
        // A task takes a run of shards, so that each stays in one core's cache from level to level.
        let (n_shards, threads) = (self.workspaces.len(), parallel::threads());
        let n_tasks =
            if threads == 1 { 1 } else { threads * (n_shards / (16 * threads)).clamp(1, 4) };
        let step = n_shards.div_ceil(n_tasks).max(1);
        self.tools.resize_with(n_tasks.max(self.tools.len()), Tools::default);
        let tasks = (0..).step_by(step).zip(self.workspaces.chunks_mut(step)).zip(&mut self.tools);
        let done =
            parallel::map(tasks, work, |((first, own), tools)| tools.run(&level, first, own));
        let waiting = self.workspaces.iter_mut().enumerate().filter(|own| done[own.0 / step].1);
        let later = scan_deferred(&level, &deferred(&level, waiting), &mut self.scanners);
        self.shares.recycle(sources);
        done.into_iter().map(|own| own.0).chain(later).flatten().collect()
    }
}
