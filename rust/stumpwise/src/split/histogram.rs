//! A shard's fixed-point sums by slot, bin and lane, and the kernel that adds rows to them.

use super::stats::Entries;
use crate::base::lanes::{Counts, LANES, vectorized};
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
    pub fn prepare(&mut self, shard: &Shard, n_slots: usize, span: usize) {
        (self.stride, self.span) = (shard.n_cells() * span, span);
        if self.buffer.len() != n_slots * self.stride + LANES {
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

    /// The lines of one slot of a group.
    #[inline(always)]
    pub fn lines(&self, group: &Group, slot: usize) -> &[u64] {
        let line = LANES * self.span;
        &self.slot(slot)[group.first_line * line..][..group.n_bins() * line]
    }

    /// Gives each lane's mode bin, to which no row is ever added, the rest of the node's totals.
    #[inline(always)]
    pub fn fill_modes(&mut self, group: &Group, span: usize, slots: &[usize], totals: &[u64]) {
        for &slot in slots {
            let lines = &mut self.slot_mut(slot)[group.first_line * LANES * span..]
                [..group.n_bins() * LANES * span];
            for part in 0..span {
                let listed = (0..group.n_bins())
                    .fold(Counts::splat(0), |sum, bin| sum + load(lines, span, bin, part));
                for lane in 0..group.columns.len() {
                    let sum = &mut lines
                        [(usize::from(group.mode_bins[lane]) * LANES + lane) * span + part];
                    *sum =
                        sum.wrapping_add(totals[slot * span + part].wrapping_sub(listed.0[lane]));
                }
            }
        }
    }

    pub fn add(&mut self, shard: &Shard, entries: &Entries) {
        assert_eq!(self.stride, shard.n_cells() * self.span);
        let sums = &mut self.buffer[self.start..];
        match self.span {
            1 => add::<1, 2>(sums.as_chunks_mut().0, shard, entries.0.as_chunks().0),
            _ => add::<2, 3>(sums.as_chunks_mut().0, shard, entries.0.as_chunks().0),
        }
    }
}

/// One component of a bin, in every lane.
#[inline(always)]
pub fn load(lines: &[u64], span: usize, bin: usize, part: usize) -> Counts<LANES> {
    let line = &lines[bin * LANES * span..][..LANES * span];
    Counts::each(|lane| line[lane * span + part])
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
                    add_rows(sums, shard, records, |row| &rows[row], |row| rows.as_ptr().wrapping_add(row).cast());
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
            |row| cells.as_ptr().wrapping_add(starts[row] as usize).cast(),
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
    address_of: impl Fn(usize) -> *const i8,
) {
    const LOOK_AHEAD: usize = 24;
    let n_cells = shard.n_cells();
    for (index, &record) in records.iter().enumerate() {
        if let Some(ahead) = records.get(index + LOOK_AHEAD) {
            prefetch(address_of(ahead[0] as u32 as usize));
        }
        let slot = &mut sums[(record[0] >> 32) as usize * n_cells..][..n_cells];
        for &cell in cells_of(record[0] as u32 as usize) {
            // SAFETY: `slot` has `n_cells` items, and a shard's cells are all below its `n_cells`.
            let sum = unsafe { slot.get_unchecked_mut(cell.into() as usize) };
            *sum = std::array::from_fn(|part| sum[part].wrapping_add(record[1 + part]));
        }
    }
}

#[inline(always)]
fn prefetch(_address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint and cannot fault, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
    }
}
