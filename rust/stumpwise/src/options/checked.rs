//! Checks each option's range, and gives the tree grower the options that it needs.

use std::fmt::Display;

use super::method::Impurity;
use super::settings::{Amount, EarlyStopping, Interactions, Options};
use crate::util::{Error, Result};

/// Returns an [`Error::Option`] unless the condition holds.
pub fn require(holds: bool, name: &'static str, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Option { name, problem: problem() }) }
}

pub fn within(name: &'static str, value: impl Display, holds: bool, range: &str) -> Result<()> {
    require(holds, name, || format!("must be {range}, but is {value}"))
}

pub fn check_fraction(name: &'static str, value: f64) -> Result<()> {
    within(name, value, value > 0.0 && value < 1.0, "between 0 and 1")
}

fn check_amount(name: &'static str, amount: Amount, least: usize, others: &str) -> Result<()> {
    let is_valid = match amount {
        Amount::Count(count) => count >= least,
        Amount::Share(share) => share > 0.0 && share <= 1.0,
        Amount::Sqrt | Amount::Log2 => true,
    };
    within(
        name,
        amount,
        is_valid,
        &format!("a count of at least {least} or a fraction in (0, 1]{others}"),
    )
}

/// All that binning and the tree grower know of a fit. Only [`Self::check`] makes one.
#[non_exhaustive]
pub struct TreeOptions {
    pub max_depth: usize,
    pub max_leaves: Option<usize>,
    pub min_samples_leaf: Amount,
    pub min_samples_split: Amount,
    pub min_impurity_decrease: f64,
    pub interactions: Option<Interactions>,
    pub min_weight_fraction_leaf: f64,
    pub max_features: Option<Amount>,
    pub subsample: f64,
    /// Each feature's monotonic direction, or nothing where none has one.
    pub directions: Vec<i8>,
    pub impurity: Impurity,
    /// Whether the trees fit gradients, and so cannot read a row's weight off its hessian.
    pub fits_gradients: bool,
    pub has_raw_hessians: bool,
    pub are_stumps: bool,
    pub n_rounds: usize,
}

impl TreeOptions {
    /// Checks the range of every option that does not depend on the algorithm.
    pub fn check(options: &Options, fits_gradients: bool) -> Result<Self> {
        let &Options { n_estimators, learning_rate: rate, max_depth, subsample, .. } = options;
        let (penalty, share) = (options.l2_regularization, options.min_weight_fraction_leaf);
        within("n_estimators", n_estimators, n_estimators >= 1, "at least 1")?;
        within("learning_rate", rate, rate > 0.0 && rate <= 1e6, "above 0 and at most 1e6")?;
        within("max_depth", 0, max_depth != Some(0), "at least 1")?;
        let leaves = options.max_leaf_nodes.unwrap_or(2);
        within("max_leaf_nodes", leaves, leaves >= 2, "at least 2")?;
        check_amount("min_samples_leaf", options.min_samples_leaf, 1, "")?;
        let (fewest, decrease) = (options.min_samples_split, options.min_impurity_decrease);
        check_amount("min_samples_split", fewest, 2, "")?;
        within(
            "min_impurity_decrease",
            decrease,
            (0.0..f64::INFINITY).contains(&decrease),
            "finite and at least 0",
        )?;
        let allows_none = options.interaction_cst == Some(Interactions::AtMost(0));
        within("interaction_cst", 0, !allows_none, "at least 1 feature")?;
        check_amount(
            "max_features",
            options.max_features.unwrap_or(Amount::Sqrt),
            1,
            ", or sqrt or log2",
        )?;
        within("min_weight_fraction_leaf", share, (0.0..=0.5).contains(&share), "from 0 to 0.5")?;
        let is_fraction = subsample > 0.0 && subsample <= 1.0;
        within("subsample", subsample, is_fraction, "above 0 and at most 1")?;
        within("l2_regularization", penalty, (0.0..=1e100).contains(&penalty), "from 0 to 1e100")?;
        for sign in &options.monotonic_cst {
            within("monotonic_cst", sign, (-1..=1).contains(sign), "-1, 0 or 1 for each feature")?;
        }
        let EarlyStopping { validation_fraction, n_iter_no_change, tol } =
            options.early_stopping.unwrap_or_default();
        check_fraction("validation_fraction", validation_fraction)?;
        within("n_iter_no_change", n_iter_no_change, n_iter_no_change >= 1, "at least 1")?;
        within("tol", tol, tol >= 0.0 && tol.is_finite(), "finite and at least 0")?;
        Ok(Self {
            max_depth: max_depth.unwrap_or(usize::MAX),
            max_leaves: options.max_leaf_nodes,
            min_samples_leaf: options.min_samples_leaf,
            min_samples_split: fewest,
            min_impurity_decrease: decrease,
            interactions: options.interaction_cst.clone(),
            min_weight_fraction_leaf: share,
            max_features: options.max_features,
            subsample,
            directions: if options.is_monotonic() { options.monotonic_cst.clone() } else { vec![] },
            impurity: options.criterion,
            fits_gradients,
            has_raw_hessians: options.method.needs_objective(),
            are_stumps: options.grows_stumps(),
            n_rounds: n_estimators,
        })
    }
}
