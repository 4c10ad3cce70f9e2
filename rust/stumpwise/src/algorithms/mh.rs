//! AdaBoost.MH (Schapire and Singer 1999): a weight for each row and class, and one shared split.

use super::real_votes::{self, against_the_rest};
use super::samme_r;
use super::spec::{Setting, Spec};
use crate::data::Dataset;
use crate::model::Vote;

pub fn spec(n_classes: usize) -> Spec {
    if n_classes <= 2 {
        // The two classes' problems mirror each other, and either one is Real AdaBoost.
        return Spec { name: "AdaBoost.MH", ..samme_r::spec(n_classes) };
    }
    let weights = |data: &Dataset| vec![against_the_rest(data, 0..data.n_classes)];
    Spec {
        // A row has a weight for each class, so it cannot be drawn by its weight.
        settings: &[Setting::LearningRate, Setting::Criterion],
        ..real_votes::spec("AdaBoost.MH on more than two classes", n_classes, weights, vote)
    }
}

fn vote(weights: &[f64], smoothing: f64) -> Vote {
    Vote::Scores(weights.chunks(2).map(|pair| samme_r::vote(pair, smoothing).value()).collect())
}
