//! Refuses options that are out of range, or that do not go together.

use super::{Amount, Calibration, EarlyStopping, Impurity, Loss, Method, Options, Sampling};
use crate::util::error::{Error, Result};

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
}
