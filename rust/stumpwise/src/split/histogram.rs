//! A shard's fixed-point sums by slot, bin and lane.

use std::ops::Range;

use super::coarse_bins::CoarseBins;
use super::cuts::{LINES, Sums};
use super::entries::Entries;
use super::kernel::add_entries;
use crate::binning::{Group, Shard};
use crate::util::{LANES, add_lines, vectorized};

#[derive(Default)]
pub struct Histogram {
    buffer: Vec<u64>,
    /// Where the first cache line of `buffer` starts.
    start: usize,
    /// Words to a slot.
    stride: usize,
    span: usize,
}

impl Histogram {
    /// Makes room. The contents are unspecified until they are cleared or assigned.
    pub fn prepare(&mut self, n_cells: usize, n_slots: usize, span: usize) {
        (self.stride, self.span) = (n_cells * span, span);
        if self.buffer.len() < n_slots * self.stride + LANES {
            self.buffer = vec![0; n_slots * self.stride + LANES];
            self.start = self.buffer.as_ptr().align_offset(64).min(LANES);
        }
    }

    fn slot(&self, slot: usize) -> &[u64] {
        &self.buffer[self.start + slot * self.stride..][..self.stride]
    }

    fn slot_mut(&mut self, slot: usize) -> &mut [u64] {
        &mut self.buffer[self.start + slot * self.stride..][..self.stride]
    }

    pub fn clear(&mut self, slots: &[usize]) {
        slots.iter().for_each(|&slot| self.slot_mut(slot).fill(0));
    }

    pub fn assign(&mut self, other: &Self, slots: &[usize]) {
        slots.iter().for_each(|&slot| self.slot_mut(slot).copy_from_slice(other.slot(slot)));
    }

    pub fn subtract(&mut self, other: &Self, slots: &[usize]) {
        for &slot in slots {
            let pairs = self.slot_mut(slot).iter_mut().zip(other.slot(slot));
            vectorized!(|| pairs.for_each(|(sum, part)| *sum = sum.wrapping_sub(*part)));
        }
    }

    pub fn group<'a>(&'a self, group: &'a Group) -> GroupSums<'a> {
        let sums = &self.buffer[self.start + group.first_line * LANES * self.span..];
        GroupSums { group, sums, stride: self.stride, shift: self.span - 1 }
    }

    /// Gives each lane's mode bin, to which no row is ever added, the rest of the node's totals.
    pub fn fill_modes(&mut self, group: &Group, slots: &[usize], totals: &[u64]) {
        #[inline(always)]
        fn fill<const WORDS: usize>(sums: &mut [u64], group: &Group, totals: &[u64]) {
            let lines = &mut sums.as_chunks_mut::<WORDS>().0[group.first_line..][..group.n_bins()];
            let (span, listed) = (WORDS / LANES, add_lines(lines));
            for (word, added) in listed.into_iter().enumerate().take(group.columns.len() * span) {
                let sum = &mut lines[usize::from(group.mode_bins[word / span])][word];
                *sum = sum.wrapping_add(totals[word % span].wrapping_sub(added));
            }
        }
        vectorized!(|| {
            for &slot in slots {
                match self.span {
                    1 => fill::<LANES>(self.slot_mut(slot), group, &totals[slot..]),
                    _ => fill::<{ 2 * LANES }>(self.slot_mut(slot), group, &totals[2 * slot..]),
                }
            }
        });
    }

    /// Gives each sparse group a line of the tile, with the sums of all bins but the mode's.
    pub fn sum_listed(&self, groups: &[Group], components: &[usize], tile: &mut [Sums]) {
        vectorized!(move || {
            for (&component, Sums(out)) in components.iter().zip(tile) {
                for (group, out) in groups.iter().zip(out.as_chunks_mut::<LANES>().0) {
                    let sums = self.group(group);
                    *out = sums.total(component, 0..group.n_bins());
                    for (lane, (out, &mode)) in out.iter_mut().zip(&group.mode_bins).enumerate() {
                        *out = out.wrapping_sub(sums.get(component, mode.into(), lane));
                    }
                }
            }
        });
    }

    pub fn add_coarsened(&mut self, coarse: &CoarseBins, entries: &Entries) {
        #[inline(always)]
        fn add<const SPAN: usize>(
            sums: &mut [u64],
            stride: usize,
            coarse: &CoarseBins,
            entries: &Entries,
        ) {
            let (rows, slots, amounts) = entries.columns::<SPAN>();
            for ((&row, &slot), amount) in rows.iter().zip(slots).zip(amounts) {
                let slot = sums[usize::from(slot) * stride..].as_chunks_mut::<SPAN>().0;
                for (lane, &bin) in
                    coarse.bins(row).iter().enumerate().take(coarse.group.columns.len())
                {
                    let sum = &mut slot[usize::from(bin) * LANES + lane];
                    *sum = std::array::from_fn(|part| sum[part] + amount[part]);
                }
            }
        }
        let (sums, stride, span) = (&mut self.buffer[self.start..], self.stride, self.span);
        vectorized!(move || match span {
            1 => add::<1>(sums, stride, coarse, entries),
            _ => add::<2>(sums, stride, coarse, entries),
        });
    }

    pub fn add(&mut self, shard: &Shard, entries: &Entries) {
        assert_eq!(self.stride, shard.n_cells() * self.span);
        let sums = &mut self.buffer[self.start..];
        match self.span {
            1 => add_entries::<1>(sums.as_chunks_mut().0, shard, entries),
            _ => add_entries::<2>(sums.as_chunks_mut().0, shard, entries),
        }
    }
}

/// One group's part of a histogram.
#[derive(Clone, Copy)]
pub struct GroupSums<'a> {
    pub group: &'a Group,
    sums: &'a [u64],
    stride: usize,
    /// 1 where a slot has two components, else 0.
    shift: usize,
}

impl<'a> GroupSums<'a> {
    #[inline(always)]
    fn index(self, component: usize, cell: usize) -> usize {
        (component >> self.shift) * self.stride + (cell << self.shift) + (component & self.shift)
    }

    #[inline(always)]
    pub fn get(self, component: usize, bin: usize, lane: usize) -> u64 {
        self.sums[self.index(component, bin * LANES + lane)]
    }

    /// The lines of `bins` in the slot of `component`, which have `WORDS` words each.
    #[inline(always)]
    fn lines<const WORDS: usize>(self, component: usize, bins: Range<usize>) -> &'a [[u64; WORDS]] {
        &self.sums[(component >> self.shift) * self.stride..].as_chunks().0[bins]
    }

    /// Each lane's sum over `bins`.
    #[inline(always)]
    fn total(self, component: usize, bins: Range<usize>) -> [u64; LANES] {
        if self.shift == 0 {
            return add_lines(self.lines(component, bins));
        }
        let pairs: [u64; 2 * LANES] = add_lines(self.lines(component, bins));
        std::array::from_fn(|lane| pairs[2 * lane + component % 2])
    }

    /// Carries each component's running sums on from its tile's first line, through `bins`.
    pub fn accumulate(self, components: &[usize], bins: Range<usize>, tile: &mut [Sums]) {
        #[inline(always)]
        fn run<const WORDS: usize, const PART: usize>(
            lines: &[[u64; WORDS]],
            Sums(out): &mut Sums,
        ) {
            let [start, out @ ..] = out.as_chunks_mut::<LANES>().0 else { return };
            let mut sums = *start;
            for (out, line) in out.iter_mut().zip(lines) {
                for lane in 0..LANES {
                    sums[lane] = sums[lane].wrapping_add(line[WORDS / LANES * lane + PART]);
                }
                *out = sums;
            }
        }
        vectorized!(move || {
            for (&component, out) in components.iter().zip(tile) {
                let bins = bins.clone();
                match (self.shift, component & self.shift) {
                    (0, _) => run::<LANES, 0>(self.lines(component, bins), out),
                    (_, 0) => run::<{ 2 * LANES }, 0>(self.lines(component, bins), out),
                    _ => run::<{ 2 * LANES }, 1>(self.lines(component, bins), out),
                }
            }
        });
    }

    /// The same with a line for each block of [`LINES`] bins.
    pub fn accumulate_blocks(self, components: &[usize], bins: Range<usize>, tile: &mut [Sums]) {
        vectorized!(move || {
            for (&component, Sums(out)) in components.iter().zip(tile) {
                let lines = out.as_chunks_mut::<LANES>().0;
                for (line, first) in (1..=LINES).zip(bins.clone().step_by(LINES)) {
                    let block = self.total(component, first..bins.end.min(first + LINES));
                    lines[line] =
                        std::array::from_fn(|lane| lines[line - 1][lane].wrapping_add(block[lane]));
                }
            }
        });
    }
}
