//! Gets rows ready for the shards' histograms.
//!
//! A node with few rows is turned into entries, which every shard then adds. A node with far more
//! rows than bins is summed by rows instead: each thread adds its own share to histograms of its own,
//! so that entries never leave its cache and a narrow table can keep many threads busy.

use std::ops::Range;

use super::histogram::Histogram;
use super::stats::{Entries, FixedPoint, PerComponent, RowStats};
use crate::binning::BinnedTable;
use crate::data::RowSet;
use crate::util::parallel;

/// Histograms of a thread's own pay for their clearing and merging from about here.
const UPDATES_PER_WORD: usize = 8;

/// Some rows to get ready.
pub struct Request<'a> {
    pub rows: &'a RowSet,
    pub fixed: &'a FixedPoint,
    /// Whether they are to be taken from a histogram.
    pub is_negated: bool,
    /// Whether each shard needs the rows themselves.
    pub needs_entries: bool,
}

#[derive(Default)]
pub struct Collected {
    pub entries: Vec<Entries>,
    /// For each share of the rows, each shard's sums.
    pub partial_sums: Vec<Vec<Histogram>>,
    pub totals: PerComponent<u64>,
}

/// One thread's work on a request.
struct Task {
    request: usize,
    layers: Range<usize>,
    pieces: Vec<Range<usize>>,
    entries: Entries,
    sums: Option<Vec<Histogram>>,
}

/// Keeps the buffers for a pass or two over the rows: fresh ones cost page faults.
#[derive(Default)]
pub struct Collector {
    spare_entries: Vec<Entries>,
    spare_sums: Vec<Vec<Histogram>>,
}

impl Collector {
    pub fn collect(
        &mut self,
        data: &BinnedTable,
        stats: &RowStats,
        requests: &[Request],
    ) -> Vec<Collected> {
        let (mut tasks, mut work, threads) = (Vec::new(), 0, parallel::threads());
        let n_words = data.n_cells * stats.n_slots() * stats.form().span();
        for (request, own) in requests.iter().enumerate() {
            let (pieces, layers) = (own.rows.pieces(stats.n_rows, threads), 0..stats.n_layers());
            let n_updates = (own.rows.len() * layers.len()) as f64 * data.cells_per_row;
            let mut task = |layers, pieces, sums| {
                let entries = self.spare_entries.pop().unwrap_or_default();
                tasks.push(Task { request, layers, pieces, entries, sums });
            };
            if !own.needs_entries && n_updates >= (UPDATES_PER_WORD * threads * n_words) as f64 {
                let pieces: Vec<_> = pieces.collect();
                for share in pieces.chunks(pieces.len().div_ceil(threads)) {
                    task(
                        layers.clone(),
                        share.to_vec(),
                        Some(self.spare_sums.pop().unwrap_or_default()),
                    );
                }
                work += n_updates as usize / 2;
            } else {
                pieces.for_each(|piece| {
                    layers
                        .clone()
                        .for_each(|layer| task(layer..layer + 1, vec![piece.clone()], None))
                });
            }
            work += 2 * own.rows.len() * layers.len();
        }
        // Threads take runs of tasks, and so keep to the rows that they had before.
        tasks.sort_by_key(|task| task.pieces[0].start);
        let done = parallel::map(tasks, work, |mut task| (task.run(data, stats, requests), task));
        let totals = PerComponent::from_elem(0, stats.n_components());
        let empty = |_| Collected { totals: totals.clone(), ..Collected::default() };
        let mut collected: Vec<_> = requests.iter().map(empty).collect();
        for (totals, Task { request, entries, sums, .. }) in done.into_iter().rev() {
            let own = &mut collected[request];
            own.totals.iter_mut().zip(totals).for_each(|(total, part)| *total += part);
            if sums.is_some() { &mut self.spare_entries } else { &mut own.entries }.push(entries);
            own.partial_sums.extend(sums);
        }
        collected
    }

    pub fn recycle(&mut self, collected: impl IntoIterator<Item = Collected>, n_rows: usize) {
        for Collected { entries, partial_sums, .. } in collected {
            self.spare_entries.extend(entries);
            self.spare_sums.extend(partial_sums);
        }
        // The last are the first to be used again.
        let mut capacity: usize = self.spare_entries.iter().map(Entries::capacity).sum();
        self.spare_entries.retain(|entries| {
            let is_kept = capacity <= 3 * n_rows;
            capacity -= if is_kept { 0 } else { entries.capacity() };
            is_kept
        });
    }
}

impl Task {
    /// Returns the total of each component.
    fn run(
        &mut self,
        data: &BinnedTable,
        stats: &RowStats,
        requests: &[Request],
    ) -> PerComponent<u64> {
        let Request { rows, fixed, is_negated, .. } = requests[self.request];
        let mut totals = PerComponent::from_elem(0, stats.n_components());
        if let Some(sums) = &mut self.sums {
            sums.resize_with(data.shards.len(), Histogram::default);
            for (sums, shard) in sums.iter_mut().zip(&data.shards) {
                sums.prepare(shard.layout().n_cells(), stats.n_slots(), stats.form());
                sums.clear(0..stats.n_slots());
            }
        }
        for (piece, layer) in self
            .pieces
            .iter()
            .flat_map(|piece| self.layers.clone().map(move |layer| (piece, layer)))
        {
            let add = |component: usize, total| totals[component] += total;
            stats.collect((rows, piece.clone()), layer, fixed, &mut self.entries, add);
            if is_negated {
                self.entries.negate(if stats.has_gradients() { 2 } else { 1 });
            }
            for (sums, shard) in self.sums.iter_mut().flatten().zip(&data.shards) {
                sums.add(shard, None, &self.entries);
            }
        }
        totals
    }
}
