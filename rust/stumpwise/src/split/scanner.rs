//! Works through shortlisted bins, and shares those that waited for the best gain so far among the threads.

use super::bounds::Buffers;
use super::category::best_levels;
use super::coarse_bins::CoarseBins;
use super::histogram::Histogram;
use super::members::Members;
use super::plan::{Found, Level};
use super::scan::Scan;
use super::shortlist::CandidateBin;
use crate::binning::Shard;
use crate::util::parallel;

/// Some of one shard's shortlist.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub shard: &'a Shard,
    pub histograms: &'a [Histogram],
    pub bins: &'a [CandidateBin],
    pub sums: &'a [u64],
}

/// What one task needs to scan with.
#[derive(Default)]
pub struct Scanner {
    pub buffers: Buffers,
    members: Members,
}

impl Scanner {
    pub fn scan(
        &mut self,
        level: &Level,
        batch: Batch,
        coarse: Option<&CoarseBins>,
        found: &mut Found,
    ) {
        let Self { buffers, members } = self;
        for of_step in batch.bins.chunk_by(|a, b| a.place.0 == b.place.0) {
            let index = of_step[0].place.0 as usize;
            let step = &level.steps[index];
            let (Some(query), Some(node)) = (&level.queries[index], step.node) else { continue };
            buffers.make_room(query);
            for promising in of_step.chunk_by(|a, b| a.place == b.place) {
                let own = &batch.shard.groups[promising[0].place.1 as usize];
                let group = coarse.map_or(own, |coarse| &coarse.group);
                let sums = batch.histograms[step.histogram].group(group);
                let mut keep = |candidate| found.push((node, candidate));
                if !group.is_category {
                    let scan = Scan::new(query, (sums, coarse), level.data, buffers, members);
                    scan.best_thresholds(promising, batch.sums).for_each(keep);
                    continue;
                }
                for lane in promising.iter().map(|category| usize::from(category.lane)) {
                    best_levels(query, sums, lane, level.data, buffers).map(&mut keep);
                }
            }
            members.forget(&query.node.rows);
        }
    }
}

/// One feature often has all the candidate bins, so tasks get equal runs of bins and not whole shards.
pub fn scan_deferred(level: &Level, batches: &[Batch], scanners: &mut Vec<Scanner>) -> Vec<Found> {
    let (per_level, per_bin) = (40, 100 + 2 * level.stats.n_rows.isqrt());
    let mut nanoseconds = 0;
    for Batch { shard, bins, .. } in batches {
        for lane in bins.chunk_by(|a, b| (a.place, a.lane) == (b.place, b.lane)) {
            let group = &shard.groups[lane[0].place.1 as usize];
            if group.is_category {
                nanoseconds += per_level * group.n_bins();
            } else if group.is_mixed(lane[0].bin.into(), lane[0].lane.into()) {
                level.data.prepare(group.columns[usize::from(lane[0].lane)]);
                nanoseconds += per_bin * lane.len();
            }
        }
    }
    let n_bins: usize = batches.iter().map(|batch| batch.bins.len()).sum();
    let n_tasks = parallel::n_tasks(nanoseconds);
    scanners.resize_with(n_tasks.max(scanners.len()), Scanner::default);
    parallel::map((0..n_tasks).zip(scanners), nanoseconds, |(task, scanner)| {
        // The ends of the task's run, counted from the start of the batch at hand.
        let (mut found, mut ends) = (Vec::new(), [task, task + 1].map(|at| at * n_bins / n_tasks));
        for batch in batches {
            let [start, end] = ends.map(|end| end.min(batch.bins.len()));
            let own = Batch { bins: &batch.bins[start..end], ..*batch };
            scanner.scan(level, own, None, &mut found);
            ends = ends.map(|end| end.saturating_sub(batch.bins.len()));
        }
        found
    })
}
