//! Gradient boosting with Newton leaves (Friedman 2001).

use std::ops::Range;
use std::sync::Arc;

use super::algorithm::{Algorithm, Outcome};
use super::spec::{Importance, Metric, Setting, Setup, Spec};
use crate::data::{Dataset, Task};
use crate::model::{Leaf, Round, StopReason, Vote};
use crate::objective::{self, Objective, softmax};
use crate::options::{Loss, Options};
use crate::split::{Gradients, TreeTarget};
use crate::tree::{Fit, LeafRows};
use crate::util::{BLOCK, parallel, vectorized};

pub fn spec(loss: Loss) -> Spec {
    let objective = objective::of(loss);
    let needs_scale = objective.tasks().contains(&Task::Binary) && !objective.is_calibrated();
    let rounds = Options { n_estimators: 100, learning_rate: 0.1, ..Options::default() };
    let start = move |setup: &Setup| GradientBoosting::new(setup, loss);
    Spec {
        tasks: objective.tasks(),
        defaults: Options { max_depth: Some(3), l2_regularization: 1.0, ..rounds },
        settings: &[Setting::LearningRate, Setting::L2Regularization],
        validity: objective.check(),
        has_tree_per_class: true,
        fits_gradients: true,
        metric: if needs_scale { Metric::ScaledLogLoss } else { Metric::Loss(loss) },
        importance: Importance::Gain,
        chance: None,
        ..Spec::new("gradient boosting with this loss", start)
    }
}

pub struct GradientBoosting {
    data: Arc<Dataset>,
    objective: Box<dyn Objective>,
    learning_rate: f64,
    intercept: Vec<f64>,
    /// For each block of rows, its scores class by class.
    scores: Vec<Vec<f64>>,
    /// Laid out likewise, and only for more than two classes.
    probabilities: Vec<Vec<f64>>,
    gradients: Gradients,
}

impl GradientBoosting {
    pub fn new(&Setup { options, data, intercept }: &Setup, loss: Loss) -> Self {
        let objective = objective::of(loss);
        let intercept = intercept.map_or_else(|| objective.first_scores(data), <[f64]>::to_vec);
        let start = |rows: Range<usize>| {
            intercept.iter().flat_map(|&score| std::iter::repeat_n(score, rows.len())).collect()
        };
        let scores: Vec<Vec<f64>> = parallel::blocks(data.n_rows()).map(start).collect();
        let (factor, probabilities) = match data.task() {
            Task::Multiclass => (softmax::multiclass_factor(data.n_classes), scores.clone()),
            Task::Regression | Task::Binary => (1.0, Vec::new()),
        };
        // The penalty counts rows, so it shrinks with weights that average below 1.
        let penalty = options.l2_regularization * data.total() / data.size();
        let mut gradients = Gradients::new(data.n_rows(), penalty);
        gradients.largest_step = objective.largest_step() / factor;
        let (data, learning_rate) = (data.clone(), options.learning_rate);
        let mut boosting =
            Self { data, objective, learning_rate, intercept, scores, probabilities, gradients };
        boosting.advance(0.0, &[]);
        boosting
    }

    /// Adds the trees' leaf values to the scores, updates the derivatives, and returns the loss.
    fn advance(&mut self, weight: f64, mut fits: &[Fit]) -> f64 {
        let (data, n_rows) = (&*self.data, self.data.n_rows());
        let add = |fits: &[Fit], rows: &Range<usize>, scores: &mut [f64]| {
            for (fit, scores) in fits.iter().zip(scores.chunks_mut(rows.len())) {
                fit.add_values(weight, scores, rows.start);
            }
        };
        let blocks = parallel::blocks(n_rows).zip(&mut self.scores);
        let losses = if data.task() == Task::Multiclass {
            let work = 4 * n_rows * data.n_classes;
            parallel::map(blocks.zip(&mut self.probabilities), work, |((rows, scores), out)| {
                add(fits, &rows, scores);
                vectorized!(|| softmax::probabilities(data, rows, scores, out))
            })
        } else {
            // An adaptive loss needs every new score first. Others take both steps while in cache.
            if self.objective.is_adaptive() {
                let fits = std::mem::take(&mut fits);
                parallel::map(blocks, n_rows, |(rows, scores)| add(fits, &rows, scores));
                self.objective.adapt(data, &|row| self.scores[row / BLOCK][row % BLOCK]);
            }
            self.gradients.fill_with(&mut self.scores, |scores, rows, pairs| {
                add(fits, &rows, scores);
                self.objective.apply(data, rows, scores, pairs)
            })
        };
        losses.iter().sum::<f64>() / data.total()
    }
}

impl Algorithm for GradientBoosting {
    fn intercept(&self) -> Option<&[f64]> {
        Some(&self.intercept)
    }

    fn target(&mut self, class: usize) -> TreeTarget<'_> {
        if self.data.task() == Task::Multiclass {
            self.gradients.fill_with(&self.probabilities, |all, rows, pairs| {
                let own = &all[class * rows.len()..][..rows.len()];
                vectorized!(|| softmax::one_class(&self.data, rows, class, own, pairs));
            });
        }
        TreeTarget::Gradients(&self.gradients)
    }

    fn leaf(&self, part: &LeafRows, fit: &Fit) -> Leaf {
        let errors = || {
            let mut errors = Vec::with_capacity(part.rows.len());
            part.rows.for_each(|row| {
                let weight = self.data.weights[row] * fit.count(row);
                let error = self.data.values[row] - self.scores[row / BLOCK][row % BLOCK];
                errors.extend((weight > 0.0).then_some((error, weight)));
            });
            errors
        };
        let newton = || part.stats.step(self.gradients.penalty).clamp(part.range[0], part.range[1]);
        Vote::Score(self.objective.leaf_value(&errors).unwrap_or_else(newton)).into()
    }

    fn estimator_weight(&mut self, fits: &[Fit]) -> Outcome {
        // Steps that overshoot grow without end, as squared error's do at rates above 2.
        let is_in_range =
            |part: &LeafRows| (self.learning_rate * part.leaf.vote.value()).abs() < 1e102;
        if fits.iter().flat_map(|fit| &fit.leaves).all(is_in_range) {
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
        if data.task() != Task::Multiclass {
            return self.gradients.pairs().iter().map(|[residual, _]| residual.abs()).collect();
        }
        let miss = |row: usize| {
            let block = &self.probabilities[row / BLOCK];
            1.0 - block[data.group(row) * (block.len() / data.n_classes) + row % BLOCK]
        };
        (0..data.n_rows()).map(|row| data.weights[row] * miss(row)).collect()
    }
}
