//! The Tweedie deviances, on a log link: Poisson's at a power of 1, and the gamma's at 2.
//!
//! With a = y·μ^(1−p) and b = μ^(2−p), a row's residual is a − b, and a leaf's best value is ln(Σa / Σb).
//! Newton's step can overshoot that without limit. With (a + b) / 2 for the hessian, the step
//! is 2(Σa − Σb) / (Σa + Σb), which agrees with the logarithm to second order and never passes it.
//! Poisson's steps are about 4/7 as long, because full ones overfit rare counts.

use super::formula::{Formula, Terms};
use crate::data::Dataset;
use crate::options::within;
use crate::util::{Result, ensure, exp, larger, ln, smaller};

/// Any target times e to this power is finite.
const LARGEST_SCORE: f64 = 400.0;

/// The field is the power. `P` is 1 for Poisson and 2 for gamma, which each save an exponential, and
/// otherwise 0.
pub struct Tweedie<const P: u8>(pub f64);

#[inline(always)]
fn bounded(score: f64) -> f64 {
    smaller(larger(score, -LARGEST_SCORE), LARGEST_SCORE)
}

impl<const P: u8> Formula for Tweedie<P> {
    #[inline(always)]
    fn terms(&self, target: f64, score: f64, exponential: f64) -> Terms {
        let (p, score) = (self.0, bounded(score));
        let (a, b) = match P {
            1 => (target, exponential),
            2 => (target * exponential, 1.0),
            _ => (target * exp((1.0 - p) * score), exponential),
        };
        let half_loss = match P {
            1 => b - a * score,
            2 => a + score,
            _ => a * (1.0 / (p - 1.0)) + b * (1.0 / (2.0 - p)),
        };
        let hessian = if P == 1 { 0.25 * a + 1.5 * b } else { 0.5 * (a + b) };
        Terms { loss: 2.0 * half_loss, residual: a - b, hessian }
    }

    #[inline(always)]
    fn exponent(&self, _: f64, score: f64) -> Option<f64> {
        Some(bounded(score) * if P == 2 { -1.0 } else { 2.0 - self.0 })
    }

    fn least_loss(&self, data: &Dataset) -> f64 {
        data.weighted_mean(|row| {
            let (target, score) = (data.values[row], ln(data.values[row]));
            let exponential = self.exponent(target, score).map_or(0.0, exp);
            if target > 0.0 { self.terms(target, score, exponential).loss } else { 0.0 }
        })
    }

    fn check(&self) -> Result<()> {
        within("power", self.0, (1.0..=2.0).contains(&self.0), "from 1 to 2")
    }

    fn check_rows(&self, data: &Dataset, suffix: &str) -> Result<()> {
        let (range, remedy) = match P {
            2 => ("above 0", "drop such rows, or use the Tweedie loss if they are zeros"),
            _ => ("at least 0", "drop such rows, or use squared error"),
        };
        let bad = data.values.iter().position(|&value| value < 0.0 || (P == 2 && value == 0.0));
        let (row, value) = bad.map_or((0, 0.0), |row| (row, data.values[row]));
        ensure!(
            bad.is_none(),
            "y{suffix} must be {range} for this loss, but is {value} in row {row}; {remedy}"
        );
        ensure!(
            data.offset.iter().all(|offset| offset.abs() <= LARGEST_SCORE / 2.0),
            "offset{suffix} is beyond ±200, but is added to the log of the prediction; pass the log of an exposure"
        );
        Ok(())
    }

    fn first_scores(&self, data: &Dataset) -> Result<Vec<f64>> {
        let mean = data.weighted_mean(|row| data.values[row]);
        ensure!(
            mean > 0.0,
            "y is 0 in every training row, which has no logarithm; this loss needs some y above 0"
        );
        Ok(vec![ln(mean)])
    }

    /// The hessian for each row whose target is positive. The model then does not depend on the unit of y.
    fn unit_of_penalty(&self, data: &Dataset) -> f64 {
        let positive_share = data.weighted_mean(|row| f64::from(data.values[row] > 0.0));
        exp((2.0 - self.0) * ln(data.weighted_mean(|row| data.values[row]))) / positive_share
    }

    fn largest_step(&self) -> f64 {
        if P == 1 { 4.0 } else { 2.0 }
    }
}
