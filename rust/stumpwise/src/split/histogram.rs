//! A shard's fixed-point sums by slot, bin and lane, and the kernel that adds rows to them.

use std::ops::Range;

use super::cuts::Sums;
use super::entries::Entries;
use super::zoom::Zoom;
use crate::base::lanes::{LANES, prefetch, vectorized};
use crate::data::shard::{Cells, Group, Shard};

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
            vectorized(
                #[inline(always)]
                || pairs.for_each(|(sum, part)| *sum = sum.wrapping_sub(*part)),
            );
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
            let (lines, span) = (
                &mut sums.as_chunks_mut::<WORDS>().0[group.first_line..][..group.n_bins()],
                WORDS / LANES,
            );
            let mut rest: [u64; WORDS] = std::array::from_fn(|word| totals[word % span]);
            for line in &*lines {
                (0..WORDS).for_each(|word| rest[word] = rest[word].wrapping_sub(line[word]));
            }
            for (word, rest) in rest.into_iter().enumerate().take(group.columns.len() * span) {
                let sum = &mut lines[usize::from(group.mode_bins[word / span])][word];
                *sum = sum.wrapping_add(rest);
            }
        }
        vectorized(
            #[inline(always)]
            || {
                for &slot in slots {
                    match self.span {
                        1 => fill::<LANES>(self.slot_mut(slot), group, &totals[slot..]),
                        _ => fill::<{ 2 * LANES }>(self.slot_mut(slot), group, &totals[2 * slot..]),
                    }
                }
            },
        );
    }

    pub fn add_zoomed(&mut self, zoom: &Zoom, entries: &Entries) {
        #[inline(always)]
        fn add<const SPAN: usize>(sums: &mut [u64], stride: usize, zoom: &Zoom, words: &[u64]) {
            for record in words.chunks_exact(1 + SPAN) {
                let slot = sums[(record[0] >> 32) as usize * stride..].as_chunks_mut::<SPAN>().0;
                let bins = zoom.bins(record[0] as u32);
                for (lane, &bin) in bins.iter().enumerate().take(zoom.group.columns.len()) {
                    let sum = &mut slot[usize::from(bin) * LANES + lane];
                    *sum = std::array::from_fn(|part| sum[part] + record[1 + part]);
                }
            }
        }
        let (sums, stride, span) = (&mut self.buffer[self.start..], self.stride, self.span);
        vectorized(
            #[inline(always)]
            move || match span {
                1 => add::<1>(sums, stride, zoom, entries.words()),
                _ => add::<2>(sums, stride, zoom, entries.words()),
            },
        );
    }

    pub fn add(&mut self, shard: &Shard, entries: &Entries) {
        assert_eq!(self.stride, shard.n_cells() * self.span);
        let sums = &mut self.buffer[self.start..];
        match self.span {
            1 => add::<1, 2>(sums.as_chunks_mut().0, shard, entries.words().as_chunks().0),
            _ => add::<2, 3>(sums.as_chunks_mut().0, shard, entries.words().as_chunks().0),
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

impl GroupSums<'_> {
    #[inline(always)]
    fn index(self, component: usize, cell: usize) -> usize {
        (component >> self.shift) * self.stride + (cell << self.shift) + (component & self.shift)
    }

    #[inline(always)]
    pub fn get(self, component: usize, bin: usize, lane: usize) -> u64 {
        self.sums[self.index(component, bin * LANES + lane)]
    }

    pub fn total(self, component: usize, bins: Range<usize>, lane: usize) -> u64 {
        let (first, part) = (
            self.index(component & !self.shift, bins.start * LANES),
            (lane << self.shift) + (component & self.shift),
        );
        let lines = &self.sums[first..][..(bins.len() * LANES) << self.shift];
        match self.shift {
            0 => lines.as_chunks::<LANES>().0.iter().map(|line| line[part % LANES]).sum(),
            _ => lines
                .as_chunks::<{ 2 * LANES }>()
                .0
                .iter()
                .map(|line| line[part % (2 * LANES)])
                .sum(),
        }
    }

    /// Carries each component's running sums on from its tile's first line, through `cells`.
    pub fn accumulate(self, components: &[usize], cells: Range<usize>, tile: &mut [Sums]) {
        vectorized(
            #[inline(always)]
            || {
                for (&component, Sums(running)) in components.iter().zip(tile) {
                    let (n, first) =
                        (cells.len(), self.index(component & !self.shift, cells.start));
                    let Some((start, lines)) = running.as_chunks_mut::<LANES>().0.split_first_mut()
                    else {
                        continue;
                    };
                    let (mut sums, part) = (*start, component & self.shift);
                    macro_rules! add_lines {
                        ($span:literal, $part:literal) => {
                            for (line, cells) in lines.iter_mut().zip(
                                self.sums[first..][..$span * n].as_chunks::<{ $span * LANES }>().0,
                            ) {
                                (0..LANES).for_each(|lane| {
                                    sums[lane] =
                                        sums[lane].wrapping_add(cells[$span * lane + $part])
                                });
                                *line = sums;
                            }
                        };
                    }
                    match (self.shift, part) {
                        (0, _) => add_lines!(1, 0),
                        (_, 0) => add_lines!(2, 0),
                        _ => add_lines!(2, 1),
                    }
                }
            },
        );
    }
}

fn add<const SPAN: usize, const RECORD: usize>(
    sums: &mut [[u64; SPAN]],
    shard: &Shard,
    records: &[[u64; RECORD]],
) {
    macro_rules! dense {
        ($lanes:expr, $cells:expr, $($count:literal)*) => {
            match $lanes {
                $($count => {
                    let rows = $cells.as_chunks::<$count>().0;
                    add_rows(sums, shard, records, |row| &rows[row], |row| prefetch(rows, row));
                })*
                _ => unreachable!("a group has at most {LANES} lanes"),
            }
        };
    }
    match shard.cells() {
        Cells::Dense { lanes, cells } => dense!(lanes, cells, 1 2 3 4 5 6 7 8),
        Cells::Sparse { starts, cells } => add_rows(
            sums,
            shard,
            records,
            |row| &cells[starts[row] as usize..starts[row + 1] as usize],
            |row| prefetch(cells, starts[row] as usize),
        ),
    }
}

/// `cells_of` must give cells of `shard`.
#[inline(always)]
fn add_rows<'a, Cell: Copy + Into<u32> + 'a, const SPAN: usize, const RECORD: usize>(
    sums: &mut [[u64; SPAN]],
    shard: &Shard,
    records: &[[u64; RECORD]],
    cells_of: impl Fn(usize) -> &'a [Cell],
    fetch: impl Fn(usize),
) {
    const LOOK_AHEAD: usize = 48;
    let n_cells = shard.n_cells();
    for (index, &record) in records.iter().enumerate() {
        if let Some(ahead) = records.get(index + LOOK_AHEAD) {
            fetch(ahead[0] as u32 as usize);
        }
        let slot = &mut sums[(record[0] >> 32) as usize * n_cells..][..n_cells];
        for &cell in cells_of(record[0] as u32 as usize) {
            // SAFETY: `slot` has `n_cells` items, and a shard's cells are all below its `n_cells`.
            let sum = unsafe { slot.get_unchecked_mut(cell.into() as usize) };
            *sum = std::array::from_fn(|part| sum[part].wrapping_add(record[1 + part]));
        }
    }
}
