//! What a built-in loss must define, and the driver that applies it to many rows.

use std::iter::zip;
use std::ops::Range;

use crate::data::{Dataset, Task};
use crate::util::{
    BLOCK, LANES, Result, blocks, exp_all, inlined, ln, prefetch_for_writing, sum, vectorized,
};

/// One row's loss and its derivatives by the score, before the row's weight.
pub struct Terms {
    pub loss: f64,
    /// The negative gradient.
    pub residual: f64,
    pub hessian: f64,
}

/// Lists a leaf's rows as (target − score, weight).
pub type Errors<'a> = &'a dyn Fn() -> Vec<(f64, f64)>;

pub trait Formula: Send + Sync {
    /// With two classes the target is 0 or 1. `exponential` is e to the [`Self::exponent`], if there is one.
    /// Mark it `#[inline(always)]`, so that it vectorises.
    fn terms(&self, target: f64, score: f64, exponential: f64) -> Terms;

    /// For a loss that needs an exponential, which is faster in a pass of its own.
    #[inline(always)]
    fn exponent(&self, _target: f64, _score: f64) -> Option<f64> {
        None
    }

    /// Whether the loss ends in + ln(1 + exponential), with that at most 1, as the log loss does.
    /// [`Self::terms`] leaves that out, so that rows of equal weight can share one logarithm.
    fn ends_in_log(&self) -> bool {
        false
    }

    fn tasks(&self) -> &'static [Task] {
        &[Task::Regression]
    }

    /// Checks the loss's own parameters.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Checks that the loss is defined on these rows. Messages add `suffix` to their names.
    fn check_rows(&self, _data: &Dataset, _suffix: &str) -> Result<()> {
        Ok(())
    }

    /// The best constant scores. Only regression on the identity link subtracts the offset here.
    fn first_scores(&self, data: &Dataset) -> Result<Vec<f64>> {
        Ok(match data.task() {
            Task::Binary | Task::Multiclass => data.prior(),
            Task::Regression => {
                let error = |row| data.value_less_offset(row);
                vec![
                    self.leaf_value(&|| data.weighted(error))
                        .unwrap_or_else(|| data.weighted_mean(error)),
                ]
            }
        })
    }

    /// The mean loss of a perfect fit. It is subtracted from reported losses, so that they can reach 0.
    fn least_loss(&self, _data: &Dataset) -> f64 {
        0.0
    }

    /// The hessian that an L2 penalty of 1 stands for.
    fn unit_of_penalty(&self, _data: &Dataset) -> f64 {
        1.0
    }

    /// The constant that best fits the errors, where a Newton step would not.
    fn leaf_value(&self, _errors: Errors) -> Option<f64> {
        None
    }

    /// The most that |residual| / hessian can be. A tight limit speeds up the search.
    fn largest_step(&self) -> f64 {
        f64::INFINITY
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
        out: &mut [[f64; 2]],
    ) -> f64 {
        let weights = (!data.has_unit_weights).then(|| &data.weights[rows.clone()]);
        if data.task() == Task::Regression {
            return apply(self, &data.values[rows], scores, weights, out);
        }
        apply(self, &data.classes[rows], scores, weights, out)
    }

    fn mean_loss(&mut self, data: &Dataset, scores: &[f64]) -> f64 {
        self.adapt(data, &|row| scores[row]);
        let mut pairs = vec![[0.0; 2]; BLOCK];
        let of_block =
            |rows: Range<usize>| self.apply(data, rows.clone(), &scores[rows], &mut pairs);
        blocks(data.n_rows()).map(of_block).sum::<f64>() / data.total()
    }
}

fn apply<T: Copy + Into<f64>>(
    objective: &(impl Formula + ?Sized),
    targets: &[T],
    scores: &[f64],
    weights: Option<&[f64]>,
    pairs: &mut [[f64; 2]],
) -> f64 {
    const TILE: usize = 256;
    let (mut losses, mut exponentials, mut total) = ([0.0; TILE], [0.0; TILE], 0.0);
    for first in (0..scores.len()).step_by(TILE) {
        let rows = first..scores.len().min(first + TILE);
        // Other threads have read the last round's pairs, and must give up their copies.
        prefetch_for_writing(
            &pairs[if first == 0 { 0 } else { rows.end }..scores.len().min(rows.end + TILE)],
        );
        let inputs = || zip(&targets[rows.clone()], &scores[rows.clone()]);
        let (weights, pairs) = (weights.map(|all| &all[rows.clone()]), &mut pairs[rows.clone()]);
        let (losses, exponentials) = (&mut losses[..rows.len()], &mut exponentials[..rows.len()]);
        total += vectorized!(|simd| {
            if objective.exponent(0.0, 0.0).is_some() {
                for (exponential, (&target, &score)) in zip(&mut *exponentials, inputs()) {
                    *exponential = objective.exponent(target.into(), score).unwrap_or(0.0);
                }
                exp_all(simd, exponentials);
            }
            let (outputs, inputs) = (zip(&mut *losses, pairs), inputs().zip(&*exponentials));
            let terms =
                inputs.map(inlined!(|((&target, &score), &exponential): ((&T, _), _)| objective
                    .terms(target.into(), score, exponential)));
            match weights {
                Some(weights) => {
                    for (((loss, pair), terms), weight) in outputs.zip(terms).zip(weights) {
                        (*loss, *pair) = (
                            weight * terms.loss,
                            [weight * terms.residual, weight * terms.hessian],
                        );
                    }
                }
                None => {
                    for ((loss, pair), terms) in outputs.zip(terms) {
                        (*loss, *pair) = (terms.loss, [terms.residual, terms.hessian]);
                    }
                }
            }
            sum(losses)
                + if objective.ends_in_log() { weighted_logs(exponentials, weights) } else { 0.0 }
        });
    }
    total
}

/// Σ weight · ln(1 + exponential), over a tile that is too short for the product to overflow.
#[inline(always)]
fn weighted_logs(exponentials: &mut [f64], weights: Option<&[f64]>) -> f64 {
    let weights = weights.unwrap_or(&[1.0]);
    if weights.iter().fold(true, |all, &weight| all & (weight == weights[0])) {
        let ((lines, rest), mut products) = (exponentials.as_chunks::<LANES>(), [1.0; LANES]);
        for line in lines {
            (0..LANES).for_each(|lane| products[lane] *= 1.0 + line[lane]);
        }
        return weights[0]
            * ln(products
                .into_iter()
                .chain(rest.iter().map(|exponential| 1.0 + exponential))
                .product());
    }
    for (exponential, weight) in zip(&mut *exponentials, weights) {
        *exponential = weight * ln(1.0 + *exponential);
    }
    sum(exponentials)
}
