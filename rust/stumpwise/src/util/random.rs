//! Portable random draws. Each stream depends only on the seed, its purpose and its round.

use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// What a stream is for. Saved models resume from these numbers, so they never change.
#[derive(Clone, Copy)]
pub enum Purpose {
    Rows = 0,
    Features = 1,
    Learner = 2,
    Validation = 3,
    Bins = 4,
}

pub struct Random(Pcg64Mcg);

impl Random {
    pub fn new(seed: u64, purpose: Purpose, round: usize) -> Self {
        let base = Pcg64Mcg::seed_from_u64(seed).next_u64();
        Self(Pcg64Mcg::seed_from_u64(base ^ ((round as u64) << 3 | purpose as u64)))
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number in `0..bound`.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.bits()) * bound as u128) >> 64) as usize
    }

    /// A number strictly between 0 and 1.
    #[inline]
    pub fn fraction(&mut self) -> f64 {
        ((self.bits() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    /// Marks `wanted` of `available` places, every choice being equally likely.
    pub fn choose(&mut self, wanted: usize, available: usize) -> Vec<bool> {
        let invert = 2 * wanted > available;
        let mut marks = vec![invert; available];
        let flips = if invert { available.saturating_sub(wanted) } else { wanted };
        // Floyd's sampling: one draw for each flip.
        for last in available - flips..available {
            let place = self.below(last + 1);
            let place = if marks[place] == invert { place } else { last };
            marks[place] = !invert;
        }
        marks
    }
}
