//! The algorithms, and the options that name one of a few things.

use serde::{Deserialize, Serialize};

use super::Card;

/// The boosting algorithm.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Discrete AdaBoost, and SAMME for more than two classes.
    Samme,
    /// Real AdaBoost: leaves vote smoothed log class proportions.
    SammeR,
    /// Gentle AdaBoost, one class against the rest.
    Gentle,
    /// AdaBoost.MH: one split for all classes, and a real vote for each.
    Mh,
    /// AdaBoost.R2, for regression.
    R2(R2Loss),
    /// Newton steps on the logistic loss, from zero and without a penalty.
    LogitBoost,
    /// Boosting that gives up on rows it cannot fit. Two classes.
    RobustBoost {
        /// The share of rows to give up on. `None` searches for the smallest that can be met.
        error_goal: Option<f64>,
    },
    /// Gradient boosting with Newton leaves.
    Gradient(Loss),
    /// Gradient boosting on the loss given to [`Training::objective`](crate::Training::objective), from scores of zero.
    CustomLoss,
    /// A smooth curve for each feature, and tables for some [pairs](crate::Options::interactions). It is binned,
    /// and tunes itself. The loss is the log loss, squared error, or one with a log link.
    Additive(Loss),
    /// An additive model of two classes, with a few bins for each feature and whole points.
    Scorecard(Card),
}

impl Method {
    /// Whether its models have [`terms`](crate::Ensemble::terms) in place of rounds.
    pub fn is_additive(self) -> bool {
        self.additive_loss().is_some()
    }

    pub(crate) fn additive_loss(self) -> Option<Loss> {
        match self {
            Self::Additive(loss) => Some(loss),
            Self::Scorecard(_) => Some(Loss::LogLoss),
            _ => None,
        }
    }

    /// A scorecard's settings, which turn its scores into points.
    pub fn card(self) -> Option<Card> {
        if let Self::Scorecard(card) = self { Some(card) } else { None }
    }

    pub(crate) fn needs_objective(self) -> bool {
        self == Self::CustomLoss
    }

    pub(crate) fn has_log_link(self) -> bool {
        matches!(self, Self::Gradient(loss) | Self::Additive(loss) if loss.power().is_some())
    }

    /// Whether its scores can start from a table's [offset](crate::Table::with_offset).
    pub fn takes_offset(self) -> bool {
        matches!(self, Self::Gradient(_) | Self::LogitBoost | Self::CustomLoss | Self::Additive(_))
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
    /// For counts and rates. This and the next two have a log link.
    Poisson,
    /// For positive amounts.
    Gamma,
    /// For amounts that are often zero. Its power is from 1, which is Poisson's, to 2, the gamma's.
    Tweedie(f64),
}

impl Loss {
    /// Its power, if it is one of Tweedie's.
    pub(crate) fn power(self) -> Option<f64> {
        match self {
            Self::Poisson => Some(1.0),
            Self::Gamma => Some(2.0),
            Self::Tweedie(power) => Some(power),
            _ => None,
        }
    }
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
