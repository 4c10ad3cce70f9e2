//! One shard's side of a search: fill each node's histogram, and shortlist its bins.

use super::histogram::{CoarseBins, Histogram};
use super::plan::{Fill, Found, Level};
use super::prune::{Pruner, Shortlist};
use super::scan::{Batch, Scanner, scan_work};
use super::sources::{Listing, Source};
use crate::util::checkpoint;

/// What one shard keeps between searches. Histograms are known by their index.
#[derive(Default)]
#[repr(align(128))]
pub struct Workspace {
    histograms: Vec<Histogram>,
    /// The bins whose scan waits until all shards have raised the best gain.
    shortlist: Shortlist,
    row_counts: Option<Vec<u32>>,
}

/// What a thread needs for any shard.
#[derive(Default)]
#[repr(align(128))]
pub struct Tools {
    /// They stand in for each shard's transient histograms in turn, and so stay in cache.
    histograms: Vec<Histogram>,
    pruner: Pruner,
    scanner: Scanner,
    listing: Listing,
}

impl Tools {
    /// Follows the plan on some shards, from place `first` on. Also returns whether scans are left.
    pub fn run(
        &mut self,
        level: &Level,
        first: usize,
        workspaces: &mut [Workspace],
    ) -> (Found, bool) {
        /// Scans of up to so many nanoseconds gain nothing by moving to other threads.
        const SHORT_SCANS: usize = 20_000;
        let mut found = Vec::new();
        self.listing.fill(level.stats, level.sources);
        for (place, workspace) in (first..).zip(&mut *workspaces) {
            workspace.run(level, place, self, &mut found);
        }
        let batches = deferred(level, (first..).zip(workspaces));
        if scan_work(level, &batches, |_| {}) > SHORT_SCANS {
            return (found, true);
        }
        batches.into_iter().for_each(|batch| self.scanner.scan(level, batch, None, &mut found));
        (found, false)
    }
}

/// The waiting bins of some shards, each given with its place, that still reach the best gain so far.
pub fn deferred<'a>(
    level: &Level<'a>,
    workspaces: impl Iterator<Item = (usize, &'a mut Workspace)>,
) -> Vec<Batch<'a>> {
    let batch = |(place, own): (usize, &'a mut Workspace)| {
        let Workspace { histograms, shortlist: Shortlist { bins, sums }, .. } = own;
        bins.retain(|bin| {
            let query = &level.queries[bin.step as usize];
            query.as_ref().is_some_and(|query| bin.bound >= query.cutoff())
        });
        Batch { shard: &level.data.shards[place], histograms, bins, sums }
    };
    workspaces.map(batch).filter(|batch| !batch.bins.is_empty()).collect()
}

impl Workspace {
    /// Follows the plan, but leaves the scans that can wait.
    fn run(&mut self, level: &Level, place: usize, tools: &mut Tools, found: &mut Found) {
        let shard = &level.data.shards[place];
        self.histograms.resize_with(level.n_histograms, Histogram::default);
        self.swap_transients(level, tools);
        self.shortlist.bins.clear();
        self.shortlist.sums.clear();
        for (index, step) in level.steps.iter().enumerate() {
            if level.is_long {
                checkpoint();
            }
            let coarse = self.fill(level, place, index, &tools.listing);
            let Some(query) = &level.queries[index] else { continue };
            let listed = (self.shortlist.bins.len(), self.shortlist.sums.len());
            let layout = coarse.as_ref().map_or(shard.layout(), CoarseBins::layout);
            let histogram = &mut self.histograms[step.histogram];
            tools.pruner.prune(query, (layout, histogram), index, &mut self.shortlist);
            if !level.keeps_histograms || coarse.is_some() {
                let (bins, sums) = (&self.shortlist.bins[listed.0..], &self.shortlist.sums[..]);
                let batch = Batch { shard, histograms: &self.histograms, bins, sums };
                tools.scanner.scan(level, batch, coarse.as_ref(), found);
                self.shortlist.bins.truncate(listed.0);
                self.shortlist.sums.truncate(listed.1);
            }
        }
        self.swap_transients(level, tools);
    }

    fn swap_transients(&mut self, level: &Level, Tools { histograms, .. }: &mut Tools) {
        histograms.resize_with(level.transients.len().max(histograms.len()), Histogram::default);
        for (&index, shared) in level.transients.iter().zip(histograms) {
            std::mem::swap(&mut self.histograms[index], shared);
        }
    }

    fn fill<'a>(
        &mut self,
        level: &Level<'a>,
        place: usize,
        index: usize,
        listing: &Listing,
    ) -> Option<CoarseBins<'a>> {
        let (shard, step) = (&level.data.shards[place], &level.steps[index]);
        let listed = |source: usize| listing.entries.runs(listing.runs_of(source));
        let coarse = match (&step.fill, &level.queries[index]) {
            (&Fill::Small(source), Some(query))
                if matches!(level.sources[source], Source::Rows(_)) =>
            {
                CoarseBins::new(shard, listed(source).rows(), query.node.rows.len())
            }
            _ => None,
        };
        let mut histogram = std::mem::take(&mut self.histograms[step.histogram]);
        let layout = coarse.as_ref().map_or(shard.layout(), CoarseBins::layout);
        histogram.prepare(layout.n_cells(), level.stats.n_slots(), level.stats.form());
        match step.fill {
            Fill::Build(_) | Fill::Small(_) => histogram.clear(step.slots.iter().copied()),
            Fill::Update { from, .. } | Fill::Subtract { from, .. } if from != step.histogram => {
                histogram.assign(&self.histograms[from], &step.slots)
            }
            Fill::Update { .. } | Fill::Subtract { .. } => {}
        }
        match &step.fill {
            &(Fill::Build(source) | Fill::Small(source) | Fill::Update { source, .. }) => {
                let mut add = |runs| histogram.add(shard, coarse.as_ref(), level.stats, runs);
                match &level.sources[source] {
                    Source::Rows(_) => add(listed(source)),
                    Source::Changes(changes) => changes.iter().for_each(|own| add(own.all())),
                    Source::Sums(shares) => shares.iter().for_each(|sums| {
                        histogram.combine(&sums[place], &step.slots, u64::wrapping_add)
                    }),
                }
                match level.stats.common_hessian {
                    Some(hessian) => {
                        let counts =
                            self.row_counts.get_or_insert_with(|| level.data.row_counts(layout));
                        histogram.unpack_residuals(layout, counts, hessian)
                    }
                    None => histogram.unpack(layout, &step.slots),
                }
            }
            Fill::Subtract { sibling, sibling_slots, .. } => {
                histogram.combine(&self.histograms[*sibling], sibling_slots, u64::wrapping_sub)
            }
        }
        self.histograms[step.histogram] = histogram;
        coarse
    }
}
