//! What to fit. A model keeps its options, so these are plain data.

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};

/// The boosting algorithm.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Discrete AdaBoost, and SAMME for more than two classes.
    Samme,
    /// Real AdaBoost: leaves vote smoothed log class shares.
    SammeR,
    /// Gentle AdaBoost, one class against the rest.
    Gentle,
    /// AdaBoost.MH: one split for all classes, and a real vote for each.
    Mh,
    /// AdaBoost.R2, for regression.
    R2(R2Loss),
    /// Newton steps on the logistic loss, with a capped working response.
    LogitBoost,
    /// Boosting that gives up on rows it cannot fit. Two classes.
    RobustBoost {
        /// The share of rows to give up on. `None` searches for the smallest that can be met.
        error_goal: Option<f64>,
    },
    /// Gradient boosting with Newton leaves.
    Gradient(Loss),
}

impl Method {
    /// Whether the target is a number and not a class.
    pub fn is_regression(self) -> bool {
        matches!(
            self,
            Self::R2(_)
                | Self::Gradient(
                    Loss::SquaredError | Loss::AbsoluteError | Loss::Huber(_) | Loss::Quantile(_)
                )
        )
    }

    /// Whether it is one of the AdaBoost classifiers, which minimise the exponential loss.
    pub(crate) fn is_exponential(self) -> bool {
        matches!(self, Self::Samme | Self::SammeR | Self::Gentle | Self::Mh)
    }

    /// Whether its trees are fitted to gradients of a loss.
    pub(crate) fn is_gradient(self) -> bool {
        matches!(self, Self::LogitBoost | Self::Gradient(_))
    }

    /// Whether its scores are log-odds as they stand.
    pub(crate) fn is_log_loss(self) -> bool {
        matches!(self, Self::LogitBoost | Self::Gradient(Loss::LogLoss))
    }
}

/// How AdaBoost.R2 turns a row's error, as a share `r` of the largest, into its loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum R2Loss {
    /// r
    Linear,
    /// r²
    Square,
    /// 1 − exp(−r)
    Exponential,
}

/// What gradient boosting minimises.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Loss {
    /// The logistic or multinomial loss.
    LogLoss,
    /// AdaBoost's loss. Two classes.
    Exponential,
    /// Predicts the mean.
    SquaredError,
    /// Predicts the median.
    AbsoluteError,
    /// Squared up to this quantile of the absolute errors, and linear beyond it.
    Huber(f64),
    /// Predicts this quantile.
    Quantile(f64),
}

/// How a classification tree scores a split.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Impurity {
    /// The Gini index.
    #[default]
    Gini,
    /// Entropy, in bits.
    Entropy,
    /// The weighted error.
    Error,
}

/// How an AdaBoost classifier shows its weights to the weak learner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sampling {
    /// As weights.
    #[default]
    Reweight,
    /// As a draw with replacement, in proportion to the weights.
    Resample,
    /// As weights on a draw with equally many rows of each class (RUSBoost).
    Undersample,
}

/// How scores become probabilities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Calibration {
    /// By one scale, fitted for log loss.
    #[default]
    Fitted,
    /// As scikit-learn's AdaBoost does: scores are divided by the total vote. SAMME only.
    Sklearn,
}

/// A number of rows or features.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Amount {
    /// So many.
    Count(usize),
    /// This share of all.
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

    fn is_valid(self) -> bool {
        match self {
            Self::Count(count) => count >= 1,
            Self::Share(share) => share > 0.0 && share <= 1.0,
            Self::Sqrt | Self::Log2 => true,
        }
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
    /// The least relative fall in validation loss that counts as progress.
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
    /// What each round's vote is multiplied by.
    pub learning_rate: f64,
    /// The most splits from a tree's root to a leaf.
    pub max_depth: Option<usize>,
    /// The most leaves in a tree, which then grows best split first.
    pub max_leaf_nodes: Option<usize>,
    /// The fewest rows of positive weight in a leaf.
    pub min_samples_leaf: Amount,
    /// The least share of the weight in a leaf.
    pub min_weight_fraction_leaf: f64,
    /// How many features, drawn anew for each node, a split may choose from.
    pub max_features: Option<Amount>,
    /// The share of the rows that each round's learner sees.
    pub subsample: f64,
    /// For each feature, 1 if the score may only rise with it, -1 if only fall, else 0. Or empty.
    pub monotonic_cst: Vec<i8>,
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

impl Default for Options {
    fn default() -> Self {
        Self::new(Method::Samme)
    }
}

/// Returns an [`Error::Option`] unless the condition holds.
pub(crate) fn require(
    holds: bool,
    name: &'static str,
    problem: impl FnOnce() -> String,
) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Option { name, problem: problem() }) }
}

fn within(
    name: &'static str,
    value: impl std::fmt::Display,
    holds: bool,
    range: &str,
) -> Result<()> {
    require(holds, name, || format!("must be {range}, but is {value}"))
}

impl Options {
    /// The defaults of `method`.
    pub fn new(method: Method) -> Self {
        let (n_estimators, learning_rate, depth, l2_regularization) = match method {
            Method::Gradient(_) => (100, 0.1, 3, 1.0),
            Method::R2(_) => (50, 1.0, 3, 0.0),
            Method::RobustBoost { .. } => (500, 1.0, 1, 0.0),
            _ => (50, 1.0, 1, 0.0),
        };
        Self {
            method,
            n_estimators,
            learning_rate,
            max_depth: Some(depth),
            max_leaf_nodes: None,
            min_samples_leaf: Amount::Count(1),
            min_weight_fraction_leaf: 0.0,
            max_features: None,
            subsample: 1.0,
            monotonic_cst: Vec::new(),
            criterion: Impurity::Gini,
            sampling: Sampling::Reweight,
            calibration: Calibration::Fitted,
            l2_regularization,
            early_stopping: None,
            seed: 0,
        }
    }

    /// Checks each option's range, and that they go together.
    pub fn check(&self) -> Result<()> {
        self.check_ranges()?;
        let method = self.method;
        let only = |name, is_default: bool, applies: bool, whom: &str| {
            require(is_default || applies, name, || {
                format!("applies to {whom} only; leave it at its default")
            })
        };
        let is_robust = matches!(method, Method::RobustBoost { .. });
        only(
            "sampling",
            self.sampling == Sampling::Reweight,
            method.is_exponential(),
            "AdaBoost classifiers",
        )?;
        only(
            "criterion",
            self.criterion == Impurity::Gini,
            method.is_exponential() || is_robust,
            "AdaBoost classifiers and RobustBoost",
        )?;
        only(
            "calibration",
            self.calibration == Calibration::Fitted,
            method == Method::Samme,
            "the SAMME algorithm",
        )?;
        only(
            "l2_regularization",
            self.l2_regularization == 0.0,
            matches!(method, Method::Gradient(_)),
            "gradient boosting",
        )?;
        only(
            "learning_rate",
            self.learning_rate == 1.0,
            !is_robust,
            "algorithms other than RobustBoost",
        )?;
        require(
            !self.is_monotonic() || self.grows_stumps() || method.is_gradient(),
            "monotonic_cst",
            || "needs stumps with this algorithm; set max_depth=1, or use gradient boosting".into(),
        )
    }

    fn check_ranges(&self) -> Result<()> {
        const COUNT_OR_SHARE: &str = "a count of at least 1 or a fraction in (0, 1]";
        let is_fraction = |value: f64| value > 0.0 && value < 1.0;
        let (rate, penalty, share) =
            (self.learning_rate, self.l2_regularization, self.min_weight_fraction_leaf);
        within("n_estimators", self.n_estimators, self.n_estimators >= 1, "at least 1")?;
        within("learning_rate", rate, rate > 0.0 && rate <= 1e6, "above 0 and at most 1e6")?;
        within("max_depth", 0, self.max_depth != Some(0), "at least 1")?;
        let leaves = self.max_leaf_nodes.unwrap_or(2);
        within("max_leaf_nodes", leaves, leaves >= 2, "at least 2")?;
        within(
            "min_samples_leaf",
            self.min_samples_leaf,
            self.min_samples_leaf.is_valid(),
            COUNT_OR_SHARE,
        )?;
        within("min_weight_fraction_leaf", share, (0.0..=0.5).contains(&share), "from 0 to 0.5")?;
        let features = self.max_features.unwrap_or(Amount::Sqrt);
        within("max_features", features, features.is_valid(), COUNT_OR_SHARE)?;
        within(
            "subsample",
            self.subsample,
            Amount::Share(self.subsample).is_valid(),
            "above 0 and at most 1",
        )?;
        within("l2_regularization", penalty, (0.0..=1e100).contains(&penalty), "from 0 to 1e100")?;
        for direction in &self.monotonic_cst {
            within(
                "monotonic_cst",
                direction,
                (-1..=1).contains(direction),
                "-1, 0 or 1 for each feature",
            )?;
        }
        if let Some(EarlyStopping { validation_fraction, n_iter_no_change, tol }) =
            self.early_stopping
        {
            within(
                "validation_fraction",
                validation_fraction,
                is_fraction(validation_fraction),
                "between 0 and 1",
            )?;
            within("n_iter_no_change", n_iter_no_change, n_iter_no_change >= 1, "at least 1")?;
            within("tol", tol, tol >= 0.0 && tol.is_finite(), "finite and at least 0")?;
        }
        match self.method {
            Method::Gradient(Loss::Huber(share) | Loss::Quantile(share)) => {
                within("quantile", share, is_fraction(share), "between 0 and 1")
            }
            Method::RobustBoost { error_goal: Some(goal) } => {
                within("error_goal", goal, is_fraction(goal), "between 0 and 1")
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn is_monotonic(&self) -> bool {
        self.monotonic_cst.iter().any(|&direction| direction != 0)
    }

    pub(crate) fn grows_stumps(&self) -> bool {
        self.max_depth == Some(1) || self.max_leaf_nodes == Some(2)
    }

    /// Whether a round could come out differently under the same weights.
    pub(crate) fn is_random(&self) -> bool {
        self.sampling != Sampling::Reweight || self.subsample < 1.0 || self.max_features.is_some()
    }
}
