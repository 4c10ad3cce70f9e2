//! Every setting of a fit.

use serde::{Deserialize, Serialize};

use super::method::{Calibration, Impurity, Method, Sampling};

/// A number of rows or features.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Amount {
    /// Exactly this many.
    Count(usize),
    /// This fraction of them.
    Share(f64),
    /// The square root of their number.
    Sqrt,
    /// The binary logarithm of their number.
    Log2,
}

impl std::fmt::Display for Amount {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Count(count) => count.fmt(out),
            Self::Share(share) => write!(out, "{share:?}"),
            Self::Sqrt => out.write_str("sqrt"),
            Self::Log2 => out.write_str("log2"),
        }
    }
}

impl Amount {
    pub(crate) fn of(self, all: usize, round: fn(f64) -> f64) -> usize {
        let amount = match self {
            Self::Count(count) => count,
            Self::Share(share) => round(share * all as f64) as usize,
            Self::Sqrt => all.isqrt(),
            Self::Log2 => all.max(1).ilog2() as usize,
        };
        amount.max(1)
    }
}

/// Which features may meet on the way from a tree's root to a leaf.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interactions {
    /// Any, but only so many different ones.
    AtMost(usize),
    /// Those of any one group of columns. The columns that are in no group form one more.
    Groups(Vec<Vec<usize>>),
}

/// Which pairs of features an additive model gets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pairs {
    /// The most promising ones, if together they lower the held-out loss.
    #[default]
    Auto,
    /// So many of the most promising ones.
    Count(usize),
    /// These columns.
    Listed(Vec<[usize; 2]>),
}

impl Pairs {
    pub(crate) fn is_auto(&self) -> bool {
        *self == Self::Auto
    }
}

/// When to give up on further rounds. The model keeps the rounds up to the best one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EarlyStopping {
    /// The share of the training rows to hold out, unless validation rows are given.
    pub validation_fraction: f64,
    /// How many rounds without progress end the fit.
    pub n_iter_no_change: usize,
    /// A round is an improvement if the validation loss falls by over `tol` × min(the loss, 10 × its fall so
    /// far).
    pub tol: f64,
}

impl Default for EarlyStopping {
    fn default() -> Self {
        Self { validation_fraction: 0.1, n_iter_no_change: 50, tol: 1e-4 }
    }
}

/// Every setting of a fit. They are checked when it starts.
///
/// ```
/// use stumpwise::{Method, Options};
///
/// let options = Options { n_estimators: 200, max_depth: Some(3), ..Options::new(Method::Samme) };
/// assert!(options.check().is_ok());
/// assert!(Options { learning_rate: 0.0, ..options }.check().is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The algorithm.
    pub method: Method,
    /// The most rounds.
    pub n_estimators: usize,
    /// What each round's contribution is multiplied by.
    pub learning_rate: f64,
    /// The most splits from a tree's root to a leaf.
    pub max_depth: Option<usize>,
    /// The most leaves in a tree, which then grows best split first.
    pub max_leaf_nodes: Option<usize>,
    /// The fewest rows of positive weight in a leaf.
    pub min_samples_leaf: Amount,
    /// The fewest rows of positive weight in a node that is split.
    #[serde(skip_serializing_if = "is_two")]
    pub min_samples_split: Amount,
    /// The least that a split must gain, for each unit of the weight that its tree sees.
    #[serde(skip_serializing_if = "is_zero")]
    pub min_impurity_decrease: f64,
    /// The least share of the weight in a leaf.
    pub min_weight_fraction_leaf: f64,
    /// How many features, drawn anew for each node, a split may choose from.
    pub max_features: Option<Amount>,
    /// The share of the rows that each round's learner sees.
    pub subsample: f64,
    /// For each feature, 1 if the score may only rise with it, -1 if only fall, else 0. Or empty.
    pub monotonic_cst: Vec<i8>,
    /// Which features may interact, if not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interaction_cst: Option<Interactions>,
    /// The pairs of an additive model.
    #[serde(skip_serializing_if = "Pairs::is_auto")]
    pub interactions: Pairs,
    /// How a classification tree scores a split.
    pub criterion: Impurity,
    /// How an AdaBoost classifier shows its weights to the learner.
    pub sampling: Sampling,
    /// How scores become probabilities.
    pub calibration: Calibration,
    /// The L2 penalty on the leaf values of gradient boosting.
    pub l2_regularization: f64,
    /// Whether and when to stop early. Giving validation rows turns it on too.
    pub early_stopping: Option<EarlyStopping>,
    /// Fixes every random draw.
    pub seed: u64,
}

fn is_two(amount: &Amount) -> bool {
    *amount == Amount::Count(2)
}

fn is_zero(value: &f64) -> bool {
    *value == 0.0
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::Samme,
            n_estimators: 50,
            learning_rate: 1.0,
            max_depth: Some(1),
            max_leaf_nodes: None,
            min_samples_leaf: Amount::Count(1),
            min_samples_split: Amount::Count(2),
            min_impurity_decrease: 0.0,
            min_weight_fraction_leaf: 0.0,
            max_features: None,
            subsample: 1.0,
            monotonic_cst: Vec::new(),
            interaction_cst: None,
            interactions: Pairs::Auto,
            criterion: Impurity::Gini,
            sampling: Sampling::Reweight,
            calibration: Calibration::Fitted,
            l2_regularization: 0.0,
            early_stopping: None,
            seed: 0,
        }
    }
}

impl Options {
    pub(crate) fn is_monotonic(&self) -> bool {
        self.monotonic_cst.iter().any(|&direction| direction != 0)
    }

    pub(crate) fn needs_format_three(&self) -> bool {
        self.method.needs_objective()
            || self.method.has_log_link()
            || self.interaction_cst.is_some()
            || !is_two(&self.min_samples_split)
            || !is_zero(&self.min_impurity_decrease)
    }

    pub(crate) fn grows_stumps(&self) -> bool {
        self.max_depth == Some(1) || self.max_leaf_nodes == Some(2)
    }
}
