//! One number for each fold. They fill a vector register, so all folds are fitted for the price of one.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

use crate::util::{larger, smaller};

pub const FOLDS: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(32))]
pub struct Lanes(pub [f32; FOLDS]);

impl From<f32> for Lanes {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Self([value; FOLDS])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $sign:tt),*) => {$(
        impl<T: Into<Lanes>> $name<T> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self.zip(other.into(), |a, b| a $sign b)
            }
        }
    )*};
}
operators!(Add add +, Sub sub -, Mul mul *, Div div /);

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Lanes {
    pub const ZERO: Self = Self([0.0; FOLDS]);

    #[inline(always)]
    pub fn zip(mut self, other: Self, join: impl Fn(f32, f32) -> f32) -> Self {
        for fold in 0..FOLDS {
            self.0[fold] = join(self.0[fold], other.0[fold]);
        }
        self
    }

    #[inline(always)]
    pub fn max(self, other: impl Into<Self>) -> Self {
        self.zip(other.into(), larger)
    }

    #[inline(always)]
    pub fn within(self, low: f32, high: f32) -> Self {
        self.max(low).zip(high.into(), smaller)
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.zip(self, |value, _| value.sqrt())
    }

    #[inline(always)]
    pub fn reciprocal(self) -> Self {
        Self::from(1.0) / self
    }

    /// e to the power of values from -1 to 1, by a Padé approximant that is exact to single precision.
    #[inline(always)]
    pub fn exp_of_step(self) -> Self {
        let square = self * self;
        let (even, odd) = ((square + 180.0) * square + 1680.0, (square * 20.0 + 840.0) * self);
        (even + odd) / (even - odd)
    }

    pub fn mean(self) -> f64 {
        self.0.iter().map(|&value| f64::from(value)).sum::<f64>() / FOLDS as f64
    }
}

/// Some rows' weighted residuals and hessians.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct Sums {
    pub residual: Lanes,
    pub hessian: Lanes,
}

impl Add for Sums {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { residual: self.residual + other.residual, hessian: self.hessian + other.hessian }
    }
}

impl Sub for Sums {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { residual: self.residual - other.residual, hessian: self.hessian - other.hessian }
    }
}

impl<T: Into<Lanes> + Copy> Mul<T> for Sums {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: T) -> Self {
        Self { residual: self.residual * factor, hessian: self.hessian * factor }
    }
}

impl Sums {
    /// The Newton step under a `ridge`.
    #[inline(always)]
    pub fn step(self, ridge: impl Into<Lanes>) -> Lanes {
        self.residual / (self.hessian.max(0.0) + ridge)
    }
}
