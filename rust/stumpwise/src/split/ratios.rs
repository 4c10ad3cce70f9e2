//! Limits on a row's residual size over its hessian. The closer they are, the tighter the bounds.

use std::hint::select_unpredictable;

use super::stats::{FixedPoint, RowStats, Values};
use crate::data::RowSet;
use crate::util::{larger, smaller};

/// The least ratio, and the most.
pub type Limits = [f64; 2];

pub const ANY_RATIO: Limits = [0.0, f64::INFINITY];

/// What holds for every row of a node, before rounding.
#[derive(Clone, Copy)]
pub struct Ratios {
    /// For the rows with positive residuals, and for those with negative ones.
    pub by_sign: [Limits; 2],
    /// Rounding moves the ratio of the row with this hessian furthest.
    pub least_hessian: f64,
}

impl Ratios {
    pub const UNKNOWN: Self = Self { by_sign: [ANY_RATIO; 2], least_hessian: 0.0 };

    pub fn measure(stats: &RowStats, rows: &RowSet) -> Self {
        let Values::Gradients { residuals, hessians } = stats.values else { return Self::UNKNOWN };
        let (mut found, mut least_hessian) = ([[f64::INFINITY, 0.0]; 2], f64::INFINITY);
        rows.for_each(|row| {
            // A row of zero weight gives NaN, which `smaller` and `larger` pass over.
            let hessian = if hessians[row] > 0.0 { hessians[row] } else { f64::NAN };
            let (ratio, is_negative) = (residuals[row].abs() / hessian, residuals[row] < 0.0);
            let signed = select_unpredictable(is_negative, [f64::NAN, ratio], [ratio, f64::NAN]);
            for ([least, most], ratio) in found.iter_mut().zip(signed) {
                (*least, *most) = (smaller(ratio, *least), larger(ratio, *most));
            }
            least_hessian = smaller(hessian, least_hessian);
        });
        let by_sign = found.map(|limits| if limits[0].is_finite() { limits } else { ANY_RATIO });
        Self { by_sign, least_hessian }
    }

    /// Limits that hold for the rows' values in fixed point, each off by up to one unit.
    pub fn in_fixed_point(self, fixed: &FixedPoint) -> [Limits; 2] {
        /// Keeps a bound's corners further out than their own rounding could bring them in.
        const MARGIN: f64 = 1e-9;
        let slip = 1.0 / (self.least_hessian * fixed.to_units[1] - 1.0).max(1.0) + MARGIN;
        self.by_sign.map(|limits| {
            let [least, most] = limits.map(|ratio| ratio * fixed.to_units[0] / fixed.to_units[1]);
            [(least - (least + 1.0) * slip).max(0.0), most + (most + 1.0) * slip]
        })
    }
}
