//! Real AdaBoost, and SAMME.R for more classes (Zhu et al. 2006): leaves vote centred log shares.

use super::real_votes::RealVotes;
use crate::data::dataset::Dataset;
use crate::model::tree::Vote;
use crate::options::Options;
use crate::util::math::ln;

pub fn new(options: &Options, data: &Dataset) -> RealVotes {
    RealVotes::new(options, data, vec![data.class_weights()], vote)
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
