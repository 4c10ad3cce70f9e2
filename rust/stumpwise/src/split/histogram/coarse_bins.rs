//! Coarser bins for a node with few rows, spread over just the range that its rows have.
//!
//! Deep in a tree, clearing and bounding the table's own bins would cost far more than the rows.

use std::array::from_fn;

use super::kernel::CellsOfRows;
use crate::binning::{Cells, Layout, Shard};
use crate::util::LANES;

/// How one dense shard's bins are merged. Bin 0 stays the missing values'.
pub struct CoarseBins<'a> {
    lanes: usize,
    words: &'a [u32],
    fine: FineBins,
    /// Each column's first cell in this layout.
    origins: [u16; LANES],
    /// Each column's lowest bin that has a row of the node.
    first: [u16; LANES],
    /// Two to this power of a column's bins make one.
    shift: [u16; LANES],
    layout: Layout,
}

/// How many bins a node of `n_rows` should have.
fn bins_for(n_rows: usize) -> usize {
    (2 * n_rows).min((5 * n_rows.isqrt()).max(15))
}

impl<'a> CoarseBins<'a> {
    /// Nothing where the shard is sparse, or its own bins are few enough.
    pub fn new(shard: &'a Shard, rows: &[u32], n_rows: usize) -> Option<Self> {
        let &Cells::Dense { lanes, ref words } = shard.cells() else { return None };
        let (fine, n_bins) = (shard.layout(), bins_for(n_rows));
        if fine.n_cells() <= lanes * 32.max(2 * n_bins) {
            return None;
        }
        let origins = |layout: &Layout| {
            from_fn(|lane| layout.strips.get(lane).map_or(0, |strip| strip.cell(0) as u16))
        };
        let modes =
            from_fn(|lane| fine.strips.get(lane).map_or(0, |strip| strip.mode_bin() as u16));
        let fine_bins = FineBins { origins: origins(fine), modes };
        let (mut below, mut last) = ([u16::MAX; LANES], [0u16; LANES]);
        for &row in rows {
            let bins = fine_bins.of_row(&words[row as usize * lanes.div_ceil(2)..]);
            for lane in 0..LANES {
                // The missing bin wraps round to the top, and so is never the lowest.
                (below[lane], last[lane]) =
                    (below[lane].min(bins[lane].wrapping_sub(1)), last[lane].max(bins[lane]));
            }
        }
        let (mut first, mut shift, mut layout) =
            ([1; LANES], [0; LANES], Layout::with_capacity(lanes, n_bins));
        for (lane, &strip) in fine.strips.iter().enumerate() {
            if strip.is_category || lane >= lanes {
                layout.push(strip.plain(), std::iter::repeat_n(false, strip.n_bins() - 1));
                continue;
            }
            first[lane] = below[lane].wrapping_add(1).max(1);
            let width = usize::from(last[lane].saturating_sub(first[lane]));
            shift[lane] = (width / n_bins + 1).next_power_of_two().ilog2() as u16;
            let own = &fine.is_mixed[strip.cell(first[lane].into())..][..=width >> shift[lane]];
            layout.push(strip.plain(), own.iter().map(|&is_mixed| is_mixed || shift[lane] > 0));
        }
        layout.bundles.clone_from(&fine.bundles);
        Some(Self {
            lanes,
            words,
            fine: fine_bins,
            origins: origins(&layout),
            first,
            shift,
            layout,
        })
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[u32] {
        &self.words[row * self.lanes.div_ceil(2)..]
    }

    #[inline(always)]
    pub fn bin(&self, row: u32, lane: usize) -> usize {
        self.merge(self.fine.bin(self.row(row as usize), lane), lane).into()
    }

    #[inline(always)]
    fn merge(&self, bin: u16, lane: usize) -> u16 {
        let merged =
            (bin.wrapping_sub(self.first[lane]) >> (self.shift[lane] % 16)).wrapping_add(1);
        if bin == 0 { 0 } else { merged }
    }

    /// The table's bin behind one that was not merged with any other.
    pub fn unmerged(&self, bin: usize, lane: usize) -> usize {
        bin + self.first.get(lane).map_or(0, |&first| usize::from(first) - 1)
    }
}

// SAFETY: `read` limits each cell to the last one, and `for_each` doubles it.
unsafe impl CellsOfRows for &CoarseBins<'_> {
    type Row = [u16; LANES];

    #[inline(always)]
    fn n_cells(self) -> usize {
        self.layout.n_cells()
    }

    #[inline(always)]
    fn read(self, row: usize) -> Self::Row {
        let (bins, last) = (self.fine.of_row(self.row(row)), (self.n_cells() - 1) as u16);
        from_fn(|lane| self.merge(bins[lane], lane).wrapping_add(self.origins[lane]).min(last))
    }

    #[inline(always)]
    fn for_each(self, row: Self::Row, mut add: impl FnMut(usize)) {
        row.into_iter().take(self.lanes).for_each(|cell| add(2 * usize::from(cell)));
    }
}

/// Reads a shard's own bins from its codes.
#[derive(Clone, Copy)]
struct FineBins {
    /// Each column's first cell, and the bin that any spare cells before that stand for.
    origins: [u16; LANES],
    modes: [u16; LANES],
}

impl FineBins {
    /// In the row that `words` start with.
    #[inline(always)]
    fn bin(&self, words: &[u32], lane: usize) -> u16 {
        (Cells::code(words, lane) / 2).checked_sub(self.origins[lane]).unwrap_or(self.modes[lane])
    }

    /// Lanes past the shard's own hold anything.
    #[inline(always)]
    fn of_row(&self, words: &[u32]) -> [u16; LANES] {
        let words: &[u32; LANES / 2] = words.first_chunk().expect("words end in a spare line");
        from_fn(|lane| self.bin(words, lane))
    }
}
