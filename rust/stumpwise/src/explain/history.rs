//! What happened in each round, as columns.

use crate::model::{Ensemble, Round};

impl Ensemble {
    /// Named columns with a value for each kept round. Only those that have a meaning are there.
    ///
    /// | name | |
    /// |---|---|
    /// | `error` | the weighted error ε |
    /// | `edge` | how much better than chance that is |
    /// | `alpha` | the textbook's vote, half the round's weight |
    /// | `bound` | Π Z, which bounds the training error of SAMME, and of any AdaBoost on two classes |
    /// | `loss` | otherwise, the training loss; for RobustBoost, its potential |
    /// | `feature`, `threshold` | a stump's split: -1 or NaN where it has none, or both sides vote alike |
    /// | `validation_loss` | what early stopping watched |
    pub fn history(&self) -> Vec<(&'static str, Vec<f64>)> {
        let spec = crate::algorithms::spec(self.options.method, self.classes.len());
        let (has_error, chance) = (spec.chance.is_some(), spec.chance.unwrap_or(0.0));
        // A warm start may have changed the depth.
        let is_stump = |round: &Round| matches!(&round.trees[..], [tree] if !tree.is_deep());
        let are_stumps = self.options.grows_stumps() && self.rounds.iter().all(is_stump);
        let rule = |round: &Round| {
            let (stump, mut leaves) = (&round.trees[0], round.trees[0].leaves());
            let is_constant =
                leaves.next().map(|leaf| &leaf.vote) == leaves.next().map(|leaf| &leaf.vote);
            stump.splits().next().filter(|_| !is_constant).map(|split| split.question.clone())
        };
        let mut columns = Vec::new();
        let mut add = |name, applies: bool, value: &dyn Fn(&Round) -> f64| {
            columns.extend(applies.then(|| (name, self.rounds.iter().map(value).collect())));
        };
        add("error", has_error, &|round| round.error);
        add("edge", has_error, &|round| round.edge.unwrap_or(chance - round.error));
        add("alpha", spec.has_alpha && !self.is_compact(), &|round| round.weight / 2.0);
        add(if spec.loss_bounds_error { "bound" } else { "loss" }, true, &|round| round.loss);
        add("feature", are_stumps, &|round| rule(round).map_or(-1.0, |rule| rule.feature as f64));
        add("threshold", are_stumps, &|round| {
            rule(round).and_then(|rule| rule.test.threshold()).unwrap_or(f64::NAN)
        });
        let is_validated = self.rounds.iter().any(|round| round.validation_loss.is_some());
        add("validation_loss", is_validated, &|round| round.validation_loss.unwrap_or(f64::NAN));
        columns
    }
}
