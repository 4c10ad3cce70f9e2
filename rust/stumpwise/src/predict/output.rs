//! From summed votes to scores, probabilities and predictions.

use std::iter::zip;

use crate::model::Ensemble;
use crate::objective::Link;
use crate::util::{Result, ensure, exp, ln, sigmoid, softplus, vectorized};

/// What to compute for each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// The value, or the index of the class.
    Prediction,
    /// What comes before the link: a regressor's one score, or the weighted vote, with one score for the second of two classes, or one a class, centred on zero.
    Scores,
    /// A probability for each class.
    Probabilities,
    /// Their logarithms.
    LogProbabilities,
}

/// A score is (votes + offset) × factor + intercept. Probabilities take that times the probability scale.
#[derive(Clone, Copy)]
pub struct Scaling<'a> {
    pub factor: f64,
    pub probability_scale: f64,
    /// One for each vote, or none. A model that takes them has a `factor` of 1.
    pub offset: &'a [f64],
}

impl Ensemble {
    /// How many numbers `output` has for each row.
    pub fn width(&self, output: Output) -> Result<usize> {
        let is_probability = matches!(output, Output::Probabilities | Output::LogProbabilities);
        ensure!(
            !is_probability || !self.classes.is_empty(),
            Unsupported,
            "a regression model has no probabilities; ask for its prediction"
        );
        Ok(match output {
            Output::Prediction => 1,
            Output::Scores => self.n_scores(),
            _ => self.classes.len(),
        })
    }

    /// Writes `output` for rows of summed `votes`, which are overwritten.
    pub(crate) fn write_output(
        &self,
        votes: &mut [f64],
        Scaling { factor, probability_scale: scale, offset }: Scaling,
        output: Output,
        out: &mut [f64],
    ) {
        zip(&mut *votes, offset).for_each(|(vote, offset)| *vote += offset);
        vectorized!(|| match self.link() {
            Link::Softmax => self.link_many_scores(votes, [factor, scale], output, out),
            link @ (Link::Identity | Link::Log | Link::Logistic) => {
                votes.iter_mut().for_each(|score| *score = *score * factor + self.intercept[0]);
                match (link, output) {
                    (Link::Logistic, _) => self.link_log_odds(votes, scale, output, out),
                    (Link::Log, Output::Prediction) => {
                        zip(out, votes).for_each(|(out, score)| *out = exp(*score))
                    }
                    _ => out.copy_from_slice(votes),
                }
            }
        });
    }

    #[inline(always)]
    fn link_log_odds(&self, scores: &[f64], scale: f64, output: Output, out: &mut [f64]) {
        match (output, self.classes.len()) {
            (Output::Scores, _) => out.copy_from_slice(scores),
            (_, 1) => out.fill(f64::from(output == Output::Probabilities)),
            (Output::Prediction, _) => {
                out.iter_mut().zip(scores).for_each(|(out, &score)| *out = f64::from(score > 0.0))
            }
            (Output::Probabilities, _) => {
                for (out, score) in out.as_chunks_mut().0.iter_mut().zip(scores) {
                    *out = sigmoid(scale * score);
                }
            }
            (Output::LogProbabilities, _) => {
                for (out, score) in out.as_chunks_mut().0.iter_mut().zip(scores) {
                    *out = [-softplus(scale * score), -softplus(-scale * score)];
                }
            }
        }
    }

    #[inline(always)]
    fn link_many_scores(
        &self,
        scores: &mut [f64],
        [factor, scale]: [f64; 2],
        output: Output,
        out: &mut [f64],
    ) {
        let width = self.n_scores();
        for row in scores.chunks_exact_mut(width) {
            zip(&mut *row, &self.intercept).for_each(|(x, intercept)| *x = *x * factor + intercept);
            let top = row.iter().copied().fold(f64::MIN, f64::max);
            let (origin, scale) = match output {
                Output::Scores => (row.iter().sum::<f64>() / width as f64, 1.0),
                Output::Prediction => (top, 1.0),
                _ => (top, scale),
            };
            row.iter_mut().for_each(|score| *score = (*score - origin) * scale);
        }
        match output {
            Output::Scores => out.copy_from_slice(scores),
            Output::Prediction => {
                for (out, row) in out.iter_mut().zip(scores.chunks_exact(width)) {
                    *out = row.iter().position(|&score| score == 0.0).unwrap_or(0) as f64;
                }
            }
            Output::Probabilities | Output::LogProbabilities => {
                for (out, &score) in out.iter_mut().zip(&*scores) {
                    *out = exp(score);
                }
                for (out, row) in out.chunks_exact_mut(width).zip(scores.chunks_exact(width)) {
                    let total: f64 = out.iter().sum();
                    if output == Output::Probabilities {
                        out.iter_mut().for_each(|odds| *odds /= total);
                    } else {
                        let log_total = ln(total);
                        out.iter_mut().zip(row).for_each(|(out, score)| *out = score - log_total);
                    }
                }
            }
        }
    }
}
