//! The losses of gradient boosting and LogitBoost: their values and derivatives.

use std::ops::Range;

use crate::data::dataset::Dataset;
use crate::options::{Loss, Method};
use crate::split::ratios::{ANY_RATIO, Limits};
use crate::util::math::{TIE, exp, larger, ln, sigmoid_with_odds};
use crate::util::quantile::lower_quantile;
use crate::util::simd::{LANES, sum, vectorized};

/// Keeps a row that is fitted to certainty from vanishing.
const LEAST_CURVATURE: f64 = 1e-16;
/// The most that a row's gradient over its hessian can be under the log loss, and so the largest
/// Newton step. Without it, a few badly scored rows can throw a leaf arbitrarily far.
const LARGEST_RESPONSE: f64 = 4.0;
/// Rows whose terms are kept on the stack at once.
const TILE: usize = 512;

/// A loss at the current scores.
#[derive(Clone, Copy)]
pub struct Objective {
    pub loss: Loss,
    /// Where the Huber loss turns from squared to linear.
    pub delta: f64,
    /// A target so common that its rows alone would hold the delta at zero.
    common_target: Option<f64>,
}

impl Objective {
    pub fn new(method: Method, data: &Dataset) -> Self {
        let loss = match method {
            Method::Gradient(loss) => loss,
            Method::R2(_) => Loss::SquaredError,
            _ => Loss::LogLoss,
        };
        let common_target =
            if let Loss::Huber(share) = loss { common_target(data, share) } else { None };
        Self { loss, delta: 0.0, common_target }
    }

    /// The least and the most that a row's residual size over its hessian can be, short of the floor on curvature.
    pub fn ratios(&self, n_classes: usize) -> Limits {
        let most = LARGEST_RESPONSE;
        match self.loss {
            Loss::LogLoss if n_classes > 2 => {
                [1.0, most].map(|ratio| ratio / multiclass_factor(n_classes))
            }
            Loss::LogLoss => [1.0, most],
            Loss::Exponential => [2.0; 2],
            _ => ANY_RATIO,
        }
    }

    /// Moves the Huber loss's delta to its quantile of the absolute errors.
    pub fn set_delta(&mut self, data: &Dataset, score: impl Fn(usize) -> f64) {
        let Loss::Huber(share) = self.loss else { return };
        let mut errors = data.weighted(|row| match data.values[row] {
            value if Some(value) == self.common_target => f64::NAN,
            value => (value - score(row)).abs(),
        });
        errors.retain(|error| !error.0.is_nan());
        self.delta = lower_quantile(&mut errors, share);
        if self.delta == 0.0 {
            // A delta of zero would clip every gradient to nothing.
            errors.retain(|error| error.0 > 0.0);
            self.delta = lower_quantile(&mut errors, share);
        }
    }

    /// A regression row's loss and negative gradient. Splits take its hessian as 1.
    #[inline(always)]
    fn regression(&self, error: f64) -> [f64; 2] {
        let sided = |above: f64, below: f64| {
            if error > 0.0 {
                above
            } else if error < 0.0 {
                below
            } else {
                0.0
            }
        };
        match self.loss {
            Loss::AbsoluteError => [error.abs(), sided(1.0, -1.0)],
            Loss::Quantile(share) => [error * sided(share, share - 1.0), sided(share, share - 1.0)],
            Loss::Huber(_) => {
                let clipped = error.max(-self.delta).min(self.delta);
                [clipped * (error - clipped / 2.0), clipped]
            }
            _ => [error * error, error],
        }
    }

    /// The negative gradient and hessian of the log loss, where `miss` is 1 − p(the true answer).
    #[inline(always)]
    fn logistic(&self, is_own: bool, hit: f64, miss: f64) -> [f64; 2] {
        let hessian = larger(miss * larger(hit, 1.0 / LARGEST_RESPONSE), LEAST_CURVATURE);
        [if is_own { miss } else { -miss }, hessian]
    }

    /// Writes the weighted residuals and hessians of rows with one score each, and returns their loss.
    pub fn one_score(
        &self,
        data: &Dataset,
        rows: Range<usize>,
        scores: &[f64],
        [residuals, hessians]: [&mut [f64]; 2],
    ) -> f64 {
        let ([losses, odds], mut total) = (&mut [[0.0; TILE]; 2], 0.0);
        let outputs = residuals.chunks_mut(TILE).zip(hessians.chunks_mut(TILE));
        for ((first, scores), (residuals, hessians)) in
            rows.step_by(TILE).zip(scores.chunks(TILE)).zip(outputs)
        {
            let (rows, objective) = (first..first + scores.len(), *self);
            let (losses, odds) = (&mut losses[..scores.len()], &mut odds[..scores.len()]);
            total += vectorized(
                #[inline(always)]
                move || {
                    let mut rest = 0.0;
                    if objective.loss == Loss::LogLoss {
                        for (odds, score) in odds.iter_mut().zip(scores) {
                            *odds = exp(-score.abs());
                        }
                        rest = weighted_log_sum(odds, &data.weights[rows.clone()], losses);
                    }
                    objective.one_tile(data, rows, [scores, odds], [losses, residuals, hessians]);
                    rest + sum(losses)
                },
            );
        }
        total
    }

    /// `odds` are those against the likelier class. The log loss leaves out ln(1 + odds).
    #[inline(always)]
    fn one_tile(
        &self,
        data: &Dataset,
        rows: Range<usize>,
        [scores, odds]: [&[f64]; 2],
        [losses, residuals, hessians]: [&mut [f64]; 3],
    ) {
        let outputs = losses
            .iter_mut()
            .zip(residuals)
            .zip(hessians)
            .zip(&data.weights[rows.clone()])
            .zip(scores.iter().zip(odds));
        macro_rules! each_row {
            ($targets:expr, |$target:ident, $score:pat_param| $terms:expr) => {
                for (((((loss, residual), hessian), weight), $score), &$target) in
                    outputs.zip(&$targets[rows])
                {
                    let terms: [f64; 3] = $terms;
                    (*loss, *residual, *hessian) =
                        (weight * terms[0], weight * terms[1], weight * terms[2]);
                }
            };
        }
        match self.loss {
            Loss::LogLoss => each_row!(data.classes, |class, (&score, &odds)| {
                let margin = if class == 1 { score } else { -score };
                let [miss, hit] = sigmoid_with_odds(margin, odds);
                let [residual, hessian] = self.logistic(class == 1, hit, miss);
                [larger(-margin, 0.0), residual, hessian]
            }),
            // Scores are log-odds, so the textbook's F is half of one.
            Loss::Exponential => each_row!(data.classes, |class, (&score, _)| {
                let sign = if class == 1 { 0.5 } else { -0.5 };
                let loss = exp((-sign * score).clamp(-100.0, 100.0));
                [loss, sign * loss, loss / 4.0]
            }),
            Loss::SquaredError => each_row!(data.values, |value, (&score, _)| [
                (value - score) * (value - score),
                value - score,
                1.0
            ]),
            _ => each_row!(data.values, |value, (&score, _)| {
                let [loss, residual] = self.regression(value - score);
                [loss, residual, 1.0]
            }),
        }
    }

    /// Turns scores, laid out class by class, into probabilities, and writes the weighted losses.
    #[inline(always)]
    pub fn softmax(
        data: &Dataset,
        rows: Range<usize>,
        scores: &[f64],
        shares: &mut [f64],
        losses: &mut [f64],
    ) {
        let n_rows = rows.len();
        let (mut top, mut total) = (vec![f64::MIN; n_rows], vec![0.0; n_rows]);
        for scores in scores.chunks(n_rows) {
            top.iter_mut()
                .zip(scores)
                .for_each(|(top, &score)| *top = if score > *top { score } else { *top });
        }
        for (scores, shares) in scores.chunks(n_rows).zip(shares.chunks_mut(n_rows)) {
            for (((share, score), top), total) in
                shares.iter_mut().zip(scores).zip(&top).zip(&mut total)
            {
                *share = exp(score - top);
                *total += *share;
            }
        }
        for shares in shares.chunks_mut(n_rows) {
            shares.iter_mut().zip(&total).for_each(|(share, total)| *share /= total);
        }
        for (index, row) in rows.enumerate() {
            losses[index] = data.weights[row]
                * (ln(total[index]) + top[index] - scores[data.group(row) * n_rows + index]);
        }
    }

    /// Writes the weighted residuals and hessians for one class, from its probabilities.
    #[inline(always)]
    pub fn one_class(
        &self,
        data: &Dataset,
        rows: Range<usize>,
        class: usize,
        shares: &[f64],
        [residuals, hessians]: [&mut [f64]; 2],
    ) {
        let multiclass_factor = multiclass_factor(data.n_classes);
        let inputs = shares.iter().zip(&data.classes[rows.clone()]).zip(&data.weights[rows]);
        for ((residual, hessian), ((&share, &own), weight)) in
            residuals.iter_mut().zip(hessians).zip(inputs)
        {
            let is_own = own == class as u16;
            let (hit, miss) = if is_own { (share, 1.0 - share) } else { (1.0 - share, share) };
            let terms = self.logistic(is_own, hit, miss);
            (*residual, *hessian) = (weight * terms[0], weight * terms[1] * multiclass_factor);
        }
    }

    /// The constant that best fits `errors`, for losses that a Newton step does not minimise.
    pub fn line_search(&self, errors: impl FnOnce() -> Vec<(f64, f64)>) -> Option<f64> {
        let share = match self.loss {
            Loss::AbsoluteError | Loss::Huber(_) => 0.5,
            Loss::Quantile(share) => share,
            _ => return None,
        };
        let mut errors = errors();
        let quantile = lower_quantile(&mut errors, share);
        // The delta is zero unless the loss is Huber's, which takes one step from the median.
        let pull: f64 = errors
            .iter()
            .map(|(error, weight)| weight * (error - quantile).clamp(-self.delta, self.delta))
            .sum();
        Some(
            quantile
                + pull / errors.iter().map(|error| error.1).sum::<f64>().max(f64::MIN_POSITIVE),
        )
    }
}

/// The median target, if the rows that equal it hold `share` of the weight, and others exist.
fn common_target(data: &Dataset, share: f64) -> Option<f64> {
    let mut targets = data.weighted(|row| data.values[row]);
    let median = lower_quantile(&mut targets, 0.5);
    let others: f64 = targets.iter().filter(|(value, _)| *value != median).map(|row| row.1).sum();
    (others > 0.0 && others <= (1.0 - share + TIE) * data.total()).then_some(median)
}

/// Σ weight · ln(1 + odds), for odds up to 1. Equal weights need the logarithm of a product only.
#[inline(always)]
fn weighted_log_sum(odds: &[f64], weights: &[f64], terms: &mut [f64]) -> f64 {
    if weights.iter().fold(true, |all, &weight| all & (weight == weights[0])) {
        let ((lines, rest), mut products) = (odds.as_chunks::<LANES>(), [1.0; LANES]);
        for line in lines {
            (0..LANES).for_each(|lane| products[lane] *= 1.0 + line[lane]);
        }
        return weights[0]
            * ln(products.into_iter().chain(rest.iter().map(|odds| 1.0 + odds)).product());
    }
    for ((term, odds), weight) in terms.iter_mut().zip(odds).zip(weights) {
        *term = weight * ln(1.0 + odds);
    }
    sum(terms)
}

/// All the classes step at once, so each takes (K − 1) / K of its own Newton step.
fn multiclass_factor(n_classes: usize) -> f64 {
    n_classes as f64 / (n_classes - 1) as f64
}

/// The mean loss of a regression model's predictions. AdaBoost.R2 is judged by squared error.
pub fn regression_loss(method: Method, data: &Dataset, predictions: &[f64]) -> f64 {
    let mut objective = Objective::new(method, data);
    objective.set_delta(data, |row| predictions[row]);
    let rows = predictions.iter().zip(&data.values).zip(&*data.weights);
    rows.map(|((prediction, value), weight)| weight * objective.regression(value - prediction)[0])
        .sum::<f64>()
        / data.total()
}
