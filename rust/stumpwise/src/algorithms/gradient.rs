//! Gradient boosting with Newton leaves (Friedman 2001).
//!
//! LogitBoost (Friedman, Hastie and Tibshirani 2000) is the same on the log loss, but starts from
//! zero and has no penalty.

use std::sync::Arc;

use super::loss::Objective;
use super::{Algorithm, Outcome};
use crate::data::dataset::Dataset;
use crate::model::ensemble::{Round, StopReason};
use crate::model::tree::{Leaf, Vote};
use crate::options::{Loss, Method, Options};
use crate::split::gradients::Gradients;
use crate::split::search::Target;
use crate::tree::fit::{Fit, LeafRows};
use crate::util::parallel::{self, BLOCK};
use crate::util::simd::{sum, vectorized};

pub struct GradientBoosting {
    data: Arc<Dataset>,
    objective: Objective,
    learning_rate: f64,
    intercept: Vec<f64>,
    /// For each block of rows, its scores class by class.
    scores: Vec<Vec<f64>>,
    /// Their probabilities, with more than two classes.
    shares: Vec<Vec<f64>>,
    gradients: Gradients,
}

impl GradientBoosting {
    pub fn new(options: &Options, data: &Arc<Dataset>, intercept: Option<Vec<f64>>) -> Self {
        let objective = Objective::new(options.method, data);
        let intercept = intercept.unwrap_or_else(|| match options.method {
            Method::LogitBoost => vec![0.0; data.n_scores()],
            _ => best_constant(&objective, data),
        });
        let start = |rows: std::ops::Range<usize>| {
            intercept.iter().flat_map(|&score| std::iter::repeat_n(score, rows.len())).collect()
        };
        let scores: Vec<Vec<f64>> = parallel::blocks(data.n_rows()).map(start).collect();
        let shares = if intercept.len() > 1 { scores.clone() } else { Vec::new() };
        // The penalty is in rows, so weights that are shares of 1 must not be swamped by it.
        let mut gradients =
            Gradients::new(data.n_rows(), options.l2_regularization * data.total() / data.size());
        gradients.limits = objective.ratios(data.n_classes);
        let mut boosting = Self {
            data: data.clone(),
            objective,
            learning_rate: options.learning_rate,
            intercept,
            scores,
            shares,
            gradients,
        };
        boosting.advance(0.0, &[]);
        boosting
    }

    /// Adds the trees' votes to the scores, brings the derivatives up to date, and returns the loss.
    fn advance(&mut self, weight: f64, fits: &[Fit]) -> f64 {
        let (data, n_rows) = (&*self.data, self.data.n_rows());
        let add_votes = |rows: &std::ops::Range<usize>, scores: &mut [f64]| {
            for (fit, scores) in fits.iter().zip(scores.chunks_mut(rows.len())) {
                for part in &fit.leaves {
                    part.rows.add_to(scores, rows.start, weight * part.leaf.vote.amount());
                }
            }
        };
        let work = 4 * n_rows * self.intercept.len();
        let losses = if self.intercept.len() > 1 {
            parallel::map(
                parallel::blocks(n_rows).zip(&mut self.scores).zip(&mut self.shares),
                work,
                |((rows, scores), shares)| {
                    add_votes(&rows, scores);
                    let losses = &mut [0.0; BLOCK][..rows.len()];
                    vectorized(
                        #[inline(always)]
                        || Objective::softmax(data, rows, scores, shares, losses),
                    );
                    sum(losses)
                },
            )
        } else {
            // The delta needs all the new scores first. Other losses take both steps while in cache.
            let has_delta = matches!(self.objective.loss, Loss::Huber(_));
            if has_delta {
                parallel::map(
                    parallel::blocks(n_rows).zip(&mut self.scores),
                    n_rows,
                    |(rows, scores)| add_votes(&rows, scores),
                );
                self.objective.set_delta(data, |row| self.scores[row / BLOCK][row % BLOCK]);
            }
            let objective = self.objective;
            self.gradients.fill_with(&mut self.scores, |scores, rows, residuals, hessians| {
                if !has_delta {
                    add_votes(&rows, scores);
                }
                objective.one_score(data, rows, scores, [residuals, hessians])
            })
        };
        losses.iter().sum::<f64>() / data.total()
    }
}

fn best_constant(objective: &Objective, data: &Dataset) -> Vec<f64> {
    if data.n_classes > 0 {
        return data.prior();
    }
    let values = || data.weighted(|row| data.values[row]);
    let mean = || {
        let values = values();
        values[0].0
            + values.iter().map(|(value, weight)| (value - values[0].0) * weight).sum::<f64>()
                / data.total()
    };
    vec![objective.line_search(values).unwrap_or_else(mean)]
}

impl Algorithm for GradientBoosting {
    fn intercept(&self) -> Vec<f64> {
        self.intercept.clone()
    }

    fn n_trees(&self) -> usize {
        self.intercept.len()
    }

    fn target(&mut self, class: usize) -> Target<'_> {
        if !self.shares.is_empty() {
            self.gradients.fill_with(&self.shares, |shares, rows, residuals, hessians| {
                let shares = &shares[class * rows.len()..][..rows.len()];
                vectorized(
                    #[inline(always)]
                    || {
                        self.objective.one_class(
                            &self.data,
                            rows,
                            class,
                            shares,
                            [residuals, hessians],
                        )
                    },
                );
            });
        }
        Target::Gradients(&self.gradients)
    }

    fn leaf(&self, _: usize, part: &LeafRows, fit: &Fit) -> Leaf {
        let errors = || {
            let mut errors = Vec::with_capacity(part.rows.len());
            part.rows.for_each(|row| {
                let weight = self.data.weights[row] * fit.count(row);
                errors.extend((weight > 0.0).then(|| {
                    (self.data.values[row] - self.scores[row / BLOCK][row % BLOCK], weight)
                }));
            });
            errors
        };
        let newton = || self.gradients.step(&part.stats).clamp(part.range[0], part.range[1]);
        Vote::Score(self.objective.line_search(errors).unwrap_or_else(newton)).into()
    }

    fn weigh(&mut self, fits: &[Fit]) -> Outcome {
        // Steps that overshoot grow without end, as squared error's do at rates above 2.
        let is_tame =
            |part: &LeafRows| (self.learning_rate * part.leaf.vote.amount()).abs() < 1e102;
        if fits.iter().flat_map(|fit| &fit.leaves).all(is_tame) {
            Outcome::Keep(Round::new(self.learning_rate, 0.0))
        } else {
            Outcome::Stop(StopReason::Underflow)
        }
    }

    fn reweight(&mut self, round: &mut Round, fits: &[Fit]) {
        round.loss = self.advance(round.weight, fits).min(f64::MAX);
        round.error = round.loss;
    }

    fn row_weights(&self) -> Vec<f64> {
        let data = &self.data;
        if self.shares.is_empty() {
            return self.gradients.residuals().iter().map(|residual| residual.abs()).collect();
        }
        let miss = |row: usize| {
            let shares = &self.shares[row / BLOCK];
            1.0 - shares[data.group(row) * (shares.len() / data.n_classes) + row % BLOCK]
        };
        (0..data.n_rows()).map(|row| data.weights[row] * miss(row)).collect()
    }
}
