//! How much each feature matters to a model.

use crate::algorithms::Importance;
use crate::model::{Ensemble, Round, Split, Tree};

fn splits(round: &Round) -> impl Iterator<Item = &Split> {
    round.trees.iter().flat_map(Tree::splits).filter(|split| split.gain > 0.0)
}

impl Ensemble {
    /// Each feature's share of the fall in loss. They sum to 1, unless no split gains anything.
    ///
    /// SAMME, AdaBoost.R2 and RobustBoost follow scikit-learn's AdaBoost instead, and count each
    /// round by its weight. A round's splits share its part by their gains. An additive model goes by
    /// [`Term::importance`](crate::Term::importance).
    pub fn feature_importances(&self) -> Vec<f64> {
        let mut importances = vec![0.0; self.features.len()];
        for (round, worth) in self.rounds.iter().zip(self.worth_of_gains()) {
            for split in splits(round) {
                if let Some(importance) = importances.get_mut(split.question.feature) {
                    *importance += worth * split.gain;
                }
            }
        }
        for term in &self.terms {
            term.axes.iter().for_each(|axis| {
                importances[axis.feature] += term.importance() / term.axes.len() as f64
            });
        }
        let total = importances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        importances.iter().map(|importance| importance / total).collect()
    }

    /// For each round, the importance of a unit of its splits' gains.
    pub(crate) fn worth_of_gains(&self) -> Vec<f64> {
        let gains: Vec<f64> =
            self.rounds.iter().map(|round| splits(round).map(|split| split.gain).sum()).collect();
        let importance =
            crate::algorithms::spec(self.options.method, self.classes.len()).importance;
        let parts = match if self.is_compact() { Importance::Gain } else { importance } {
            Importance::Weight => self.final_weights(),
            Importance::Gain => gains.clone(),
            Importance::FallInLoss { per_gain } => self.falls_in_loss(&gains, per_gain),
        };
        // At too high a learning rate, the loss never falls.
        let parts = if parts.iter().any(|&part| part != 0.0) { &parts } else { &gains };
        let worth = |(part, gain): (&f64, &f64)| (part.abs() / gain).min(f64::MAX);
        parts.iter().zip(&gains).map(worth).collect()
    }

    /// Each round's fall in loss, without most of what it owes to the classes' imbalance.
    fn falls_in_loss(&self, gains: &[f64], per_gain: f64) -> Vec<f64> {
        let mut before = 1.0;
        let fall = |(round, gain): (&Round, &f64)| {
            let most = before * per_gain * gain / round.trees.len().max(1) as f64;
            let after = round.loss.clamp(0.0, 1.0);
            (std::mem::replace(&mut before, after) - after).min(most).max(0.0)
        };
        self.rounds.iter().zip(gains).map(fall).collect()
    }
}
