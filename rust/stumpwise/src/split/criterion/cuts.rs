//! Candidate cuts, each given by the fixed-point sums on its left.
//!
//! Bin edges, rows inside a bin and prefixes of levels are all weighed in this form. Sums are laid
//! out component by component, so that a criterion is a plain loop which the compiler vectorises.

use crate::util::LANES;

/// The most cuts that are weighed at once.
pub const TILE: usize = 128;

/// The gain of a split that is not allowed.
pub const ILLEGAL: f64 = -1.0;

/// A *segment* is the rows from one cut to the next. These bits say whether the cut at its end is a
/// real split, and whether there may be more inside it.
pub const EDGE: u8 = 1;
pub const INSIDE: u8 = 2;

/// For each cut: +1 if the right side may not score the lower, -1 for the reverse, 0 for either.
pub type Directions = [f64; TILE];
pub const FREE: Directions = [0.0; TILE];

/// Each component's sums at some cuts. A tile can be read from any of them on.
#[derive(Default)]
pub struct Sums(pub Vec<Vec<u64>>);

impl Sums {
    /// What is already there is kept.
    pub fn make_room(&mut self, n_components: usize, n_cuts: usize) {
        if self.0.len() < n_components {
            self.0.resize(n_components, Vec::new());
        }
        for sums in
            self.0[..n_components].iter_mut().filter(|sums| sums.len() < n_cuts + TILE + LANES)
        {
            sums.resize(n_cuts + 2 * TILE, 0);
        }
    }

    pub fn at(&self, cut: usize, n_components: usize) -> impl Iterator<Item = u64> {
        self.0[..n_components].iter().map(move |sums| sums[cut])
    }

    pub fn set(&mut self, cut: usize, values: impl IntoIterator<Item = u64>) {
        self.0.iter_mut().zip(values).for_each(|(sums, value)| sums[cut] = value);
    }

    /// Turns the amounts at cuts `0..n_cuts` into running sums.
    pub fn accumulate(&mut self, n_components: usize, n_cuts: usize) {
        for sums in &mut self.0[..n_components] {
            let mut running = 0u64;
            for sum in &mut sums[..n_cuts] {
                running = running.wrapping_add(*sum);
                *sum = running;
            }
        }
    }
}

/// Up to a tile of one node's cuts.
#[derive(Clone, Copy)]
pub struct Cuts<'a> {
    pub sums: &'a Sums,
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
        0..self.len.div_ceil(LANES).min(TILE / LANES) * LANES
    }

    /// The cut after each of these.
    #[inline(always)]
    pub fn next(self) -> Self {
        Self { first: self.first + 1, ..self }
    }

    /// One component's fixed-point sums on the left.
    #[inline(always)]
    pub fn left(self, index: usize) -> &'a [u64; TILE] {
        self.sums.0[index][self.first..].first_chunk().expect("sums end in a spare tile")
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
