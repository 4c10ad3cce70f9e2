//! A tile of candidate cuts, each given by the fixed-point sums on its left.
//!
//! Bin edges, rows inside a bin and prefixes of levels are all weighed in this form. Sums are laid
//! out component by component, so that a criterion is a plain loop which the compiler vectorises.

use crate::util::{LANES, bits_where};

/// The bins of each lane in a tile, and so in a block of bins.
pub const LINES: usize = 16;
/// The most cuts that are weighed at once.
pub const TILE: usize = LINES * LANES;

/// The gain of a split that is not allowed.
pub const ILLEGAL: f64 = -1.0;

/// For each cut: +1 if the right side may not score the lower, -1 for the reverse, 0 for either.
pub type Directions = [f64; TILE];

/// A bit for each cut of a tile.
pub type Bits = u128;

/// One component's sums. The extra line lets a tile of bins start with the edge before it.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Sums(pub [u64; TILE + LANES]);

#[derive(Clone, Copy)]
pub struct Cuts<'a> {
    pub sums: &'a [Sums],
    /// The node's total of each component.
    pub totals: &'a [u64],
    /// Turns each component into a share of the node.
    pub units: &'a [f64],
    /// Where the cuts start in `sums`.
    pub first: usize,
    pub len: usize,
}

/// One component of some cuts.
#[derive(Clone, Copy)]
pub struct Component<'a> {
    left: &'a [u64; TILE],
    total: u64,
    unit: f64,
}

impl<'a> Cuts<'a> {
    /// The cuts to weigh, and a few more so that only whole vectors are needed.
    #[inline(always)]
    pub fn indices(self) -> std::ops::Range<usize> {
        0..self.len.div_ceil(LANES).min(LINES) * LANES
    }

    /// One component's fixed-point sums on the left.
    #[inline(always)]
    pub fn left(self, index: usize) -> &'a [u64; TILE] {
        self.sums[index].0[self.first..].first_chunk().expect("cuts start in the first two lines")
    }

    #[inline(always)]
    pub fn component(self, index: usize) -> Component<'a> {
        Component { left: self.left(index), total: self.totals[index], unit: self.units[index] }
    }
}

impl Component<'_> {
    /// Its share on the left and on the right. Subtracting integers cannot cancel to a wrong zero.
    #[inline(always)]
    pub fn at(self, cut: usize) -> [f64; 2] {
        let left = self.left[cut];
        [left as f64 * self.unit, self.total.wrapping_sub(left) as f64 * self.unit]
    }
}

/// The cuts whose value is at least `cutoff`.
pub fn reaching(values: &[f64; TILE], cutoff: f64) -> Bits {
    let word = |half: usize| bits_where(&values[64 * half..][..64], move |value| value >= cutoff);
    Bits::from(word(0)) | Bits::from(word(1)) << 64
}

pub fn cuts_in(mut bits: Bits) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let cut = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(cut)
    })
}

/// Turns each component's amounts into running sums that start from, and update, `before`.
pub fn accumulate(tile: &mut [Sums], n_cuts: usize, before: &mut [u64]) {
    for (sums, before) in tile.iter_mut().zip(before) {
        let mut running = *before;
        for sum in &mut sums.0[..n_cuts] {
            running += *sum;
            *sum = running;
        }
        *before = running;
    }
}
