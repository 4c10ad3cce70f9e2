//! Checks an ensemble from outside, so that no later use of it can panic, hang or give NaN.

use crate::data::feature::Label;
use crate::data::split_rule::{Question, Test};
use crate::model::ensemble::{Combine, Ensemble, Round, n_scores};
use crate::model::tree::{Leaf, Role, Tree, Vote};
use crate::options::Method;
use crate::util::error::{Error, MAX_CLASSES, MAX_COLUMNS, MAX_LEVELS, Result, ensure};

/// Far beyond any fitted score, and far enough below overflow for what is done with one.
const LARGEST: f64 = 1e250;

fn is_amount(value: f64) -> bool {
    (0.0..=LARGEST).contains(&value)
}

impl Ensemble {
    pub(crate) fn validate(&self) -> Result<()> {
        self.options.check().map_err(|cause| Error::Format(format!("its option {cause}")))?;
        let (n_features, n_classes, method) =
            (self.features.len(), self.classes.len(), self.options.method);
        ensure!(
            n_features <= MAX_COLUMNS
                && (n_features > 0 || !self.is_native() || self.rounds.is_empty()),
            Format,
            "it has {n_features} features"
        );
        for (index, feature) in self.features.iter().enumerate() {
            let most = if feature.is_category() { MAX_LEVELS } else { 0 };
            ensure!(
                feature.levels.len() <= most && Label::are_distinct(&feature.levels),
                Format,
                "{} has repeated levels, or more than its kind allows",
                feature.title(index)
            );
            ensure!(
                feature.is_category() || !feature.ordered,
                Format,
                "{} is ordered, but is not a category",
                feature.title(index)
            );
        }
        ensure!(
            [0, n_features].contains(&self.options.monotonic_cst.len()),
            Format,
            "monotonic_cst does not have an entry for each feature"
        );
        ensure!(
            n_classes <= MAX_CLASSES && Label::are_distinct(&self.classes),
            Format,
            "its classes are repeated or too many"
        );
        ensure!(
            method.is_regression() == (n_classes == 0),
            Format,
            "{n_classes} classes do not suit the method {method:?}"
        );
        ensure!(
            (self.combine == Combine::Median) == matches!(method, Method::R2(_)),
            Format,
            "combining by {:?} does not suit the method {method:?}",
            self.combine
        );
        ensure!(
            self.intercept.len() == n_scores(n_classes),
            Format,
            "its intercept has {} scores for {n_classes} classes",
            self.intercept.len()
        );
        ensure!(
            self.intercept.iter().all(|score| is_amount(score.abs())),
            Format,
            "its intercept is out of range"
        );
        ensure!(
            (1e-20..=1e20).contains(&self.probability_scale),
            Format,
            "its probability scale is out of range"
        );
        ensure!(
            self.error_goal.is_none_or(|goal| goal > 0.0 && goal < 1.0),
            Format,
            "its error goal is out of range"
        );
        let mut next_attempt = 0;
        for (index, round) in self.rounds.iter().enumerate() {
            ensure!(
                (next_attempt..self.attempts).contains(&round.attempt),
                Format,
                "round {index} has its attempt number out of order"
            );
            ensure!(
                round.trees.len() == self.rounds[0].trees.len(),
                Format,
                "round {index} has another number of trees than the first"
            );
            next_attempt = round.attempt + 1;
            self.validate_round(round)
                .map_err(|cause| Error::Format(format!("round {index} {cause}")))?;
        }
        let decay: f64 = self.rounds.iter().map(|round| round.decay).product();
        ensure!(decay >= 1e-20, Format, "its decays leave nothing of its first rounds");
        ensure!(
            is_amount(self.reach()),
            Format,
            "its votes are so large that a score would overflow"
        );
        Ok(())
    }

    fn validate_round(&self, round: &Round) -> std::result::Result<(), &'static str> {
        let is_median = self.combine == Combine::Median;
        let figures = [
            round.weight,
            round.error,
            round.loss,
            round.validation_loss.unwrap_or(0.0),
            round.edge.unwrap_or(0.0),
        ];
        need(figures.iter().all(|figure| figure.is_finite()), "has a figure that is not finite")?;
        need(
            !is_median || (round.weight > 0.0 && round.decay == 1.0),
            "has a weight that a median cannot use",
        )?;
        need(round.decay > 0.0 && round.decay <= 1.0, "has a decay outside (0, 1]")?;
        let per_class =
            matches!(self.options.method, Method::Gentle) || self.options.method.is_gradient();
        let n_trees = if per_class { self.n_scores() } else { 1 };
        need(
            [0, n_trees].contains(&round.trees.len()),
            "has a number of trees that does not suit the method",
        )?;
        need(
            round.trees.iter().enumerate().all(|(index, tree)| tree.output == index),
            "has a tree for the wrong score",
        )?;
        round.trees.iter().try_for_each(|tree| self.validate_tree(tree))
    }

    fn validate_tree(&self, tree: &Tree) -> std::result::Result<(), &'static str> {
        let mut has_parent = vec![false; tree.nodes.len()];
        need(!tree.nodes.is_empty(), "has a tree without nodes")?;
        for (index, node) in tree.nodes.iter().enumerate() {
            need(has_parent[index] || index == 0, "has a node that no split leads to")?;
            need(
                is_amount(node.cover) && is_amount(node.weight),
                "has a negative or huge cover or weight",
            )?;
            match &node.role {
                Role::Leaf(leaf) => self.validate_leaf(leaf)?,
                Role::Split(split) => {
                    for child in split.children {
                        need(child > index, "has a cycle: a child does not come after its parent")?;
                        let seen =
                            has_parent.get_mut(child).ok_or("has a child that does not exist")?;
                        need(!std::mem::replace(seen, true), "has a node with two parents")?;
                    }
                    need(split.gain.is_finite() && split.gain >= 0.0, "has a negative gain")?;
                    need(split.digits.is_none_or(|digits| digits <= 17), "has too many digits")?;
                    self.validate_question(&split.question)?;
                }
            }
        }
        Ok(())
    }

    fn validate_question(&self, question: &Question) -> std::result::Result<(), &'static str> {
        let feature =
            self.features.get(question.feature).ok_or("splits on a feature that does not exist")?;
        need(
            feature.is_category() == matches!(question.test, Test::In(_)),
            "has a test that does not suit its feature's kind",
        )?;
        match &question.test {
            Test::In(levels) => {
                let exist = levels.iter().all(|&level| (level as usize) < feature.levels.len());
                need(
                    exist && levels.is_sorted_by(|a, b| a < b),
                    "has levels that do not exist or do not ascend",
                )?;
                let is_prefix = levels.last().is_none_or(|&last| last as usize + 1 == levels.len());
                need(is_prefix || !feature.ordered, "skips levels of an ordered category")
            }
            Test::AtMost(threshold) => {
                need(threshold.is_finite(), "has a threshold that is not finite")
            }
            Test::NegativeInfinity | Test::Present => Ok(()),
        }
    }

    fn validate_leaf(&self, leaf: &Leaf) -> std::result::Result<(), &'static str> {
        let is_class = |class: u32| (class as usize) < self.classes.len();
        let suits = match &leaf.vote {
            Vote::Class(class) => is_class(*class),
            Vote::Score(amount) => is_amount(amount.abs()),
            Vote::Scores(amounts) => {
                amounts.len() == self.n_scores()
                    && amounts.iter().all(|amount| is_amount(amount.abs()))
            }
        };
        need(suits, "has a vote for a class or score that does not exist, or one out of range")?;
        let shares_suit =
            leaf.shares.iter().all(|&(class, share)| is_class(class) && is_amount(share));
        need(
            shares_suit && leaf.variance.is_none_or(is_amount),
            "has a leaf with impossible class shares or variance",
        )
    }
}

fn need(holds: bool, fault: &'static str) -> std::result::Result<(), &'static str> {
    if holds { Ok(()) } else { Err(fault) }
}
