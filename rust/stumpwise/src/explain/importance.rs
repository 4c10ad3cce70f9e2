//! How much each feature matters to a model.

use crate::model::ensemble::{Ensemble, Round};
use crate::model::tree::{Split, Tree};
use crate::options::Method;

fn splits(round: &Round) -> impl Iterator<Item = &Split> {
    round.trees.iter().flat_map(Tree::splits).filter(|split| split.gain > 0.0)
}

impl Ensemble {
    /// Each feature's share of the fall in loss. They sum to 1, unless no split gains anything.
    ///
    /// SAMME, AdaBoost.R2 and RobustBoost follow scikit-learn's AdaBoost instead, and count each
    /// round by its weight. A round's splits share its part by their gains.
    pub fn feature_importances(&self) -> Vec<f64> {
        let gains: Vec<f64> =
            self.rounds.iter().map(|round| splits(round).map(|split| split.gain).sum()).collect();
        let parts = match self.options.method {
            Method::Samme | Method::R2(_) | Method::RobustBoost { .. } => self.final_weights(),
            Method::SammeR | Method::Gentle | Method::Mh => self.falls_in_exponential_loss(&gains),
            Method::LogitBoost | Method::Gradient(_) => gains.clone(),
        };
        // At too high a learning rate, the loss never falls.
        let parts = if parts.iter().any(|&part| part != 0.0) { &parts } else { &gains };
        let mut importances = vec![0.0; self.features.len()];
        for ((round, part), gain) in self.rounds.iter().zip(parts).zip(&gains) {
            for split in splits(round) {
                importances[split.question.feature] += part.abs() * (split.gain / gain);
            }
        }
        let total = importances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        importances.iter().map(|importance| importance / total).collect()
    }

    /// Each round's fall in loss, without most of what it owes to the classes' imbalance.
    fn falls_in_exponential_loss(&self, gains: &[f64]) -> Vec<f64> {
        // From balanced weights, a tree removes at most this multiple of its gain from the loss.
        let per_gain = if self.options.method == Method::SammeR { self.classes.len() } else { 2 };
        let mut before = 1.0;
        let fall = |(round, gain): (&Round, &f64)| {
            let most = before * per_gain as f64 * gain / round.trees.len().max(1) as f64;
            let after = round.loss.clamp(0.0, 1.0);
            (std::mem::replace(&mut before, after) - after).min(most).max(0.0)
        };
        self.rounds.iter().zip(gains).map(fall).collect()
    }
}
