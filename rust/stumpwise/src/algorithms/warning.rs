//! What a fit has to say about its own result.

use std::fmt;

use crate::binning::Kept;

/// A sign that a fit is not what its caller can have meant. Its text names the remedy.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// The weights or scores left the range of floats.
    Underflow {
        /// The rounds that were kept.
        n_rounds: usize,
    },
    /// No weak learner did better than chance.
    NoBetterThanChance,
    /// The stumps of SAMME or SAMME.R cannot tell so many classes apart.
    TooManyClassesForStumps {
        /// The share of the validation or training weight that the model gets wrong.
        error: f64,
        /// The classes that have weight.
        n_classes: usize,
    },
    /// AdaBoost.R2 fits its training rows worse than its first round did alone.
    WorseThanFirstRound {
        /// The model's squared error over the first round's.
        ratio: f64,
    },
    /// The validation loss was still falling at the last round.
    OutOfRounds {
        /// The rounds that were allowed.
        n_estimators: usize,
    },
    /// No term of an additive model or scorecard helped the held-out rows.
    ConstantModel,
    /// A scorecard lacks a telling feature, because its telling values have too few rows for a bin.
    TooRareForCard {
        /// The column's name, or its number.
        column: String,
    },
    /// A warm start was given rows of one class, and added no round.
    OneClassInWarmStart,
    /// Most rows of a category have levels too rare to learn from, and count as missing.
    MostlyIgnoredColumn {
        /// The column's name, or its number.
        column: String,
        /// The share of its present values that count as missing.
        share: f64,
    },
}

impl Warning {
    pub(crate) fn about_columns(kept: &Kept) -> Vec<Self> {
        let ignored = |&(column, share): &(usize, f64)| Self::MostlyIgnoredColumn {
            column: kept.features[column].title(column),
            share,
        };
        kept.mostly_ignored.iter().map(ignored).collect()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Underflow { n_rounds } => write!(
                out,
                "Boosting stopped after {n_rounds} rounds, because its weights left the range of floating point. Lower learning_rate."
            ),
            Self::NoBetterThanChance => out.write_str(
                "No weak learner did better than chance, so the model predicts the class prior. Raise max_depth to let features interact, or check that X says something about y.",
            ),
            Self::TooManyClassesForStumps { error, n_classes } => write!(
                out,
                "Discrete stumps and those of SAMME.R do poorly on many classes: with {n_classes}, this model gets {:.0}% of the rows wrong. Set algorithm='gentle', or raise max_depth.",
                100.0 * error
            ),
            Self::WorseThanFirstRound { ratio } => write!(
                out,
                "AdaBoost.R2 ended worse than its first tree, with {:.0}% more squared error on the training rows: it chases noisy targets. Set early_stopping=True, lower learning_rate, or use GradientBoostingRegressor.",
                100.0 * (ratio - 1.0)
            ),
            Self::OutOfRounds { n_estimators } => write!(
                out,
                "The validation loss was still falling when the fit ran out of rounds, at n_estimators={n_estimators}. Raise it, to {} say, and early stopping will choose how many to keep.",
                n_estimators.saturating_mul(4).max(5000)
            ),
            Self::ConstantModel => out.write_str(
                "No feature lowered the held-out loss, so the model is a constant. Check y for outliers, and that X says something about it. Give the difference of two nearly equal columns as a column.",
            ),
            Self::TooRareForCard { column } => write!(
                out,
                "The card leaves off {column}, although it matters: too few rows have its telling values to fill a bin. Lower min_bin_fraction to keep it."
            ),
            Self::OneClassInWarmStart => out.write_str(
                "y has only one class, so the warm start added no rounds. Pass rows of at least two classes.",
            ),
            Self::MostlyIgnoredColumn { column, share } => write!(
                out,
                "The model ignores {column} in {:.0}% of its rows: their levels are too rare or too many to learn from, and count as missing. Drop it if it is an ID or free text. Otherwise merge its levels, make it a number, or repeat the rows that a weight stands for.",
                100.0 * share
            ),
        }
    }
}
