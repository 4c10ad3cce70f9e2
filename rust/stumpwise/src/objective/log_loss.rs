//! The log loss of two classes. [`softmax`](super::softmax) extends it to more.

use super::formula::{Formula, Terms};
use crate::data::Task;
use crate::util::{larger, sigmoid_with_odds};

/// Keeps a row that is fitted to certainty from vanishing.
const LEAST_HESSIAN: f64 = 1e-16;
/// A lower limit on the hessian keeps |residual| / hessian, and so every Newton step, below this. Without it,
/// a few badly scored rows can throw a leaf arbitrarily far.
const LARGEST_STEP: f64 = 4.0;

pub struct LogLoss;

/// The residual and hessian of one class's score. `hit` is the probability of the row's true answer
/// to "is it this class?", and `miss` that of the other.
#[inline(always)]
pub fn derivatives(is_class: bool, hit: f64, miss: f64) -> [f64; 2] {
    let hessian = larger(miss * larger(hit, 1.0 / LARGEST_STEP), LEAST_HESSIAN);
    [if is_class { miss } else { -miss }, hessian]
}

impl Formula for LogLoss {
    #[inline(always)]
    fn terms(&self, class: f64, score: f64, odds: f64) -> Terms {
        let margin = if class == 1.0 { score } else { -score };
        let [miss, hit] = sigmoid_with_odds(margin, odds);
        let [residual, hessian] = derivatives(class == 1.0, hit, miss);
        Terms { loss: larger(-margin, 0.0), residual, hessian }
    }

    #[inline(always)]
    fn exponent(&self, _: f64, score: f64) -> Option<f64> {
        Some(-score.abs())
    }

    fn ends_in_log(&self) -> bool {
        true
    }

    fn tasks(&self) -> &'static [Task] {
        &[Task::Binary, Task::Multiclass]
    }

    fn largest_step(&self) -> f64 {
        LARGEST_STEP
    }

    fn is_calibrated(&self) -> bool {
        true
    }
}
