//! One shard's side of a search: fill each node's histogram, and shortlist its bins.

use super::collector::Collected;
use super::histogram::{CoarseBins, Histogram};
use super::plan::{Fill, Found, Level};
use super::prune::{Pruner, Shortlist};
use super::scan::{Batch, Scanner};
use crate::binning::Shard;

/// What one shard keeps between searches. Histograms are known by their index.
#[derive(Default)]
pub struct Workspace {
    histograms: Vec<Histogram>,
    /// The bins whose scan waits until all shards have raised the best gain.
    shortlist: Shortlist,
}

/// What a thread needs for any shard.
#[derive(Default)]
pub struct Tools {
    /// They stand in for each shard's transient histograms in turn, and so stay in cache.
    histograms: Vec<Histogram>,
    pruner: Pruner,
    scanner: Scanner,
}

impl Workspace {
    /// Follows the plan, but leaves the scans that can wait.
    pub fn run(&mut self, level: &Level, place: usize, tools: &mut Tools, found: &mut Found) {
        let shard = &level.data.shards[place];
        self.histograms.resize_with(level.n_histograms, Histogram::default);
        self.swap_transients(level, tools);
        self.shortlist.bins.clear();
        self.shortlist.sums.clear();
        for (index, step) in level.steps.iter().enumerate() {
            let coarse = self.fill(level, place, index);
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

    /// The waiting bins whose bound still reaches the best gain so far.
    pub fn deferred<'a>(&'a mut self, level: &Level, shard: &'a Shard) -> Batch<'a> {
        let Shortlist { bins, sums } = &mut self.shortlist;
        bins.retain(|bin| {
            let query = &level.queries[bin.step as usize];
            query.as_ref().is_some_and(|query| bin.bound >= query.cutoff())
        });
        Batch { shard, histograms: &self.histograms, bins, sums }
    }

    fn fill<'a>(
        &mut self,
        level: &Level<'a>,
        place: usize,
        index: usize,
    ) -> Option<CoarseBins<'a>> {
        let (shard, step) = (&level.data.shards[place], &level.steps[index]);
        let coarse = match (&step.fill, &level.queries[index]) {
            (Fill::Small(entries), Some(query)) => {
                CoarseBins::new(shard, &level.collected[*entries].entries, query.node.rows.len())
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
            Fill::Build(entries) | Fill::Small(entries) | Fill::Update { entries, .. } => {
                let Collected { entries, partial_sums, .. } = &level.collected[*entries];
                entries.iter().for_each(|entries| histogram.add(shard, coarse.as_ref(), entries));
                for sums in partial_sums {
                    histogram.combine(&sums[place], &step.slots, u64::wrapping_add);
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
