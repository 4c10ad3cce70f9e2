//! Gentle AdaBoost (Friedman, Hastie and Tibshirani 2000): leaves vote the weighted mean of ±1.

use super::real_votes::{RealVotes, against_the_rest};
use crate::data::dataset::Dataset;
use crate::model::tree::Vote;
use crate::options::Options;

pub fn new(options: &Options, data: &Dataset) -> RealVotes {
    let classes = if data.n_classes > 2 { 0..data.n_classes } else { 1..2 };
    let weights = classes.map(|class| against_the_rest(data, class..class + 1)).collect();
    RealVotes::new(options, data, weights, vote)
}

/// Scores are on the scale of log-odds, which is twice the textbook's F.
fn vote(weights: &[f64], _smoothing: f64) -> Vote {
    Vote::Score(2.0 * (weights[1] - weights[0]) / (weights[0] + weights[1]).max(f64::MIN_POSITIVE))
}
