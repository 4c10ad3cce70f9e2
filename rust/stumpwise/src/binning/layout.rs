//! Where a histogram has its *cells*: one for each bin of each column of its shard.

use std::iter::repeat_n;
use std::ops::Range;

use super::column::BinnedColumn;

/// The bins that are first bounded as one.
pub const BLOCK_BINS: usize = 8;

pub const SPARES: usize = 3;

/// A column, with its index in the table.
pub type Member<'a> = (usize, &'a BinnedColumn);

/// One column's cells, which follow each other.
#[derive(Clone, Copy)]
pub struct Strip {
    column: u32,
    first_cell: u32,
    /// With bin 0, which holds the missing values.
    n_bins: u16,
    /// The bin that no listed row of a sparse shard is in, or that has the spare cells.
    mode_bin: u16,
    pub is_category: bool,
    pub has_missing: bool,
    /// Whether the rows of a common bin take turns among its cell and [`SPARES`] more, just before bin 0.
    /// Each addition to one cell would wait for the last.
    pub has_spares: bool,
}

impl Strip {
    fn of(&(index, column): &Member) -> Self {
        Self {
            column: index as u32,
            first_cell: 0,
            n_bins: 0,
            mode_bin: column.mode_bin.unwrap_or(0),
            is_category: column.is_category,
            has_missing: column.is_filled(0),
            has_spares: false,
        }
    }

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

    /// The same, without spare cells.
    pub fn plain(self) -> Self {
        Self { has_spares: false, ..self }
    }

    /// The bins that any row is in.
    #[inline(always)]
    pub fn used_bins(self) -> Range<usize> {
        usize::from(!self.has_missing)..self.n_bins()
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
    /// The bundles, the columns that are in none, and then those that are.
    pub strips: Vec<Strip>,
    /// The places of each bundle's columns. It has a bin for each combination of theirs, in which
    /// the first column's changes the slowest.
    pub bundles: Vec<Range<usize>>,
    /// For each cell, whether a cut can lie inside its bin.
    pub is_mixed: Vec<bool>,
    pub is_sparse: bool,
}

impl Layout {
    /// The most cells that a strip has beyond its bins.
    pub const PADDING: usize = 2 * BLOCK_BINS + SPARES;

    pub fn with_capacity(n_columns: usize, n_bins: usize) -> Self {
        let is_mixed = Vec::with_capacity(n_columns * (n_bins + Self::PADDING));
        Self { strips: Vec::with_capacity(n_columns), is_mixed, ..Self::default() }
    }

    /// `common` has the bin to give spare cells, if any, for the first few strips.
    pub fn new(
        bundles: &[Vec<Member>],
        singles: &[Member],
        common: &[Option<u16>],
        is_sparse: bool,
    ) -> Self {
        let mut common = common.iter().copied();
        let mut with_spares = |strip: Strip| match common.next().flatten() {
            Some(mode_bin) => Strip { mode_bin, has_spares: true, ..strip },
            None => strip,
        };
        let strips = Vec::with_capacity(singles.len());
        let (mut layout, mut place) =
            (Self { strips, is_sparse, ..Self::default() }, bundles.len() + singles.len());
        for members in bundles {
            let n_bins = members.iter().map(|member| member.1.n_used_bins()).product();
            // Like a category's, its bins have no order, and so are never merged. It is not searched.
            let strip = Strip { is_category: true, has_missing: false, ..Strip::of(&members[0]) };
            layout.push(with_spares(strip), repeat_n(false, n_bins));
            layout.bundles.push(place..place + members.len());
            place += members.len();
        }
        for member in singles.iter().chain(bundles.iter().flatten()) {
            layout.push(
                with_spares(Strip::of(member)),
                member.1.bins[1..].iter().map(|bin| !bin.is_pure),
            );
        }
        layout
    }

    /// The lane that holds the column at `place`, and the column's bin for each of that lane's cells.
    /// Those start [`SPARES`] before its bin 0.
    pub fn bins_by_cell(&self, place: usize) -> (usize, Vec<u16>) {
        let lane = self.bundles.iter().position(|places| places.contains(&place)).unwrap_or(place);
        let later_columns = self.bundles.get(lane).map_or(0..0, |places| place + 1..places.end);
        let repeats = self.strips[later_columns].iter().map(|own| own.used_bins().len()).product();
        let bins = self.strips[place].used_bins().flat_map(|bin| repeat_n(bin as u16, repeats));
        let strip = self.strips[lane];
        let mut by_cell = vec![0; SPARES + strip.used_bins().start];
        by_cell.extend(bins.cycle().take(strip.used_bins().len()));
        if strip.has_spares {
            let common = by_cell[SPARES + strip.mode_bin()];
            by_cell[..SPARES].fill(common);
        }
        (lane, by_cell)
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
        let start = (self.n_cells() + 1 + SPARES * usize::from(strip.has_spares))
            .next_multiple_of(alignment);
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
