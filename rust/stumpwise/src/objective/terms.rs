//! What a loss must define, and the driver that applies it to many rows.

use std::ops::Range;

use crate::data::{Dataset, Task};
use crate::util::{BLOCK, LANES, Result, blocks, ln, sum, vectorized};

/// One row's loss and its derivatives by the score, before the row's weight.
pub struct Terms {
    pub loss: f64,
    /// The negative gradient.
    pub residual: f64,
    pub hessian: f64,
}

/// Lists a leaf's rows as (target − score, weight).
pub type Errors<'a> = &'a dyn Fn() -> Vec<(f64, f64)>;

pub trait Objective: Send + Sync {
    /// With two classes the target is 0 or 1. Mark it `#[inline(always)]`, so that it vectorises.
    fn terms(&self, target: f64, score: f64) -> Terms;

    /// For a loss that ends in + ln(x), as the log loss does: that x, from 1 to 2. [`Self::terms`]
    /// leaves it out, so that rows of equal weight can share one logarithm, of their product.
    #[inline(always)]
    fn log_factor(&self, _score: f64) -> Option<f64> {
        None
    }

    fn tasks(&self) -> &'static [Task] {
        &[Task::Regression]
    }

    /// Checks the loss's own parameters.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The best constant scores.
    fn first_scores(&self, data: &Dataset) -> Vec<f64> {
        match data.task() {
            Task::Binary | Task::Multiclass => data.prior(),
            Task::Regression => {
                let targets = || data.weighted(|row| data.values[row]);
                vec![self.leaf_value(&targets).unwrap_or_else(|| data.mean())]
            }
        }
    }

    /// The constant that best fits the errors, where a Newton step would not.
    fn leaf_value(&self, _errors: Errors) -> Option<f64> {
        None
    }

    /// The least and the most that |residual| / hessian can be. Tight limits speed up the search.
    fn step_limits(&self) -> [f64; 2] {
        [0.0, f64::INFINITY]
    }

    /// Whether a classifier's scores are probabilities through the link, with no fitted scale.
    fn is_calibrated(&self) -> bool {
        false
    }

    /// Whether the loss changes with the scores of all rows, through [`Self::adapt`].
    fn is_adaptive(&self) -> bool {
        false
    }

    fn adapt(&mut self, _data: &Dataset, _score: &dyn Fn(usize) -> f64) {}

    /// Writes some rows' weighted residuals and hessians, and returns their weighted loss.
    fn apply(
        &self,
        data: &Dataset,
        rows: Range<usize>,
        scores: &[f64],
        out: [&mut [f64]; 2],
    ) -> f64 {
        let weights = &data.weights[rows.clone()];
        if data.task() == Task::Regression {
            return apply(self, &data.values[rows], scores, weights, out);
        }
        apply(self, &data.classes[rows], scores, weights, out)
    }

    fn mean_loss(&mut self, data: &Dataset, scores: &[f64]) -> f64 {
        self.adapt(data, &|row| scores[row]);
        let (mut residuals, mut hessians) = (vec![0.0; BLOCK], vec![0.0; BLOCK]);
        let of_block = |rows: Range<usize>| {
            self.apply(data, rows.clone(), &scores[rows], [&mut residuals, &mut hessians])
        };
        blocks(data.n_rows()).map(of_block).sum::<f64>() / data.total()
    }
}

fn apply(
    objective: &(impl Objective + ?Sized),
    targets: &[impl Copy + Into<f64>],
    scores: &[f64],
    weights: &[f64],
    [residuals, hessians]: [&mut [f64]; 2],
) -> f64 {
    const TILE: usize = 512;
    let (mut losses, mut factors, mut total) = ([0.0; TILE], [1.0; TILE], 0.0);
    let has_factors = objective.log_factor(0.0).is_some();
    for first in (0..scores.len()).step_by(TILE) {
        let rows = first..scores.len().min(first + TILE);
        let inputs = targets[first..].iter().zip(&scores[first..]).zip(&weights[first..]);
        let outputs = residuals[first..].iter_mut().zip(&mut hessians[first..]);
        let (losses, factors) = (&mut losses[..rows.len()], &mut factors[..rows.len()]);
        total += vectorized!(move || {
            for (((loss, factor), (residual, hessian)), ((&target, &score), weight)) in
                losses.iter_mut().zip(&mut *factors).zip(outputs).zip(inputs)
            {
                let terms = objective.terms(target.into(), score);
                (*loss, *residual, *hessian) =
                    (weight * terms.loss, weight * terms.residual, weight * terms.hessian);
                *factor = objective.log_factor(score).unwrap_or(*factor);
            }
            sum(losses) + if has_factors { weighted_logs(factors, &weights[rows]) } else { 0.0 }
        });
    }
    total
}

/// Σ weight · ln(factor), over a tile that is too short for the product to overflow.
#[inline(always)]
fn weighted_logs(factors: &mut [f64], weights: &[f64]) -> f64 {
    if weights.iter().fold(true, |all, &weight| all & (weight == weights[0])) {
        let ((lines, rest), mut products) = (factors.as_chunks::<LANES>(), [1.0; LANES]);
        for line in lines {
            (0..LANES).for_each(|lane| products[lane] *= line[lane]);
        }
        return weights[0] * ln(products.iter().chain(rest).product());
    }
    for (factor, weight) in factors.iter_mut().zip(weights) {
        *factor = weight * ln(*factor);
    }
    sum(factors)
}
