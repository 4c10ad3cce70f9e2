//! AdaBoost's loss. Scores are log-odds, so the textbook's F is half of one.

use super::formula::{Formula, Terms};
use crate::data::Task;

pub struct Exponential;

impl Formula for Exponential {
    #[inline(always)]
    fn terms(&self, class: f64, _: f64, loss: f64) -> Terms {
        Terms { loss, residual: (class - 0.5) * loss, hessian: loss / 4.0 }
    }

    #[inline(always)]
    fn exponent(&self, class: f64, score: f64) -> Option<f64> {
        Some(((0.5 - class) * score).clamp(-100.0, 100.0))
    }

    fn tasks(&self) -> &'static [Task] {
        &[Task::Binary]
    }

    fn largest_step(&self) -> f64 {
        2.0
    }
}
