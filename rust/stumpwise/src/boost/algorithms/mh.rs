//! AdaBoost.MH (Schapire and Singer 1999): a weight for each row and class, and one shared split.

use super::real_votes::{RealVotes, against_the_rest};
use super::samme_r;
use crate::boost::problem::Problem;
use crate::model::tree::Vote;
use crate::options::Options;

pub fn new(options: &Options, problem: &Problem) -> RealVotes {
    if problem.n_classes <= 2 {
        // The two classes' problems mirror each other, and either one is Real AdaBoost.
        return samme_r::new(options, problem);
    }
    RealVotes::new(options, problem, vec![against_the_rest(problem, 0..problem.n_classes)], vote)
}

fn vote(weights: &[f64], smoothing: f64) -> Vote {
    Vote::Scores(weights.chunks(2).map(|pair| samme_r::vote(pair, smoothing).amount()).collect())
}
