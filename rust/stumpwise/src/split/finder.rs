//! Finds the near-best splits of a level's nodes, or of a root.

use std::sync::Arc;

use super::crew::Crew;
use super::float_scan::{needs_floats, scan};
use super::node::{ANY_VALUE, SearchNode, Siblings};
use super::plan::{Build, Fill, Plan, Planner, Step};
use super::query::{Query, Rules};
use super::sources::Source;
use super::stats::{ClassWeights, Gradients, LeafMinimum, Request, RootState, RowStats};
use crate::binning::BinnedTable;
use crate::data::RowSet;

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
        Self { planner: Planner::new(&data, n_roots), crew: Crew::new(&data), data, rules }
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

    /// Searches a node again, if fixed point may have misjudged it.
    pub fn review(&self, node: &mut SearchNode, stats: &RowStats) {
        if self.rules.has_raw_hessians && needs_floats(node, stats) {
            node.candidates = scan(node, stats, &self.rules, &self.data);
        }
    }

    /// Frees the histogram of a node that will be searched again, or never split.
    pub fn release(&mut self, node: &mut SearchNode) {
        self.planner.release(node.histogram.take());
    }
}
