//! Fixed point: the integers in which the search adds up weights and gradients.

use fearless_simd::{f64x4, prelude::*, u64x4};
use smallvec::SmallVec;

use crate::util::{larger, power_of_two_above, smaller, to_integer};

/// A total's size in fixed point, which leaves it room to grow 64-fold.
pub const FULL_SCALE: f64 = (1u64 << 57) as f64;

/// No value in fixed point is larger.
const LARGEST: f64 = i64::MAX as f64 * 0.99;

/// A value for each component. Gradients and a few classes need no allocation.
pub type PerComponent<T> = SmallVec<[T; 4]>;

/// How each component's stored values become integers.
pub struct FixedPoint {
    pub to_units: Vec<f64>,
    /// The true value of one integer step.
    pub unit: Vec<f64>,
}

/// The fixed-point scale that brings `total` to about [`FULL_SCALE`].
pub fn scale_for(total: f64) -> f64 {
    FULL_SCALE / power_of_two_above(total)
}

/// Converts to fixed point. A positive value never rounds to zero, so a zero sum means "no rows".
#[inline(always)]
pub fn to_fixed(value: f64, to_units: f64) -> u64 {
    let least = if value > 0.0 { 1.0 } else { 0.0 };
    to_integer(smaller(larger(value * to_units, least), LARGEST).round_ties_even())
}

/// [`to_fixed`] of four values at once.
#[inline(always)]
pub fn to_fixed_lanes<S: Simd>(values: f64x4<S>, to_units: f64x4<S>) -> u64x4<S> {
    /// Adding this to a smaller float rounds it to an integer, which is then its mantissa.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    let least = values.simd_gt(0.0).to_vector() & 1f64.to_bits() as i64;
    let steps = (values * to_units).max(least.bitcast::<f64x4<S>>());
    if steps.simd_lt(ROUNDER).all_true() {
        (steps + ROUNDER).to_bits() - ROUNDER.to_bits()
    } else {
        steps.min(LARGEST).round_ties_even().to_int()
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
