//! Gentle AdaBoost (Friedman, Hastie and Tibshirani 2000): leaves vote the weighted mean of ±1.

use super::real_votes::{self, against_the_rest};
use super::spec::Spec;
use crate::data::Dataset;
use crate::model::Vote;

pub fn spec(n_classes: usize) -> Spec {
    let weights = |data: &Dataset| {
        let classes = if data.n_classes > 2 { 0..data.n_classes } else { 1..2 };
        classes.map(|class| against_the_rest(data, class..class + 1)).collect()
    };
    Spec {
        has_tree_per_class: true,
        ..real_votes::spec("Gentle AdaBoost", n_classes, weights, vote)
    }
}

/// Scores are on the scale of log-odds, which is twice the textbook's F.
fn vote(weights: &[f64], _smoothing: f64) -> Vote {
    Vote::Score(2.0 * (weights[1] - weights[0]) / (weights[0] + weights[1]).max(f64::MIN_POSITIVE))
}
