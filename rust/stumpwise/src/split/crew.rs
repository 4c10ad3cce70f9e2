//! Shares a level's shards among tasks.

use super::plan::{Found, Level, Planner, Step};
use super::query::Query;
use super::scan::{Scanner, scan_deferred};
use super::sources::{RowShares, Source};
use super::stats::RowStats;
use super::workspace::{Tools, Workspace, deferred};
use crate::binning::BinnedTable;
use crate::util::{WORTH_A_CHECKPOINT, parallel};

/// What the threads keep between levels.
#[derive(Default)]
pub struct Crew {
    workspaces: Vec<Workspace>,
    tools: Vec<Tools>,
    scanners: Vec<Scanner>,
    shares: RowShares,
}

impl Crew {
    pub fn new(data: &BinnedTable) -> Self {
        let workspaces = data.shards.iter().map(|_| Workspace::default()).collect();
        Self { workspaces, ..Self::default() }
    }

    /// Takes the steps for `n_pairs` of siblings, each with its query.
    pub fn run(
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
            is_long: work >= WORTH_A_CHECKPOINT,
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
