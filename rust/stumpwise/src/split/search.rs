//! Finds the near-best splits of a level's nodes: collects their rows, and runs the plan on each shard.

use std::sync::Arc;

use super::entries::Entries;
use super::gradients::Gradients;
use super::node::{ANY_VALUE, Node, Siblings};
use super::plan::{Build, FEW_PAIRS, Fill, Level, Plan, Planner, Step};
pub use super::query::Rules;
use super::query::{Query, live_slots};
use super::scanner::{Scanner, scan_deferred};
use super::stats::{FixedPoint, LeafMinimum, RowStats};
use super::weights::{ClassWeights, RootState};
use super::workspace::Workspace;
use crate::binning::BinnedTable;
use crate::data::RowSet;
use crate::util::parallel;

/// What a tree is fitted to.
pub enum Target<'a> {
    Classes(&'a mut ClassWeights),
    Gradients(&'a Gradients),
}

impl Target<'_> {
    pub fn stats<'a>(&'a self, minimums: &'a [LeafMinimum]) -> RowStats<'a> {
        match self {
            Self::Classes(weights) => weights.stats(minimums),
            Self::Gradients(gradients) => gradients.stats(minimums),
        }
    }

    /// The L2 penalty and the total hessian, where there are gradients.
    fn penalty_and_hessian(&self) -> [f64; 2] {
        if let Self::Gradients(own) = self { [own.penalty, own.totals[1]] } else { [0.0; 2] }
    }
}

pub struct Search<'a> {
    pub data: BinnedTable<'a>,
    pub rules: Rules,
    workspaces: Vec<Workspace>,
    scanners: Vec<Scanner>,
    planner: Planner,
    spare_entries: Vec<Entries>,
    /// How many rows those have room for.
    spare_capacity: usize,
}

impl<'a> Search<'a> {
    pub fn new(data: BinnedTable<'a>, rules: Rules, n_roots: usize) -> Self {
        Self {
            workspaces: data.shards.iter().map(|_| Workspace::default()).collect(),
            scanners: Vec::new(),
            planner: Planner::new(&data, n_roots),
            data,
            rules,
            spare_entries: Vec::new(),
            spare_capacity: 0,
        }
    }

    /// Starts a round's tree number `index`, and searches its root if `prepare` wants that.
    pub fn root(
        &mut self,
        target: &mut Target,
        minimums: &[LeafMinimum],
        index: usize,
        prepare: impl FnOnce(&mut Node, &RowStats),
    ) -> Node {
        self.planner.start_tree();
        let rows = RowSet::all(self.data.n_rows());
        let (fixed, state, histogram) = match target {
            Target::Classes(weights) => (weights.fixed(), weights.root, index),
            Target::Gradients(gradients) => {
                (gradients.fixed(), RootState::Stale, self.planner.take_histogram())
            }
        };
        let (entries, totals) = match target {
            Target::Classes(weights) if state == RootState::Behind => {
                (std::mem::take(&mut weights.changes), weights.totals.clone())
            }
            Target::Classes(weights) if state == RootState::Current => {
                (Vec::new(), weights.totals.clone())
            }
            _ => self.collect(&target.stats(minimums), &[(&rows, &fixed, true)]).remove(0),
        };
        let stats = target.stats(minimums);
        let mut root = Node::new(rows, totals, Arc::new(fixed), ANY_VALUE);
        root.histogram = Some(histogram);
        if let Target::Gradients(gradients) = &*target {
            root.ratios = gradients.ratios;
        }
        prepare(&mut root, &stats);
        let fill = if state == RootState::Stale { Fill::Build(0) } else { Fill::Update(0) };
        let (slots, node) = (live_slots(&root, &stats), root.is_wanted.then_some((0, 0)));
        let step = Step { histogram, slots, fill, node };
        let mut siblings = [Siblings::alone(root)];
        let mut entries = [entries];
        self.run(&stats, target.penalty_and_hessian(), &[step], &entries, &mut siblings);
        let root = siblings[0].nodes.remove(0);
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

    /// Searches the wanted nodes of `pairs`.
    pub fn level(&mut self, target: &Target, minimums: &[LeafMinimum], pairs: &mut [Siblings]) {
        let stats = target.stats(minimums);
        let Plan { steps, builds, .. } = self.planner.plan(&stats, pairs);
        let rows = |build: &Build| &pairs[build.node.0].nodes[build.node.1].rows;
        let sets =
            Vec::from_iter(builds.iter().map(|own| (rows(own), &*own.fixed, own.is_rescaled)));
        let (entries, totals): (Vec<_>, Vec<_>) = self.collect(&stats, &sets).into_iter().unzip();
        for (build, totals) in builds.iter().zip(totals).filter(|(build, _)| build.is_rescaled) {
            pairs[build.node.0].nodes[build.node.1].totals = totals;
        }
        self.run(&stats, target.penalty_and_hessian(), &steps, &entries, pairs);
        entries.into_iter().rev().for_each(|entries| self.recycle(entries));
    }

    /// Frees the histogram of a node that will be searched again, or never split.
    pub fn release(&mut self, node: &mut Node) {
        self.planner.release(node.histogram.take());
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

    /// The entries of each set of rows at its fixed-point scale and, where its flag asks for them, their totals.
    fn collect(
        &mut self,
        stats: &RowStats,
        sets: &[(&RowSet, &FixedPoint, bool)],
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
            let ((rows, fixed, _), mut totals) = (sets[index], zeros(index));
            stats.collect((rows, piece), layer, fixed, &mut entries);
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
        penalty_and_hessian: [f64; 2],
        steps: &[Step],
        entries: &[Vec<Entries>],
        pairs: &mut [Siblings],
    ) {
        if steps.is_empty() {
            return;
        }
        let query = |(siblings, place): (usize, usize)| {
            Query::new(&pairs[siblings].nodes[place], stats, &self.rules, penalty_and_hessian)
        };
        let queries: Vec<Option<Query>> = steps.iter().map(|step| step.node.map(query)).collect();
        let n_entries: usize = entries.iter().flatten().map(Entries::len).sum();
        let work = self.planner.work(steps, n_entries);
        let level = Level {
            data: &self.data,
            stats,
            steps,
            entries,
            queries: &queries,
            n_histograms: self.planner.n_histograms,
            keeps_histograms: pairs.len() <= FEW_PAIRS,
        };
        let shards = self.data.shards.iter().zip(&mut self.workspaces);
        let mut found =
            parallel::map(shards, work, |(shard, workspace)| workspace.run(&level, shard));
        let shards = self.data.shards.iter().zip(&mut self.workspaces);
        let batches = shards.map(|(shard, workspace)| workspace.deferred(&level, shard));
        let batches: Vec<_> = batches.filter(|batch| !batch.bins.is_empty()).collect();
        found.extend(scan_deferred(&level, &batches, &mut self.scanners));
        for ((siblings, place), candidate) in found.into_iter().flatten() {
            pairs[siblings].nodes[place].candidates.push(candidate);
        }
    }
}
