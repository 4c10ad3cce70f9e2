//! Fixed point: the integers in which the search adds up weights and gradients.

use fearless_simd::{f64x2, f64x4, prelude::*, u64x2};
use smallvec::SmallVec;

use crate::util::{ROUNDER, SIGNED_ROUNDER, larger, power_of_two_above, smaller};

/// A total's size in fixed point, which leaves it room to grow 64-fold.
pub const FULL_SCALE: f64 = (1u64 << 57) as f64;

/// No value in fixed point is larger.
const LARGEST: f64 = i64::MAX as f64 * 0.99;

/// A value for each component. Gradients and a few classes need no allocation.
pub type PerComponent<T> = SmallVec<T, 4>;

/// How each component's stored values become integers.
pub struct FixedPoint {
    /// The integer steps in a stored value of 1.
    pub to_units: PerComponent<f64>,
    /// The true value of one integer step.
    pub unit: PerComponent<f64>,
}

/// The fixed-point scale that brings `total` to about [`FULL_SCALE`].
pub fn scale_for(total: f64) -> f64 {
    FULL_SCALE / power_of_two_above(total)
}

/// Converts to fixed point. A positive value never rounds to zero, so a zero sum means "no rows".
#[inline(always)]
pub fn to_fixed(value: f64, to_units: f64) -> u64 {
    let least = if value > 0.0 { 1.0 } else { 0.0 };
    let steps = smaller(larger(value * to_units, least), LARGEST);
    if steps < ROUNDER { (steps + ROUNDER).to_bits() - ROUNDER.to_bits() } else { steps as u64 }
}

/// A vector of `f64`, of any length.
pub trait Doubles<S: Simd>:
    SimdFloat<S, Element = f64, Mask: SimdMask<S, Ints: Bytes<Bytes = Self::ByteVector>>>
{
}
impl<S: Simd> Doubles<S> for f64x2<S> {}
impl<S: Simd> Doubles<S> for f64x4<S> {}

/// [`to_fixed`] of a vector.
#[inline(always)]
pub fn to_fixed_lanes<S: Simd, V: Doubles<S>>(values: V, to_units: V) -> V::Bits {
    let least = values.simd_gt(0.0).to_vector().bitcast::<V::Bits>() & 1f64.to_bits();
    let steps = (values * to_units).max(V::from_bits(least));
    if steps.simd_lt(ROUNDER).all_true() {
        (steps + ROUNDER).to_bits() - ROUNDER.to_bits()
    } else {
        std::hint::cold_path();
        let lane = |lane: usize| to_fixed(steps[lane], 1.0);
        V::Bits::from_fn(values.token(), lane)
    }
}

/// The least size above zero, and the most, of some rows' residuals and of their hessians.
#[derive(Clone, Copy, Default)]
pub struct Extremes {
    pub least: [f64; 2],
    pub most: [f64; 2],
}

impl Extremes {
    pub fn have_equal_hessians(self) -> bool {
        self.most[1] <= self.least[1]
    }

    /// Whether at these scales [`round_plain`] does all that [`to_fixed`] does.
    pub fn are_plain(self, to_units: [f64; 2]) -> bool {
        (0..2).all(|at| {
            self.least[at] * to_units[at] >= 1.0 && self.most[at] * to_units[at] < ROUNDER / 2.0
        })
    }
}

/// Rounds floats of either sign whose sizes are below 2^51.
#[inline(always)]
pub fn round_plain<S: Simd, V: Doubles<S>>(steps: V) -> V::Bits {
    (steps + SIGNED_ROUNDER).to_bits() - SIGNED_ROUNDER.to_bits()
}

/// Turns residuals of one sign into their sizes in fixed point, and likewise their hessians.
#[derive(Clone, Copy)]
pub struct PairScale {
    /// Their signs are such that the products are positive, unless the rows are to be taken away.
    factors: [f64; 2],
    is_plain: bool,
}

impl PairScale {
    pub fn new(
        to_units: [f64; 2],
        extremes: Extremes,
        is_negative: bool,
        is_negated: bool,
    ) -> Self {
        let signed = |factor: f64, is_flipped: bool| if is_flipped { -factor } else { factor };
        let factors =
            [signed(to_units[0], is_negative != is_negated), signed(to_units[1], is_negated)];
        Self { factors, is_plain: extremes.are_plain(to_units) }
    }

    #[inline(always)]
    pub fn is_negated(self) -> bool {
        self.factors[1] < 0.0
    }

    #[inline(always)]
    pub fn apply<S: Simd>(self, simd: S, pair: &[f64; 2]) -> u64x2<S> {
        let (pair, factors) =
            (f64x2::load_array_ref(simd, pair), f64x2::load_array(simd, self.factors));
        if self.is_plain {
            return round_plain(pair * factors);
        }
        let flips = u64x2::splat(simd, u64::from(self.is_negated()).wrapping_neg());
        (to_fixed_lanes(pair.abs(), factors.abs()) ^ flips) - flips
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::vectorized;

    proptest! {
        #![proptest_config(crate::testing::seeded(5000))]
        #[test]
        fn lanes_round_as_single_values_do(steps in prop::array::uniform4(prop_oneof![0..3u64, 0..1u64 << 20]), exponent in -24..50) {
            let (values, to_units) = (steps.map(|steps| steps as f64), 2f64.powi(exponent));
            let lanes = vectorized!(|simd| {
                to_fixed_lanes(f64x4::load_array(simd, values), f64x4::splat(simd, to_units)).to_array()
            });
            prop_assert_eq!(lanes, values.map(|value| to_fixed(value, to_units)));
        }
    }
}
