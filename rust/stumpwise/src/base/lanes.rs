//! Fixed-width vectors. Code is written once over the lane count `N`; 1 gives the scalar form.

use std::ops::{Add, Div, Mul, Sub};

/// Features that share a histogram, and the fixed width of every vector sum.
pub const LANES: usize = 8;

/// Runs `kernel` compiled for the best instructions of this CPU. Mark it `#[inline(always)]`.
///
/// Rust never fuses or reorders float operations, so every version gives the same bits.
#[multiversion::multiversion(targets(
    "x86_64+avx2+bmi1+bmi2+popcnt+avx512f+avx512bw+avx512dq+avx512vl+avx512vbmi2+avx512vpopcntdq",
    "x86_64+avx2+bmi1+bmi2+popcnt",
))]
pub fn vectorized<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

/// One value per lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lanes<T, const N: usize>(pub [T; N]);

/// Floats.
pub type Reals<const N: usize> = Lanes<f64, N>;
/// Exact fixed-point sums.
pub type Counts<const N: usize> = Lanes<u64, N>;

impl<T: Copy + Default, const N: usize> Lanes<T, N> {
    #[inline(always)]
    pub fn splat(value: T) -> Self {
        Self([value; N])
    }

    /// `array::from_fn`, but certain to be inlined into a [`vectorized`] kernel.
    #[inline(always)]
    pub fn each(value: impl Fn(usize) -> T) -> Self {
        let mut lanes = [T::default(); N];
        let mut lane = 0;
        while lane < N {
            lanes[lane] = value(lane);
            lane += 1;
        }
        Self(lanes)
    }

    /// `self` in the lanes where `keep` holds, and `other` in the rest.
    #[inline(always)]
    pub fn where_else(self, keep: impl Fn(usize) -> bool, other: T) -> Self {
        Self::each(|i| if keep(i) { self.0[i] } else { other })
    }
}

impl<const N: usize> Reals<N> {
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self::each(|i| if self.0[i] > other.0[i] { self.0[i] } else { other.0[i] })
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self::each(|i| if self.0[i] < other.0[i] { self.0[i] } else { other.0[i] })
    }

    /// `self`, kept away from zero so that it can divide.
    #[inline(always)]
    pub fn nonzero(self) -> Self {
        self.max(Self::splat(1e-290))
    }

    #[inline(always)]
    pub fn ln(self) -> Self {
        Self::each(
            #[inline(always)]
            |i| super::math::ln(self.0[i]),
        )
    }

    #[inline(always)]
    pub fn any_at_least(self, floor: f64) -> bool {
        self.0.iter().fold(false, |any, &value| any | (value >= floor))
    }
}

macro_rules! operator {
    ($element:ty, $trait:ident, $name:ident, $scalar:ident) => {
        impl<const N: usize> $trait for Lanes<$element, N> {
            type Output = Self;
            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                Self::each(|i| self.0[i].$scalar(other.0[i]))
            }
        }
    };
}
operator!(f64, Add, add, add);
operator!(f64, Sub, sub, sub);
operator!(f64, Mul, mul, mul);
operator!(f64, Div, div, div);
operator!(u64, Add, add, wrapping_add);
operator!(u64, Sub, sub, wrapping_sub);

/// Sums `values` in a fixed order that vector instructions can follow.
#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    sum_of(values, |value| value)
}

#[inline(always)]
pub fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut totals = Reals::<LANES>::splat(0.0);
    for chunk in chunks {
        totals = totals + Reals::each(|lane| term(chunk[lane]));
    }
    totals.0.into_iter().chain(rest.iter().map(|&value| term(value))).sum()
}
