//! A shard's fixed-point sums by slot and cell.

use std::array::from_fn;
use std::iter::zip;

use fearless_simd::{prelude::*, u64x4};

use super::coarse_bins::CoarseBins;
use super::kernel::{add, add_to_shard};
use super::unpack::{insert_hessians, plus, unpack};
use crate::binning::{Layout, Shard, Strip};
use crate::split::criterion::Sums;
use crate::split::stats::{CellForm, HESSIAN, NEGATIVE, POSITIVE, RowStats, Runs};
use crate::util::{LANES, vectorized};

/// Segments of one column that follow each other.
#[derive(Clone, Copy)]
pub struct Run {
    pub strip: Strip,
    /// The column's place in its shard.
    pub place: usize,
    pub first_bin: usize,
    /// The cut that it starts at.
    pub start: usize,
    pub n_segments: usize,
}

#[derive(Default)]
pub struct Histogram {
    buffer: Vec<u64>,
    /// Where the first cache line of `buffer` starts.
    start: usize,
    /// Words to a slot.
    stride: usize,
    form: CellForm,
}

/// Calls `$read` for each few components, with their slots, their sums, and the way from one to the other.
macro_rules! by_components {
    ($own:expr, $components:expr, $sums:expr, $read:expr, $argument:expr) => {
        match ($own.form, &mut $sums.0[..$components.len()]) {
            (CellForm::Weight, [first, second]) => {
                let slots = [$own.cells::<1>($components[0]), $own.cells($components[1])];
                vectorized!(|simd| $read(
                    simd,
                    slots,
                    [first, second],
                    |[[a], [b]]| [a, b],
                    $argument
                ))
            }
            (CellForm::Weight, all) => {
                vectorized!(|simd| for (&slot, sums) in zip($components, all) {
                    $read(simd, [$own.cells::<1>(slot)], [sums], |[words]| words, $argument)
                })
            }
            (CellForm::BySign, [positive, hessian, negative, minimums @ ..]) => {
                vectorized!(|simd| {
                    let join =
                        |[up, down]: [[u64; 2]; 2]| [up[0], up[1].wrapping_add(down[1]), down[0]];
                    $read(
                        simd,
                        [$own.cells(0), $own.cells(1)],
                        [positive, hessian, negative],
                        join,
                        $argument,
                    );
                    for (slot, sums) in (2..).zip(minimums) {
                        $read(simd, [$own.cells::<1>(slot)], [sums], |[words]| words, $argument)
                    }
                })
            }
            (CellForm::Counted, [a, b, c, d]) => {
                vectorized!(|simd| $read(
                    simd,
                    [$own.cells::<4>(0)],
                    [a, b, c, d],
                    |[words]| words,
                    $argument
                ))
            }
            _ => unreachable!("gradients have all their components"),
        }
    };
}

impl Histogram {
    /// Makes room. The contents are unspecified until they are cleared or assigned.
    pub fn prepare(&mut self, n_cells: usize, n_slots: usize, form: CellForm) {
        (self.stride, self.form) = (n_cells * form.span(), form);
        if self.buffer.len() < n_slots * self.stride + LANES {
            self.buffer = vec![0; n_slots * self.stride + LANES];
            self.start = self.buffer.as_ptr().align_offset(64).min(LANES);
        }
    }

    #[inline(always)]
    fn slot(&self, slot: usize) -> &[u64] {
        &self.buffer[self.start + slot * self.stride..][..self.stride]
    }

    #[inline(always)]
    fn cells<const SPAN: usize>(&self, slot: usize) -> &[[u64; SPAN]] {
        self.slot(slot).as_chunks().0
    }

    fn slot_mut(&mut self, slot: usize) -> &mut [u64] {
        &mut self.buffer[self.start + slot * self.stride..][..self.stride]
    }

    pub fn clear(&mut self, slots: impl Iterator<Item = usize>) {
        slots.for_each(|slot| self.slot_mut(slot).fill(0));
    }

    pub fn assign(&mut self, other: &Self, slots: &[usize]) {
        slots.iter().for_each(|&slot| self.slot_mut(slot).copy_from_slice(other.slot(slot)));
    }

    /// Replaces each sum in `slots` by what `operation` makes of it and the other's.
    pub fn combine(&mut self, other: &Self, slots: &[usize], operation: impl Fn(u64, u64) -> u64) {
        for &slot in slots {
            let pairs = self.slot_mut(slot).iter_mut().zip(other.slot(slot));
            vectorized!(|| pairs.for_each(|(sum, part)| *sum = operation(*sum, *part)));
        }
    }

    pub fn add(
        &mut self,
        shard: &Shard,
        coarse: Option<&CoarseBins>,
        stats: &RowStats,
        runs: Runs,
    ) {
        let sums = &mut self.buffer[self.start..];
        match coarse {
            Some(coarse) => add(sums, stats, coarse, runs),
            None => add_to_shard(sums, stats, shard, runs),
        }
    }

    /// Moves what was added to spare cells and bundles on to the columns' bins.
    pub fn unpack(&mut self, layout: &Layout, slots: &[usize]) {
        for &slot in slots {
            let (form, sums) = (self.form, self.slot_mut(slot));
            match (form, slot) {
                (CellForm::Counted, _) => unpack::<4>(layout, sums.as_chunks_mut().0),
                (CellForm::BySign, 0 | 1) => unpack::<2>(layout, sums.as_chunks_mut().0),
                _ => unpack::<1>(layout, sums.as_chunks_mut().0),
            }
        }
    }

    /// The same where only residuals were added. Each of a cell's rows then brings a `hessian`.
    pub fn unpack_residuals(&mut self, layout: &Layout, row_counts: &[u32], hessian: u64) {
        for (slot, hessian) in [hessian, 0].into_iter().enumerate() {
            unpack::<1>(layout, self.slot_mut(slot).as_chunks_mut().0);
            insert_hessians(self.slot_mut(slot), row_counts, hessian);
        }
    }

    /// Where a cell has a component, or the positive rows' part of the hessian.
    #[inline(always)]
    fn index(&self, component: usize, cell: usize) -> usize {
        let (slot, word) = match (self.form, component) {
            (CellForm::Weight, _) => (component, cell),
            (CellForm::BySign, POSITIVE | HESSIAN) => (0, 2 * cell + component),
            (CellForm::BySign, NEGATIVE) => (1, 2 * cell),
            (CellForm::BySign, _) => (component - 1, cell),
            (CellForm::Counted, _) => (0, 4 * cell + component),
        };
        self.start + slot * self.stride + word
    }

    #[inline(always)]
    pub fn get(&self, component: usize, cell: usize) -> u64 {
        let index = self.index(component, cell);
        let is_parted = self.form == CellForm::BySign && component == HESSIAN;
        self.buffer[index].wrapping_add(if is_parted {
            self.buffer[index + self.stride]
        } else {
            0
        })
    }

    pub fn set(&mut self, component: usize, cell: usize, sum: u64) {
        let (index, change) =
            (self.index(component, cell), sum.wrapping_sub(self.get(component, cell)));
        self.buffer[index] = self.buffer[index].wrapping_add(change);
    }

    /// Carries the sums at each run's first cut on through its segments, of `BINS` bins each.
    pub fn accumulate<const BINS: usize>(
        &self,
        components: &[usize],
        runs: &[Run],
        sums: &mut Sums,
    ) {
        by_components!(self, components, sums, accumulate::<BINS, _, _, _>, runs);
    }

    /// Gives each sparse column two cuts: with none of its listed rows, and with all of them.
    pub fn sum_listed(&self, components: &[usize], strips: &[Strip], sums: &mut Sums) {
        by_components!(self, components, sums, sum_listed, strips);
    }
}

/// Left to itself, the compiler adds the words one at a time.
#[inline(always)]
fn total<const BINS: usize, const SPAN: usize>(
    simd: impl Simd,
    cells: &[[u64; SPAN]; BINS],
) -> [u64; SPAN] {
    if BINS == 1 {
        return cells[0];
    }
    let mut all = u64x4::splat(simd, 0);
    for line in cells.as_flattened().as_chunks().0 {
        all += u64x4::load_array_ref(simd, line);
    }
    let (low, high) = all.split();
    let pair = low + high;
    from_fn(|word| match SPAN {
        1 => pair.reduce_sum(),
        2 => pair[word],
        _ => all[word],
    })
}

#[inline(always)]
fn accumulate<const BINS: usize, const SLOTS: usize, const SPAN: usize, const N: usize>(
    simd: impl Simd,
    slots: [&[[u64; SPAN]]; SLOTS],
    mut sums: [&mut Vec<u64>; N],
    join: impl Fn([[u64; SPAN]; SLOTS]) -> [u64; N],
    runs: &[Run],
) {
    for &Run { strip, first_bin, start, n_segments, .. } in runs {
        let segments: [&[[[u64; SPAN]; BINS]]; SLOTS] =
            from_fn(|slot| &slots[slot][strip.cell(first_bin)..].as_chunks().0[..n_segments]);
        let mut running: [u64; N] = from_fn(|at| sums[at][start]);
        let outs = sums.each_mut().map(|sums| &mut sums[start + 1..][..n_segments]);
        for segment in 0..n_segments {
            let own = join(from_fn(|slot| total(simd, &segments[slot][segment])));
            running = plus(running, &own);
            (0..N).for_each(|at| outs[at][segment] = running[at]);
        }
    }
}

#[inline(always)]
fn sum_listed<const SLOTS: usize, const SPAN: usize, const N: usize>(
    _simd: impl Simd,
    slots: [&[[u64; SPAN]]; SLOTS],
    sums: [&mut Vec<u64>; N],
    join: impl Fn([[u64; SPAN]; SLOTS]) -> [u64; N],
    strips: &[Strip],
) {
    let outs = sums.map(|sums| &mut sums.as_chunks_mut::<2>().0[..strips.len()]);
    for (place, strip) in strips.iter().enumerate() {
        let cells: [_; SLOTS] = from_fn(|slot| &slots[slot][strip.cell(0)..][..strip.n_bins()]);
        let mut listed = from_fn(|slot| cells[slot][strip.mode_bin()].map(u64::wrapping_neg));
        #[expect(clippy::needless_range_loop, reason = "it indexes every slot")]
        for bin in 0..strip.n_bins() {
            listed = from_fn(|slot| plus(listed[slot], &cells[slot][bin]));
            // Most columns have very few bins, which a vector loop would only delay.
            std::hint::black_box(());
        }
        let listed = join(listed);
        (0..N).for_each(|at| outs[at][place] = [0, listed[at]]);
    }
}
