//! Gradient boosting with Newton leaves (Friedman 2001).

use std::iter::zip;
use std::ops::Range;
use std::sync::Arc;

use super::algorithm::{Algorithm, Outcome};
use super::spec::{Importance, Metric, Setting, Setup, Spec};
use crate::data::{Dataset, Task};
use crate::model::{Leaf, Round, StopReason, Vote};
use crate::objective::{self, Formula, Link, softmax};
use crate::options::{Loss, Options};
use crate::split::{Gradients, TreeTarget};
use crate::tree::{Fit, LeafRows};
use crate::util::{BLOCK, Result, parallel, vectorized};

pub fn spec(loss: Loss) -> Spec {
    let formula = objective::of(loss);
    let needs_scale = formula.tasks().contains(&Task::Binary) && !formula.is_calibrated();
    let rounds = Options { n_estimators: 100, learning_rate: 0.1, ..Options::default() };
    let start = move |setup: &Setup| GradientBoosting::new(setup, loss);
    Spec {
        tasks: formula.tasks(),
        defaults: Options { max_depth: Some(3), l2_regularization: 1.0, ..rounds },
        settings: &[Setting::LearningRate, Setting::L2Regularization],
        validity: formula.check(),
        has_tree_per_class: true,
        fits_gradients: true,
        metric: if needs_scale { Metric::ScaledLogLoss } else { Metric::Loss(loss) },
        importance: Importance::Gain,
        chance: None,
        ..Spec::fallible("gradient boosting with this loss", start)
    }
}

pub struct GradientBoosting {
    data: Arc<Dataset>,
    formula: Box<dyn Formula>,
    least_loss: f64,
    learning_rate: f64,
    intercept: Vec<f64>,
    /// For each block of rows, its scores class by class.
    scores: Vec<Vec<f64>>,
    /// Laid out likewise, and only for more than two classes.
    probabilities: Vec<Vec<f64>>,
    gradients: Gradients,
}

impl GradientBoosting {
    pub fn new(setup: &Setup, loss: Loss) -> Result<Self> {
        let (&Setup { options, data, .. }, formula) = (setup, objective::of(loss));
        formula.check_rows(data, "")?;
        let first = formula.first_scores(data)?;
        let offsets = |rows: Range<usize>| {
            let of_score = |score| rows.clone().map(move |row| data.offset_of(row, score));
            (0..data.n_scores()).flat_map(of_score).collect()
        };
        let scores: Vec<Vec<f64>> = parallel::blocks(data.n_rows()).map(offsets).collect();
        let (factor, probabilities) = match data.task() {
            Task::Multiclass => (softmax::multiclass_factor(data.n_classes), scores.clone()),
            Task::Regression | Task::Binary => (1.0, Vec::new()),
        };
        let penalty = data.penalty(options.l2_regularization) * formula.unit_of_penalty(data);
        let mut gradients = Gradients::new(data.n_rows(), penalty);
        gradients.largest_step = formula.largest_step() / factor;
        let mut boosting = Self {
            data: data.clone(),
            least_loss: formula.least_loss(data),
            formula,
            learning_rate: options.learning_rate,
            intercept: vec![0.0; data.n_scores()],
            scores,
            probabilities,
            gradients,
        };
        match setup.intercept {
            Some(intercept) => boosting.shift(intercept),
            None if data.offset.is_empty() => boosting.shift(&first),
            None if Link::of(options.method, data.task()) == Link::Identity => {
                boosting.shift(&first)
            }
            None => boosting.fit_intercept(&first),
        }
        Ok(boosting)
    }

    /// Adds to the intercept.
    fn shift(&mut self, amounts: &[f64]) {
        zip(&mut self.intercept, amounts).for_each(|(score, amount)| *score += amount);
        for block in &mut self.scores {
            let n_rows = block.len() / amounts.len();
            for (scores, amount) in block.chunks_mut(n_rows).zip(amounts) {
                scores.iter_mut().for_each(|score| *score += amount);
            }
        }
        self.advance(0.0, &[]);
    }

    /// Finds the best constants beside an offset, by Newton's method from those that are best without it.
    fn fit_intercept(&mut self, plain: &[f64]) {
        const MOST_STEPS: usize = 100;
        let data = self.data.clone();
        let mean_offset = |score| data.weighted_mean(|row| data.offset_of(row, score));
        let mut steps =
            Vec::from_iter((0..plain.len()).map(|score| plain[score] - mean_offset(score)));
        for _ in 0..MOST_STEPS {
            self.shift(&steps);
            for (score, step) in steps.iter_mut().enumerate() {
                self.target(score);
                let add = |sums: [f64; 2], pair: &[f64; 2]| [sums[0] + pair[0], sums[1] + pair[1]];
                let [residual, hessian] = self.gradients.pairs().iter().fold([0.0; 2], add);
                *step = residual / hessian.max(f64::MIN_POSITIVE);
            }
            if steps.iter().all(|step| step.abs() < 1e-9) {
                break;
            }
        }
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
            if self.formula.is_adaptive() {
                let fits = std::mem::take(&mut fits);
                parallel::map(blocks, n_rows, |(rows, scores)| add(fits, &rows, scores));
                self.formula.adapt(data, &|row| self.scores[row / BLOCK][row % BLOCK]);
            }
            self.gradients.fill_with(&mut self.scores, |scores, rows, pairs| {
                add(fits, &rows, scores);
                self.formula.apply(data, rows, scores, pairs)
            })
        };
        losses.iter().sum::<f64>() / data.total() - self.least_loss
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
        let newton = || newton_step(part, &self.gradients);
        Vote::Score(self.formula.leaf_value(&errors).unwrap_or_else(newton)).into()
    }

    fn estimator_weight(&mut self, fits: &[Fit]) -> Outcome {
        keep_if_in_range(self.learning_rate, fits)
    }

    fn reweight(&mut self, round: &mut Round, fits: &[Fit]) -> Result<()> {
        // Rounding can take a perfect fit's deviance just below zero.
        round.loss = self.advance(round.weight, fits).abs().min(f64::MAX);
        round.error = round.loss;
        Ok(())
    }

    fn row_weights(&self) -> Vec<f64> {
        let data = &self.data;
        if data.task() != Task::Multiclass {
            return self.gradients.residual_sizes();
        }
        let miss = |row: usize| {
            let block = &self.probabilities[row / BLOCK];
            1.0 - block[data.group(row) * (block.len() / data.n_classes) + row % BLOCK]
        };
        (0..data.n_rows()).map(|row| data.weights[row] * miss(row)).collect()
    }
}

pub fn newton_step(part: &LeafRows, gradients: &Gradients) -> f64 {
    part.stats.step(gradients.penalty).clamp(part.range[0], part.range[1])
}

/// Stops the fit before a step or a hessian overflows, as with squared error at rates above 2, or on a log
/// link.
pub fn keep_if_in_range(learning_rate: f64, fits: &[Fit]) -> Outcome {
    let is_in_range = |part: &LeafRows| {
        (learning_rate * part.leaf.vote.value()).abs() < 1e102 && part.stats.weight() < 1e220
    };
    if fits.iter().flat_map(|fit| &fit.leaves).all(is_in_range) {
        Outcome::Keep(Round::new(learning_rate, 0.0))
    } else {
        Outcome::Stop(StopReason::Underflow)
    }
}
