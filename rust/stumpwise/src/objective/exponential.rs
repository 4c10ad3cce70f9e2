//! AdaBoost's loss. Scores are log-odds, so the textbook's F is half of one.

use super::terms::{Objective, Terms};
use crate::data::Task;
use crate::util::exp;

pub struct Exponential;

impl Objective for Exponential {
    #[inline(always)]
    fn terms(&self, class: f64, score: f64) -> Terms {
        let sign = class - 0.5;
        let loss = exp((-sign * score).clamp(-100.0, 100.0));
        Terms { loss, residual: sign * loss, hessian: loss / 4.0 }
    }

    fn tasks(&self) -> &'static [Task] {
        &[Task::Binary]
    }

    fn step_limits(&self) -> [f64; 2] {
        [2.0; 2]
    }
}
