//! Everything that a fit learns: an intercept plus rounds of trees, or terms.

use std::collections::BTreeSet;

use super::tally::Tally;
use super::term::Term;
use super::tree::{Node, Split, Tree};
use crate::data::{Feature, Label, Task};
use crate::objective::Link;
use crate::options::{Calibration, Options};
use crate::util::{Result, Rounding, TIE, check_memory};

/// How the rounds' leaf values make a score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    /// The weighted sum.
    Sum,
    /// The lower weighted median.
    Median,
}

/// Why a fit ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// It ran all the rounds that were asked for.
    NEstimators,
    /// The validation loss stopped falling.
    EarlyStopping,
    /// A learner made no mistake.
    PerfectFit,
    /// A learner was no better than chance.
    Chance,
    /// The weights or scores left the range of floats. A lower learning rate helps.
    Underflow,
    /// The rows have only one class.
    OneClass,
    /// RobustBoost met its error goal.
    GoalMet,
    /// The caller ended it, with [`Booster::stop`](crate::Booster::stop).
    Callback,
}

/// One kept round of boosting.
#[derive(Clone, Debug, PartialEq)]
pub struct Round {
    /// Its number among all the rounds tried, dropped ones included.
    pub attempt: usize,
    /// What its leaf values are multiplied by.
    pub weight: f64,
    /// What it multiplies all earlier rounds by. Only RobustBoost's is not 1.
    pub decay: f64,
    /// Its weighted error or, in gradient boosting, the training loss after it.
    pub error: f64,
    /// How much better than chance its error is. It is stored only if some class had no weight,
    /// and otherwise follows from the number of classes.
    pub edge: Option<f64>,
    /// The training loss after it. For AdaBoost classifiers that is Π Z.
    pub loss: f64,
    /// The validation loss after it.
    pub validation_loss: Option<f64>,
    /// Its trees: none with a custom weak learner.
    pub trees: Vec<Tree>,
}

impl Round {
    pub(crate) fn new(weight: f64, error: f64) -> Self {
        let (edge, validation_loss, trees) = (None, None, Vec::new());
        Self { attempt: 0, weight, decay: 1.0, error, edge, loss: error, validation_loss, trees }
    }

    /// About how much memory it takes.
    pub(crate) fn bytes(&self) -> usize {
        let n_nodes: usize = self.trees.iter().map(|tree| tree.nodes.len()).sum();
        size_of::<Self>() + n_nodes * size_of::<Node>()
    }
}

/// The contents of a [`Model`](crate::Model), as plain data.
#[derive(Clone, Debug, PartialEq)]
pub struct Ensemble {
    /// The columns, in order.
    pub features: Vec<Feature>,
    /// The class labels, or none for regression.
    pub classes: Vec<Label>,
    /// Where each score starts. There is one score, or one a class with more than two classes.
    pub intercept: Vec<f64>,
    /// How the rounds combine.
    pub combine: Combine,
    /// What scores are multiplied by before the sigmoid or softmax.
    pub probability_scale: f64,
    /// The options of the fit, with the seed that it used.
    pub options: Options,
    /// Why the fit ended.
    pub stop_reason: StopReason,
    /// How many rounds were tried, which is where a warm start resumes.
    pub attempts: usize,
    /// The error goal that RobustBoost used.
    pub error_goal: Option<f64>,
    /// In a [compact](crate::Model::compact) model, each feature's place in the training table. Otherwise empty.
    pub source_columns: Vec<usize>,
    /// Anything that the caller wants stored with the model.
    pub metadata: serde_json::Value,
    /// The kept rounds.
    pub rounds: Vec<Round>,
    /// An additive model has these in place of rounds: its curves, and then its pairs.
    pub terms: Vec<Term>,
    /// The training rows of each feature that a stump reads, in the order of the columns. It may be empty.
    pub tallies: Vec<Tally>,
}

impl Ensemble {
    /// A sum that has no rounds yet.
    pub(crate) fn starting(
        features: Vec<Feature>,
        classes: Vec<Label>,
        intercept: Vec<f64>,
        options: Options,
    ) -> Self {
        Self {
            features,
            classes,
            intercept,
            combine: Combine::Sum,
            probability_scale: 1.0,
            options,
            stop_reason: StopReason::NEstimators,
            attempts: 0,
            error_goal: None,
            source_columns: Vec::new(),
            metadata: serde_json::Value::Null,
            rounds: Vec::new(),
            terms: Vec::new(),
            tallies: Vec::new(),
        }
    }

    /// A copy with other rounds.
    pub(crate) fn with_rounds(&self, rounds: Vec<Round>) -> Self {
        Self {
            features: self.features.clone(),
            classes: self.classes.clone(),
            intercept: self.intercept.clone(),
            options: self.options.clone(),
            source_columns: self.source_columns.clone(),
            metadata: self.metadata.clone(),
            terms: self.terms.clone(),
            tallies: self.tallies.clone(),
            rounds,
            ..*self
        }
    }

    /// Whether it came from [`Model::compact`](crate::Model::compact).
    pub fn is_compact(&self) -> bool {
        !self.source_columns.is_empty()
    }

    /// How many scores a row has.
    pub fn n_scores(&self) -> usize {
        self.intercept.len()
    }

    /// How its scores become predictions.
    pub fn link(&self) -> Link {
        Link::of(self.options.method, Task::of(self.classes.len()))
    }

    /// What the sum of the first `n_rounds` rounds is multiplied by, before the intercept is added.
    pub fn score_factor(&self, n_rounds: usize) -> f64 {
        let sizes = self.rounds.iter().take(n_rounds).map(|round| round.weight.abs());
        if n_rounds == 0 { 1.0 } else { self.factor_for(sizes.sum()) }
    }

    /// The same, for rounds whose weights' sizes have this `total`.
    pub(crate) fn factor_for(&self, total: f64) -> f64 {
        if self.options.calibration == Calibration::Fitted {
            return 1.0;
        }
        let n_classes = self.classes.len().max(2) as f64;
        n_classes / (n_classes - 1.0) / total.max(f64::MIN_POSITIVE)
    }

    /// The weight of rounds that must be at or below a value for it to be their median.
    pub fn median_weight(&self) -> f64 {
        (0.5 - TIE) * self.rounds.iter().map(|round| round.weight).sum::<f64>()
    }

    /// Whether every round holds its own trees, so that the model can predict alone.
    pub fn is_native(&self) -> bool {
        self.rounds.iter().all(|round| !round.trees.is_empty())
    }

    /// Each round's weight in the final model, after the decay of later rounds.
    pub fn final_weights(&self) -> Vec<f64> {
        let decays = self.later_decays();
        self.rounds.iter().zip(&decays[1..]).map(|(round, decay)| round.weight * decay).collect()
    }

    /// Entry i is the product of the decays from round i on. The last entry is 1.
    pub(crate) fn later_decays(&self) -> Vec<f64> {
        let mut decays = vec![1.0; self.rounds.len() + 1];
        for (index, round) in self.rounds.iter().enumerate().rev() {
            decays[index] = decays[index + 1] * round.decay;
        }
        decays
    }

    /// Every tree with its weight in the final model.
    pub fn weighted_trees(&self) -> impl Iterator<Item = (f64, &Tree)> {
        let rounds = self.final_weights().into_iter().zip(&self.rounds);
        rounds.flat_map(|(weight, round)| round.trees.iter().map(move |tree| (weight, tree)))
    }

    /// Every split of every tree.
    pub fn splits(&self) -> impl Iterator<Item = &Split> {
        self.rounds.iter().flat_map(|round| &round.trees).flat_map(Tree::splits)
    }

    /// The columns that some split or term reads, ascending.
    pub fn used_features(&self) -> Vec<usize> {
        let of_terms = self.terms.iter().flat_map(|term| &term.axes).map(|axis| axis.feature);
        Vec::from_iter(BTreeSet::from_iter(
            self.splits().map(|split| split.question.feature).chain(of_terms),
        ))
    }

    /// Gives an error unless there is room to copy it, and to prepare the copy for predicting.
    pub(crate) fn check_room_to_copy(&self) -> Result<()> {
        let rounds: usize = self.rounds.iter().map(Round::bytes).sum();
        check_memory(2 * rounds + size_of_val(&self.features[..]))
    }

    /// The most that the rounds could add to any score.
    pub(crate) fn largest_score(&self) -> f64 {
        let largest = |tree: &Tree| {
            let mut largest = 0.0f64;
            tree.leaves().for_each(|leaf| {
                leaf.vote.for_each(0, 1, |_, value| largest = largest.max(value.abs()))
            });
            largest
        };
        let of_round = |round: &Round| {
            round.weight.abs() * round.trees.iter().map(largest).reduce(|a, b| a + b).unwrap_or(1.0)
        };
        self.rounds.iter().map(of_round).sum()
    }

    /// A classifier's votes are rounded so that they sum exactly. They can then be merged and
    /// reordered with no change in any bit, and votes that cancel give exactly zero.
    pub(crate) fn rounding(&self) -> Rounding {
        if self.classes.is_empty() {
            Rounding::default()
        } else {
            Rounding::for_total(2.0 * self.largest_score())
        }
    }
}
