//! Lays bin codes out by row, in the pieces that threads work on.
//!
//! A histogram has a *cell* for each bin of each column of its shard.

use super::column::BinnedColumn;
use crate::util::{BLOCK, LANES, parallel};

/// The bins that are first bounded as one.
pub const BLOCK_BINS: usize = 8;

/// A dense code must fit 16 bits.
const MOST_DENSE_CELLS: usize = 1 << 15;

/// A column, with its index in the table.
type Member<'a> = (usize, &'a BinnedColumn);

/// One column's cells, which follow each other.
#[derive(Clone, Copy)]
pub struct Strip {
    column: u32,
    first_cell: u32,
    /// With bin 0, which holds the missing values.
    n_bins: u16,
    /// In a sparse shard, the bin that no listed row is in.
    mode_bin: u16,
    pub is_category: bool,
    pub has_missing: bool,
}

impl Strip {
    #[inline(always)]
    pub fn column(self) -> usize {
        self.column as usize
    }

    #[inline(always)]
    pub fn cell(self, bin: usize) -> usize {
        self.first_cell as usize + bin
    }

    #[inline(always)]
    pub fn n_bins(self) -> usize {
        self.n_bins.into()
    }

    #[inline(always)]
    pub fn mode_bin(self) -> usize {
        self.mode_bin.into()
    }

    /// Whether its bins from 1 on form blocks. Empty cells then fill up the last.
    pub fn has_blocks(self) -> bool {
        !self.is_category && self.n_bins() > 1 + 3 * BLOCK_BINS
    }

    pub fn n_blocks(self) -> usize {
        (self.n_bins() - 1).div_ceil(BLOCK_BINS)
    }
}

/// Where a histogram has each column's bins.
#[derive(Default)]
pub struct Layout {
    pub strips: Vec<Strip>,
    /// For each cell, whether a cut can lie inside its bin.
    pub is_mixed: Vec<bool>,
    pub is_sparse: bool,
}

impl Layout {
    /// The most cells that a strip has beyond its bins.
    const PADDING: usize = 2 * BLOCK_BINS;

    pub fn with_capacity(n_columns: usize, n_bins: usize) -> Self {
        let is_mixed = Vec::with_capacity(n_columns * (n_bins + Self::PADDING));
        Self { strips: Vec::with_capacity(n_columns), is_mixed, is_sparse: false }
    }

    fn of(members: &[Member], is_sparse: bool) -> Self {
        let mut layout =
            Self { strips: Vec::with_capacity(members.len()), is_sparse, ..Self::default() };
        for (index, column) in members {
            let strip = Strip {
                column: *index as u32,
                first_cell: 0,
                n_bins: 0,
                mode_bin: column.mode_bin.unwrap_or(0),
                is_category: column.is_category,
                has_missing: column.is_filled(0),
            };
            layout.push(strip, column.bins[1..].iter().map(|bin| !bin.is_pure));
        }
        layout
    }

    /// Adds a column like `strip`, with these bins after its bin 0.
    pub fn push(&mut self, strip: Strip, is_mixed: impl ExactSizeIterator<Item = bool>) {
        let strip = Strip { n_bins: is_mixed.len() as u16 + 1, ..strip };
        // Blocks start where vectors do.
        let (alignment, n_cells) = if strip.has_blocks() {
            (4, strip.n_blocks() * BLOCK_BINS)
        } else {
            (1, is_mixed.len())
        };
        let start = (self.n_cells() + 1).next_multiple_of(alignment);
        self.is_mixed.resize(start, false);
        self.is_mixed.extend(is_mixed);
        self.is_mixed.resize(start + n_cells, false);
        self.strips.push(Strip { first_cell: start as u32 - 1, ..strip });
    }

    #[inline(always)]
    pub fn n_cells(&self) -> usize {
        self.is_mixed.len()
    }
}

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

/// Up to [`LANES`] dense columns, or many sparse ones.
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
        let lane = self.layout.strips.iter().position(|strip| strip.column() == column)?;
        let (first_cell, width) = (self.layout.strips[lane].first_cell as u16, lanes.div_ceil(2));
        let mut codes = vec![0; (words.len() - LANES / 2) / width];
        let work = codes.len() * (n_threads - 1);
        let blocks = codes.chunks_mut(BLOCK).zip(words.chunks(BLOCK * width));
        parallel::map(blocks, work, |(codes, words)| {
            for (code, row) in codes.iter_mut().zip(words.chunks_exact(width)) {
                *code = Cells::code(row, lane) / 2 - first_cell;
            }
        });
        Some(codes)
    }

    fn dense(mut members: Vec<Member>, n_rows: usize) -> Self {
        members.sort_unstable_by_key(|member| member.0);
        let (layout, lanes) = (Layout::of(&members, false), members.len());
        let codes: Vec<_> = members.iter().map(|member| member.1.take_codes(n_rows)).collect();
        assert!(layout.n_cells() <= MOST_DENSE_CELLS);
        let width = lanes.div_ceil(2);
        let mut words = vec![0; n_rows * width + LANES / 2];
        for (block, first) in
            words[..n_rows * width].chunks_mut(width * BLOCK).zip((0..).step_by(BLOCK))
        {
            for (word, (codes, strips)) in codes.chunks(2).zip(layout.strips.chunks(2)).enumerate()
            {
                // A lone column fills both halves.
                let (last, starts) = (
                    codes.len() - 1,
                    strips[0].first_cell | strips[codes.len() - 1].first_cell << 16,
                );
                let bins = codes[0][first..].iter().zip(&codes[last][first..]);
                for (row, (&low, &high)) in block.chunks_exact_mut(width).zip(bins) {
                    row[word] = 2 * (starts + (u32::from(low) | u32::from(high) << 16));
                }
            }
        }
        Self { layout, cells: Cells::Dense { lanes, words: words.into() } }
    }

    fn sparse(members: Vec<Member>, n_rows: usize) -> Self {
        let layout = Layout::of(&members, true);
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

/// Shares out the columns that can split. The choice affects speed only: all sums are exact.
pub fn make_shards(columns: &[BinnedColumn], n_rows: usize) -> Vec<Shard> {
    let (threads, work) = (parallel::threads(), n_rows * columns.len());
    let mut members: Vec<Member> = columns.iter().enumerate().collect();
    members.retain(|member| member.1.can_split());
    members.sort_unstable_by_key(|member| (std::cmp::Reverse(member.1.bins.len()), member.0));
    // Rows of uneven length cost as much as a whole dense shard, so a few such columns stay dense.
    let has_sparse = members.iter().filter(|member| member.1.mode_bin.is_some()).count() > LANES;
    let is_sparse = |member: &Member| has_sparse && member.1.mode_bin.is_some();
    let dense = deal_dense(members.extract_if(.., |member| !is_sparse(member)).collect(), n_rows);

    // Threads take contiguous runs of shards, so deal heavy and light ones out among the runs.
    let mut plans: Vec<_> =
        dense.into_iter().chain(deal_sparse(members, n_rows)).enumerate().collect();
    plans.sort_by_key(|(index, _)| index % threads);
    parallel::map(plans, work, |(_, members)| {
        let build = if is_sparse(&members[0]) { Shard::sparse } else { Shard::dense };
        build(members, n_rows)
    })
}

/// Shards of about equal size, and on a long table as many for each thread. `members` have ever fewer bins.
fn deal_dense(members: Vec<Member>, n_rows: usize) -> Vec<Vec<Member>> {
    let most_cells = members.first().map_or(0, |member| member.1.bins.len()) + Layout::PADDING;
    let lanes = (MOST_DENSE_CELLS / most_cells).clamp(1, LANES);
    let mut n_shards = members.len().div_ceil(lanes);
    if n_rows > BLOCK {
        n_shards = n_shards.next_multiple_of(parallel::threads()).min(members.len());
    }
    let mut shards: Vec<Vec<Member>> = (0..n_shards).map(|_| Vec::new()).collect();
    for (index, member) in members.into_iter().enumerate() {
        shards[index % n_shards].push(member);
    }
    shards
}

/// Each sparse shard pays for an index over all rows, so there are few; each fits 32 bits.
fn deal_sparse(members: Vec<Member>, n_rows: usize) -> Vec<Vec<Member>> {
    let listed: usize = members.iter().map(|member| member.1.n_listed()).sum();
    let wanted = parallel::threads().min(1 + listed / n_rows).max(1 + (listed >> 29));
    let n_shards = wanted.min(members.len().div_ceil(LANES));
    let mut shards: Vec<_> =
        (0..n_shards).map(|_| Vec::with_capacity(members.len() / n_shards + LANES)).collect();
    for (index, member) in members.into_iter().enumerate() {
        shards[index / LANES % n_shards].push(member);
    }
    shards
}
