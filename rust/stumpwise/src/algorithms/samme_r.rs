//! Real AdaBoost, and SAMME.R for more classes (Zhu et al. 2006): leaves vote centred log proportions.

use super::real_votes;
use super::spec::{Importance, Spec};
use crate::model::Vote;
use crate::split::ClassWeights;
use crate::util::ln;

pub fn spec(n_classes: usize) -> Spec {
    Spec {
        importance: Importance::FallInLoss { per_gain: n_classes as f64 },
        chance: Some(1.0 - 1.0 / n_classes as f64),
        has_weak_stumps: true,
        bytes_per_class: 8,
        ..real_votes::spec("SAMME.R", n_classes, |data| vec![ClassWeights::of(data)], vote)
    }
}

pub fn vote(weights: &[f64], smoothing: f64) -> Vote {
    let logs: Vec<f64> = weights.iter().map(|weight| ln(weight + smoothing)).collect();
    let n_classes = logs.len() as f64;
    let mean = logs.iter().sum::<f64>() / n_classes;
    match logs[..] {
        [first, second] => Vote::Score(second - first),
        _ => Vote::Scores(logs.iter().map(|log| (n_classes - 1.0) * (log - mean)).collect()),
    }
}
