//! Fits the scale that turns a classifier's scores into probabilities.

use std::iter::zip;

use super::scaled_loss::ScaledLoss;
use crate::data::Dataset;
use crate::model::Round;
use crate::util::{BLOCK, blocks, ln, parallel, sigmoid, sum, vectorized};

/// The scale with the least log loss on these rows.
pub fn best_scale(scores: &[f64], data: &Dataset) -> f64 {
    ScaledLoss::smoothed(scores, data, 1.0).best_scale(1.0, 1e-5).0
}

/// The weighted mean gap between the scores of each row's two likeliest classes.
pub fn mean_gap(scores: &[f64], data: &Dataset) -> f64 {
    let gap = |scores: &[f64]| {
        if let [score] = scores {
            return score.abs();
        }
        let rank = |[top, next]: [f64; 2], &score: &f64| [top.max(score), next.max(top.min(score))];
        let [top, next] = scores.iter().fold([f64::MIN; 2], rank);
        top - next
    };
    let rows = scores.chunks_exact(data.n_scores()).zip(&*data.weights);
    rows.map(|(scores, weight)| gap(scores) * weight).sum::<f64>() / data.total()
}

/// The mean gap in log-odds that a model may claim on its training rows, however it overfits them.
///
/// At the best scale for held-out rows, that gap hardly depends on the depth or the rounds. It is
/// near 5 on most tables, and larger where one class dominates.
pub fn safe_gap(data: &Dataset) -> f64 {
    let mut totals: Vec<f64> = data.groups.iter().map(|class| class.0).collect();
    totals.sort_by(|a, b| b.total_cmp(a));
    (1.5 + ln(totals[0] / totals[1])).max(5.0)
}

/// The least scale from `low` to `high` that does not overstate a rare class by over a quarter.
///
/// A lower scale draws every probability toward a half, and so raises that class's mean.
pub fn least_unbiased_scale(scores: &[f64], data: &Dataset, [low, high]: [f64; 2]) -> f64 {
    let [first, second] = data.groups[..] else { return low };
    let (rare, weight) = if second.0 < first.0 { (1, second.0) } else { (0, first.0) };
    let is_overstated = |scale: f64| {
        let signed = if rare == 1 { scale } else { -scale };
        let parts = parallel::map(blocks(scores.len()), 2 * scores.len(), |rows| {
            let terms = zip(&scores[rows.clone()], &data.weights[rows]);
            vectorized!(|| {
                let mut expected = [0.0; BLOCK];
                zip(&mut expected, terms)
                    .for_each(|(out, (score, weight))| *out = sigmoid(signed * score)[1] * weight);
                sum(&expected)
            })
        });
        sum(&parts) > 1.25 * weight
    };
    if !is_overstated(low) {
        return low;
    }
    let halve = |[low, high]: [f64; 2], _| {
        let middle = (low * high).sqrt();
        if is_overstated(middle) { [middle, high] } else { [low, middle] }
    };
    (0..7).fold([low, high], halve)[1]
}

/// How many of the first rounds have too few splits to have memorised the labels.
///
/// The gap that these rounds earn on the training rows is real, so an easy table may exceed
/// [`safe_gap`].
pub fn n_trusted_rounds(rounds: &[Round], data: &Dataset) -> usize {
    const LABEL_BITS_PER_SPLIT: f64 = 50.0;
    /// What a custom base estimator is assumed to be worth.
    const SPLITS_PER_ESTIMATOR: usize = 30;
    let shares = data.groups.iter().map(|class| class.0 / data.total());
    let entropy = shares.map(|share| -share * ln(share)).sum::<f64>() * std::f64::consts::LOG2_E;
    let mut budget = entropy * data.n_present_rows() as f64 / LABEL_BITS_PER_SPLIT;
    let is_affordable = |round: &&Round| {
        let n_splits = round.trees.iter().map(|tree| tree.splits().count()).reduce(|a, b| a + b);
        budget -= n_splits.unwrap_or(SPLITS_PER_ESTIMATOR) as f64;
        budget >= 0.0
    };
    rounds.iter().take_while(is_affordable).count()
}
