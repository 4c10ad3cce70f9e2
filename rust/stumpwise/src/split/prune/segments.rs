//! Weighs many segments at once: blocks of bins, bins or rows. It keeps those that could hold the best cut.

use std::iter::zip;

use fearless_simd::{prelude::*, u64x8};

use crate::binning::Strip;
use crate::split::criterion::{Cuts, Directions, EDGE, FREE, ILLEGAL, INSIDE, Shares, Sums, TILE};
use crate::split::histogram::{Histogram, Run};
use crate::split::query::Query;
use crate::util::{LANES, bits_where, larger, set_bits, vectorized};

/// Segment `i` runs from cut `i` to cut `i + 1`.
#[derive(Default)]
pub struct Segments {
    pub sums: Sums,
    /// [`EDGE`] and [`INSIDE`], or nothing for the seam after a run.
    pub kinds: Vec<u8>,
    /// Segments outside any run have no missing rows to place, and no direction.
    pub runs: Vec<Run>,
    /// Once weighed, the segments that reach the best gain so far, and the most that each can gain.
    pub survivors: Vec<(usize, f64)>,
    /// The kinds that the leaf minimums leave.
    allowed: Vec<u8>,
    shares: Shares,
    exact: Box<ExactBuffers>,
}

/// For a criterion without a sieve.
struct ExactBuffers {
    upper: Vec<f64>,
    directions: Vec<f64>,
    gains: [f64; TILE],
    bounds: [f64; TILE],
}

impl Default for ExactBuffers {
    fn default() -> Self {
        Self { upper: Vec::new(), directions: Vec::new(), gains: [0.0; _], bounds: [0.0; _] }
    }
}

impl Segments {
    pub fn clear(&mut self) {
        self.kinds.clear();
        self.runs.clear();
    }

    /// Adds a run, and returns the cut that it starts at. Its sums are left to the caller.
    pub fn push(
        &mut self,
        (place, strip): (usize, Strip),
        first_bin: usize,
        kinds: impl Iterator<Item = u8>,
    ) -> usize {
        let start = self.kinds.len();
        self.kinds.extend(kinds);
        let n_segments = self.kinds.len() - start;
        self.kinds.push(0);
        self.runs.push(Run { strip, place, first_bin, start, n_segments });
        start
    }

    /// Whether the node has any row in a segment.
    pub fn is_filled(&self, query: &Query, segment: usize) -> bool {
        self.sums.0[..query.totals.len()].iter().any(|sums| sums[segment] != sums[segment + 1])
    }

    /// Finds the survivors, with each column's missing rows on either side.
    pub fn weigh(&mut self, query: &Query, histogram: &Histogram) {
        let n_segments = self.kinds.len();
        self.survivors.clear();
        if n_segments == 0 {
            return;
        }
        self.kinds.extend([0; LANES]);
        self.kinds.truncate(n_segments.next_multiple_of(LANES));
        self.weigh_side(query, true);
        if self.shift_by_missing(query, histogram, u64::wrapping_add) {
            self.weigh_side(query, false);
            self.shift_by_missing(query, histogram, u64::wrapping_sub);
        }
        let cutoff = query.cutoff();
        if let Some(sieve) = query.sieve {
            return sieve.sift(&self.shares, n_segments, cutoff, &mut self.survivors);
        }
        for (upper, first) in zip(self.exact.upper[..n_segments].chunks(64), (0..).step_by(64)) {
            let bits = set_bits(bits_where(upper, move |bound| bound >= cutoff));
            self.survivors.extend(bits.map(|bit| (first + bit, upper[bit])));
        }
    }

    /// Returns whether the node has missing rows in any run's column.
    fn shift_by_missing(
        &mut self,
        query: &Query,
        histogram: &Histogram,
        shift: impl Fn(u64, u64) -> u64,
    ) -> bool {
        let mut has_missing = false;
        for run in self.runs.iter().filter(|run| query.has_missing(histogram, run.strip)) {
            has_missing = true;
            for (sums, missing) in zip(&mut self.sums.0, query.cell(histogram, run.strip.cell(0))) {
                let sums = &mut sums[run.start..][..=run.n_segments];
                sums.iter_mut().for_each(|sum| *sum = shift(*sum, missing));
            }
        }
        has_missing
    }

    fn weigh_side(&mut self, query: &Query, is_first: bool) {
        let mut kinds = &self.kinds;
        if !query.stats.minimums.is_empty() {
            self.allowed.clone_from(kinds);
            allow_by_minimums(query, &self.sums, &mut self.allowed);
            kinds = &self.allowed;
        }
        if let Some(sieve) = query.sieve {
            return query.report_gain(sieve.weigh(&self.sums, kinds, is_first, &mut self.shares));
        }
        let ExactBuffers { upper, directions, gains, bounds } = &mut *self.exact;
        if is_first {
            upper.clear();
            upper.resize(kinds.len(), ILLEGAL);
            directions.clear();
            if !query.rules.directions.is_empty() {
                directions.resize(kinds.len().next_multiple_of(TILE), 0.0);
                for run in &self.runs {
                    let direction = query.rules.directions[run.strip.column()];
                    directions[run.start..][..run.n_segments].fill(direction.into());
                }
            }
        }
        for (index, (kinds, upper)) in zip(kinds.chunks(TILE), upper.chunks_mut(TILE)).enumerate() {
            let cuts = query.cuts(&self.sums, index * TILE..index * TILE + kinds.len());
            let directions = directions.as_chunks().0.get(index).unwrap_or(&FREE);
            query.report_gain(weigh_exactly(
                query,
                cuts,
                (kinds, directions),
                [gains, bounds],
                upper,
            ));
        }
    }
}

/// Takes from `kinds` the cuts that leave a side below a leaf minimum.
fn allow_by_minimums(query: &Query, sums: &Sums, kinds: &mut [u8]) {
    for (minimum, place) in query.stats.minimums.iter().zip(query.units.len()..) {
        let least = minimum.minimum() as i64;
        let (latest, sums, kinds) =
            (query.totals[place] as i64 - least, &sums.0[place], &mut *kinds);
        vectorized!(|simd| {
            let ends = zip(sums.as_chunks::<LANES>().0, sums[1..].as_chunks::<LANES>().0);
            for (kinds, (before, after)) in zip(kinds.as_chunks_mut::<LANES>().0, ends) {
                let before = u64x8::load_array_ref(simd, before).cast_signed();
                let after = u64x8::load_array_ref(simd, after).cast_signed();
                let barred = (bytes_of(after.simd_lt(least).to_bitmask())
                    * u64::from(EDGE | INSIDE))
                    | (bytes_of(after.simd_gt(latest).to_bitmask()) * u64::from(EDGE))
                    | (bytes_of(before.simd_gt(latest).to_bitmask()) * u64::from(INSIDE));
                *kinds = (u64::from_le_bytes(*kinds) & !barred).to_le_bytes();
            }
        });
    }
}

/// A byte of 0 or 1 for each of eight bits.
#[inline(always)]
fn bytes_of(bits: u64) -> u64 {
    const ONES: u64 = u64::MAX / 0xFF;
    let own_bits = (bits * ONES) & u64::from_le_bytes([1, 2, 4, 8, 16, 32, 64, 128]);
    (own_bits + 0x7F * ONES) >> 7 & ONES
}

/// Raises `upper` to the most that each of a tile's segments can gain, and returns the best gain at their ends.
fn weigh_exactly(
    query: &Query,
    cuts: Cuts,
    (kinds, directions): (&[u8], &Directions),
    [gains, bounds]: [&mut [f64; TILE]; 2],
    upper: &mut [f64],
) -> f64 {
    // A segment's bound covers its end too, so most tiles need nothing else.
    if kinds.iter().fold(0, |all, kind| all | kind) & INSIDE != 0 {
        query.criterion.bounds(cuts, directions, bounds);
        let (cutoff, segments) = (query.cutoff(), zip(&bounds[..cuts.len], kinds));
        let reaches = |(&bound, &kind): (&f64, &u8)| (bound >= cutoff) & (kind != 0);
        if !vectorized!(|| segments.fold(false, |any, segment| any | reaches(segment))) {
            return ILLEGAL;
        }
    }
    query.criterion.gains(cuts.next(), directions, gains);
    vectorized!(move || {
        let mut best = 0;
        for ((upper, &kind), (&gain, &bound)) in zip(upper, kinds).zip(zip(&*gains, &*bounds)) {
            let gain = if kind & EDGE != 0 { gain } else { ILLEGAL };
            *upper = larger(larger(gain, if kind & INSIDE != 0 { bound } else { ILLEGAL }), *upper);
            // The bits of floats above zero are ordered as they are, and integers vectorise.
            best = best.max(gain.to_bits() as i64);
        }
        f64::from_bits(best as u64)
    })
}
