//! Narrows a shard down to a few bins: first its sparse columns, then blocks of bins, then single ones.

use std::iter::{repeat_n, zip};

use super::segments::Segments;
use super::shortlist::Shortlist;
use crate::binning::{BLOCK_BINS, Layout, Strip};
use crate::split::criterion::{EDGE, INSIDE};
use crate::split::histogram::{Histogram, Run};
use crate::split::query::Query;

/// Buffers that a shard's searches reuse.
#[derive(Default)]
pub struct Pruner {
    /// The places of the columns that are still in the running.
    places: Vec<usize>,
    blocks: Segments,
    bins: Segments,
}

impl Pruner {
    /// Lists the bins that could win, under the number of the level's `step`.
    pub fn prune(
        &mut self,
        query: &Query,
        (layout, histogram): (&Layout, &mut Histogram),
        step: usize,
        out: &mut Shortlist,
    ) {
        /// Few enough for their cuts to stay in cache.
        const COLUMNS: usize = 256;
        for (strips, first) in layout.strips.chunks(COLUMNS).zip((0..).step_by(COLUMNS)) {
            self.places.clear();
            if layout.is_sparse {
                self.screen(query, histogram, strips, first);
            } else {
                self.places.extend(first.max(layout.bundles.len())..first + strips.len());
            }
            self.places.retain(|&place| query.node.may_use(layout.strips[place].column()));
            if !self.places.is_empty() {
                self.weigh_blocks(query, layout, histogram);
                self.weigh_bins(query, layout, histogram);
                self.list(query, layout, histogram, step, out);
            }
        }
    }

    /// Keeps the sparse columns that could win, and gives their modes the rows that are not listed.
    ///
    /// One side of any split lacks the mode, so it is bounded as if all the other rows were one bin.
    fn screen(&mut self, query: &Query, histogram: &mut Histogram, strips: &[Strip], first: usize) {
        let (listed, width) = (&mut self.blocks, query.totals.len());
        listed.clear();
        listed.kinds.extend((0..2 * strips.len()).map(|cut| if cut % 2 == 0 { INSIDE } else { 0 }));
        listed.sums.make_room(width, listed.kinds.len());
        histogram.sum_listed(&query.components, strips, &mut listed.sums);
        listed.weigh(query, histogram);
        for &(segment, _) in listed.survivors.iter().filter(|own| listed.is_filled(query, own.0)) {
            let (strip, sums) = (strips[segment / 2], listed.sums.at(segment + 1, width));
            for ((&component, total), listed) in zip(&query.components, &query.totals).zip(sums) {
                histogram.set(component, strip.cell(strip.mode_bin()), total - listed);
            }
            self.places.push(first + segment / 2);
        }
    }

    fn weigh_blocks(&mut self, query: &Query, layout: &Layout, histogram: &Histogram) {
        let blocks = &mut self.blocks;
        blocks.clear();
        for &place in &self.places {
            let strip = layout.strips[place];
            if strip.has_blocks() {
                blocks.push((place, strip), 1, repeat_n(EDGE | INSIDE, strip.n_blocks()));
            }
        }
        blocks.sums.make_room(query.totals.len(), blocks.kinds.len());
        for run in &blocks.runs {
            blocks.sums.set(run.start, repeat_n(0, query.totals.len()));
        }
        histogram.accumulate::<BLOCK_BINS>(&query.components, &blocks.runs, &mut blocks.sums);
        blocks.weigh(query, histogram);
    }

    /// Weighs the bins of the blocks that survived, and of the columns too short for blocks.
    fn weigh_bins(&mut self, query: &Query, layout: &Layout, histogram: &Histogram) {
        let Self { places, blocks, bins } = self;
        let width = query.totals.len();
        bins.clear();
        let short =
            places.iter().map(|&place| layout.strips[place]).filter(|own| !own.has_blocks());
        let n_cuts = short.filter(|own| !own.is_category).map(Strip::n_bins).sum::<usize>();
        bins.sums.make_room(width, n_cuts + (BLOCK_BINS + 1) * blocks.survivors.len());
        let open = blocks.survivors.iter().map(|own| own.0);
        let mut open = open.filter(|&block| blocks.is_filled(query, block)).peekable();
        let mut runs = blocks.runs.iter().peekable();
        for &place in &*places {
            let strip = layout.strips[place];
            let kinds = |first_bin: usize, count: usize| {
                let is_mixed = layout.is_mixed[strip.cell(first_bin)..][..count].iter();
                is_mixed.map(|&is_mixed| EDGE | (u8::from(is_mixed) * INSIDE))
            };
            if let Some(&Run { start, n_segments, .. }) = runs.next_if(|run| run.place == place) {
                while let Some(first) = open.next_if(|&block| block < start + n_segments) {
                    let mut end = first + 1;
                    while open.next_if_eq(&end).is_some() {
                        end += 1;
                    }
                    let bin = 1 + (first - start) * BLOCK_BINS;
                    let cut =
                        bins.push((place, strip), bin, kinds(bin, (end - first) * BLOCK_BINS));
                    bins.sums.set(cut, blocks.sums.at(first, width));
                }
            } else if !strip.is_category {
                let cut = bins.push((place, strip), 1, kinds(1, strip.n_bins() - 1));
                bins.sums.set(cut, repeat_n(0, width));
            }
        }
        histogram.accumulate::<1>(&query.components, &bins.runs, &mut bins.sums);
        bins.weigh(query, histogram);
    }

    fn list(
        &self,
        query: &Query,
        layout: &Layout,
        histogram: &Histogram,
        step: usize,
        out: &mut Shortlist,
    ) {
        let (bins, mut runs) = (&self.bins, self.bins.runs.iter().peekable());
        let mut survivors =
            bins.survivors.iter().filter(|own| bins.is_filled(query, own.0)).peekable();
        for &place in &self.places {
            while let Some(run) = runs.next_if(|run| run.place == place) {
                let end = run.start + run.n_segments;
                while let Some(&(segment, bound)) = survivors.next_if(|own| own.0 < end) {
                    out.push(step, place, run.first_bin + segment - run.start, bound);
                    out.sums.extend(bins.sums.at(segment, query.totals.len()));
                    out.sums.extend(bins.sums.at(segment + 1, query.totals.len()));
                }
            }
            // Categories and "missing against the rest" have no bound, so they are always listed, as bin 0.
            let strip = layout.strips[place];
            if strip.is_category || query.has_missing(histogram, strip) {
                out.push(step, place, 0, f64::INFINITY);
            }
        }
    }
}
