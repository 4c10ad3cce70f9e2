//! The pinball loss, which predicts a quantile. Splits take its hessian as 1.

use super::formula::{Errors, Formula, Terms};
use crate::options::check_fraction;
use crate::util::{Result, lower_quantile};

pub struct Quantile(pub f64);

impl Formula for Quantile {
    #[inline(always)]
    fn terms(&self, target: f64, score: f64, _: f64) -> Terms {
        let slope = if target > score { self.0 } else { self.0 - 1.0 };
        let residual = if target == score { 0.0 } else { slope };
        Terms { loss: (target - score) * residual, residual, hessian: 1.0 }
    }

    fn check(&self) -> Result<()> {
        check_fraction("quantile", self.0)
    }

    fn leaf_value(&self, errors: Errors) -> Option<f64> {
        Some(lower_quantile(&mut errors(), self.0) + 0.0)
    }
}
