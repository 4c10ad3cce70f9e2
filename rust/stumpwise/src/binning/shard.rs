//! Lays bin codes out by row, in the pieces that threads work on.

use std::iter::zip;

use super::layout::{Layout, Member, SPARES, Strip};
use crate::util::{BLOCK, LANES, parallel, vectorized};

/// A dense code must fit 16 bits.
pub const MOST_DENSE_CELLS: usize = 1 << 15;

/// The cells that each row adds to. Every one is below its shard's [`Layout::n_cells`].
pub enum Cells {
    /// A row has a code for each of its `lanes`, two to a word. A code is twice a cell's index, which
    /// x86 can scale to an address for free. Spare words at the end let any row be read as a whole line.
    Dense { lanes: usize, words: Box<[u32]> },
    /// Row `r` has `cells[starts[r]..starts[r + 1]]`.
    Sparse { starts: Box<[u32]>, cells: Box<[u32]> },
}

impl Cells {
    /// One code of the dense row that `words` start with.
    #[inline(always)]
    pub fn code(words: &[u32], lane: usize) -> u16 {
        (words[lane / 2] >> (16 * (lane % 2))) as u16
    }
}

/// Up to [`LANES`] dense columns or bundles, or many sparse columns.
pub struct Shard {
    layout: Layout,
    cells: Cells,
}

impl Shard {
    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn n_stored(&self) -> usize {
        match &self.cells {
            Cells::Dense { lanes, words } => words.len() / lanes.div_ceil(2) * lanes,
            Cells::Sparse { cells, .. } => cells.len(),
        }
    }

    /// Every row's bin in `column`, if this is its dense shard.
    pub fn codes_of(&self, column: usize, n_threads: usize) -> Option<Vec<u16>> {
        let Cells::Dense { lanes, words } = &self.cells else { return None };
        let Layout { strips, bundles, .. } = &self.layout;
        let place =
            (bundles.len()..strips.len()).find(|&place| strips[place].column() == column)?;
        let (lane, by_cell) = self.layout.bins_by_cell(place);
        let (strip, width) = (strips[lane], lanes.div_ceil(2));
        let mut codes = vec![0; (words.len() - LANES / 2) / width];
        let work = codes.len() * (n_threads - 1);
        let blocks = codes.chunks_mut(BLOCK).zip(words.chunks(BLOCK * width));
        parallel::map(blocks, work, |(codes, words)| {
            for (code, row) in codes.iter_mut().zip(words.chunks_exact(width)) {
                *code = by_cell[usize::from(Cells::code(row, lane) / 2) + SPARES - strip.cell(0)];
            }
        });
        Some(codes)
    }

    /// Each lane is one column, or a bundle of them.
    pub fn dense(mut lanes: Vec<Vec<Member>>, n_rows: usize) -> Self {
        lanes.sort_unstable_by_key(|members| (members.len() == 1, members[0].0));
        let (bundles, singles) = lanes.split_at(lanes.partition_point(|members| members.len() > 1));
        let mut codes: Vec<_> = lanes.iter().map(|members| take_codes(members, n_rows)).collect();
        let common: Vec<_> = codes.iter().map(|codes| common_bin(codes)).collect();
        let layout = Layout::new(bundles, &singles.concat(), &common, false);
        assert!(layout.n_cells() <= MOST_DENSE_CELLS);
        zip(&mut codes, &layout.strips).for_each(|(codes, &strip)| bins_to_codes(codes, strip));
        let (lanes, width) = (lanes.len(), lanes.len().div_ceil(2));
        let mut words = vec![0; n_rows * width + LANES / 2];
        let blocks = words[..n_rows * width].chunks_mut(width * BLOCK);
        for (block, first) in blocks.zip((0..).step_by(BLOCK)) {
            for (word, codes) in codes.chunks(2).enumerate() {
                // A lone column fills both halves.
                let halves = zip(&codes[0][first..], &codes[codes.len() - 1][first..]);
                for (row, (&low, &high)) in block.chunks_exact_mut(width).zip(halves) {
                    row[word] = u32::from(low) | u32::from(high) << 16;
                }
            }
        }
        Self { layout, cells: Cells::Dense { lanes, words: words.into() } }
    }

    pub fn sparse(members: Vec<Member>, n_rows: usize) -> Self {
        let layout = Layout::new(&[], &members, &[], true);
        let mut starts = vec![0u32; n_rows + 2];
        for (_, column) in &members {
            column.listed().for_each(|(row, _)| starts[row as usize + 2] += 1);
        }
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let mut cells = vec![0; starts[n_rows + 1] as usize];
        for (strip, (_, column)) in layout.strips.iter().zip(&members) {
            column.listed().for_each(|(row, bin)| {
                let at = &mut starts[row as usize + 1];
                cells[*at as usize] = strip.cell(bin) as u32;
                *at += 1;
            });
        }
        Self { layout, cells: Cells::Sparse { starts: starts.into(), cells: cells.into() } }
    }
}

/// Every row's bin in a column, or in a bundle.
fn take_codes(members: &[Member], n_rows: usize) -> Vec<u16> {
    if let [(_, column)] = members {
        return column.take_codes(n_rows);
    }
    let mut joint = vec![1u16; n_rows];
    for (_, column) in members {
        let (n_used, first) = (column.n_used_bins() as u16, u16::from(!column.is_filled(0)));
        for (joint, code) in zip(&mut joint, column.take_codes(n_rows)) {
            *joint = (*joint - 1) * n_used + (code - first) + 1;
        }
    }
    joint
}

/// The bin that over a quarter of a sample's rows are in.
fn common_bin(bins: &[u16]) -> Option<u16> {
    let mut sample: Vec<u16> = bins.iter().copied().step_by((bins.len() / 64) | 1).collect();
    sample.sort_unstable();
    let longest = sample.chunk_by(u16::eq).max_by_key(|run| run.len())?;
    (4 * longest.len() > sample.len()).then_some(longest[0])
}

fn bins_to_codes(bins: &mut [u16], strip: Strip) {
    let (first, common) =
        (strip.cell(0) as u16, if strip.has_spares { strip.mode_bin() as u16 } else { u16::MAX });
    vectorized!(move || for (row, bin) in bins.iter_mut().enumerate() {
        let turn = row as u16 % (SPARES as u16 + 1);
        *bin = 2 * if *bin == common && turn > 0 { first - turn } else { first + *bin };
    });
}
