//! Works through shortlisted bins, and shares those that waited for the best gain so far among the threads.

use super::category::best_levels;
use super::thresholds::{Binned, Buffers, Scan};
use crate::binning::Shard;
use crate::split::histogram::{CoarseBins, Histogram};
use crate::split::plan::{Found, Level};
use crate::split::prune::CandidateBin;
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
pub struct Scanner(Box<Buffers>);

impl Scanner {
    pub fn scan(
        &mut self,
        level: &Level,
        batch: Batch,
        coarse: Option<&CoarseBins>,
        found: &mut Found,
    ) {
        let (data, layout) = (level.data, coarse.map_or(batch.shard.layout(), CoarseBins::layout));
        for of_step in batch.bins.chunk_by(|a, b| a.step == b.step) {
            let index = of_step[0].step as usize;
            let step = &level.steps[index];
            let (Some(query), Some(node)) = (&level.queries[index], step.node) else { continue };
            let histogram = &batch.histograms[step.histogram];
            let binned = Binned { data, layout, coarse, histogram, before: batch.sums };
            let mut scan = Scan::new(query, binned, &mut self.0);
            let mut keep = |candidate| found.push((node, candidate));
            for bins in of_step.chunk_by(|a, b| a.place == b.place) {
                let strip = layout.strips[bins[0].place as usize];
                if strip.is_category {
                    best_levels(query, (histogram, strip), data, scan.buffers).map(&mut keep);
                } else {
                    scan.try_bins(bins);
                }
            }
            scan.finish(keep);
            self.0.members.forget(&query.node.rows);
        }
    }
}

/// About how many nanoseconds the scans need. `open` gets each column whose rows they need.
pub fn scan_work(level: &Level, batches: &[Batch], open: impl Fn(usize)) -> usize {
    let (per_level, per_bin) = (40, 50 + level.stats.n_rows.isqrt());
    let mut nanoseconds = 0;
    for Batch { shard, bins, .. } in batches {
        for bins in bins.chunk_by(|a, b| (a.step, a.place) == (b.step, b.place)) {
            let strip = shard.layout().strips[bins[0].place as usize];
            if strip.is_category {
                nanoseconds += per_level * strip.n_bins();
            } else if shard.layout().is_mixed[strip.cell(bins[0].bin)] {
                open(strip.column());
                nanoseconds += per_bin * bins.len();
            }
        }
    }
    nanoseconds
}

/// One feature often has all the candidate bins, so tasks get equal runs of bins and not whole shards.
pub fn scan_deferred(level: &Level, batches: &[Batch], scanners: &mut Vec<Scanner>) -> Vec<Found> {
    if batches.is_empty() {
        return Vec::new();
    }
    let nanoseconds = scan_work(level, batches, |column| level.data.prepare(column));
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
