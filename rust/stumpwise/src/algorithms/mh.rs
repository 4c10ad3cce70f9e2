//! AdaBoost.MH (Schapire and Singer 1999): a weight for each row and class, and one shared split.

use super::real_votes::{RealVotes, against_the_rest};
use super::samme_r;
use crate::data::dataset::Dataset;
use crate::model::tree::Vote;
use crate::options::Options;

pub fn new(options: &Options, data: &Dataset) -> RealVotes {
    if data.n_classes <= 2 {
        // The two classes' problems mirror each other, and either one is Real AdaBoost.
        return samme_r::new(options, data);
    }
    RealVotes::new(options, data, vec![against_the_rest(data, 0..data.n_classes)], vote)
}

fn vote(weights: &[f64], smoothing: f64) -> Vote {
    Vote::Scores(weights.chunks(2).map(|pair| samme_r::vote(pair, smoothing).amount()).collect())
}
