//! What the rest of the crate needs to know about an algorithm. Each one fills this in, in its file.

use std::sync::Arc;

use super::algorithm::Algorithm;
use crate::data::{Dataset, Task};
use crate::model::Combine;
use crate::objective::Objective;
use crate::options::{Loss, Method, Options, Sampling, TreeOptions, require};
use crate::util::Result;

/// What an algorithm starts from.
pub struct Setup<'a> {
    pub options: &'a Options,
    pub data: &'a Arc<Dataset>,
    /// The first scores of the fit that a warm start resumes.
    pub intercept: Option<&'a [f64]>,
    pub objective: Option<&'a Arc<dyn Objective>>,
}

/// An option that only some algorithms take.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Sampling,
    Criterion,
    Calibration,
    L2Regularization,
    LearningRate,
    CustomLearner,
}

/// What early stopping watches.
#[derive(Clone, Copy, PartialEq)]
pub enum Metric {
    /// This loss of the scores as they are.
    Loss(Loss),
    /// The log loss at the best scale, which the model then keeps for its probabilities.
    ScaledLogLoss,
    /// The change in the caller's own loss.
    CustomLoss,
}

/// What a round adds to the importance of its features.
#[derive(Clone, Copy)]
pub enum Importance {
    /// Its weight, as in scikit-learn's AdaBoost.
    Weight,
    /// Its splits' gains.
    Gain,
    /// Its fall in loss, capped at `per_gain` times its gain. The rest is due to class imbalance.
    FallInLoss { per_gain: f64 },
}

type Start = Box<dyn Fn(&Setup) -> Result<Box<dyn Algorithm>>>;

pub struct Spec {
    /// As messages name it.
    pub name: &'static str,
    pub start: Start,
    pub tasks: &'static [Task],
    pub defaults: Options,
    pub settings: &'static [Setting],
    /// Whether its own parameters are in range.
    pub validity: Result<()>,
    /// How it draws rows, where that is not the caller's choice.
    pub sampling: Option<Sampling>,
    pub combine: Combine,
    pub has_tree_per_class: bool,
    pub fits_gradients: bool,
    pub metric: Metric,
    pub importance: Importance,
    /// The error of a guess, if its rounds have an error.
    pub chance: Option<f64>,
    /// Whether a round's weight is twice the textbook's α.
    pub has_alpha: bool,
    /// Whether its training loss bounds its training error.
    pub loss_bounds_error: bool,
    /// Whether its stumps do poorly on many classes.
    pub has_weak_stumps: bool,
    /// The memory that each class takes for each row.
    pub bytes_per_class: usize,
}

impl Spec {
    /// A classifier of one tree a round, for an algorithm to adjust.
    pub fn new<A: Algorithm + 'static>(
        name: &'static str,
        start: impl Fn(&Setup) -> A + 'static,
    ) -> Self {
        Self::fallible(name, move |setup| Ok(start(setup)))
    }

    /// The same, for one that may refuse its rows.
    pub fn fallible<A: Algorithm + 'static>(
        name: &'static str,
        start: impl Fn(&Setup) -> Result<A> + 'static,
    ) -> Self {
        Self {
            name,
            start: Box::new(move |setup| Ok(Box::new(start(setup)?))),
            tasks: &[Task::Binary, Task::Multiclass],
            defaults: Options::default(),
            settings: &[Setting::LearningRate],
            validity: Ok(()),
            sampling: None,
            combine: Combine::Sum,
            has_tree_per_class: false,
            fits_gradients: false,
            metric: Metric::ScaledLogLoss,
            importance: Importance::Weight,
            chance: Some(0.5),
            has_alpha: false,
            loss_bounds_error: false,
            has_weak_stumps: false,
            bytes_per_class: 48,
        }
    }

    pub fn n_trees(&self, n_scores: usize) -> usize {
        if self.has_tree_per_class { n_scores } else { 1 }
    }

    /// Checks each option's range, and that the algorithm takes those that are set.
    pub fn check(&mut self, options: &Options) -> Result<TreeOptions> {
        let checked = TreeOptions::check(options, self.fits_gradients)?;
        std::mem::replace(&mut self.validity, Ok(()))?;
        let plain = Options::default();
        for (name, setting, is_default) in [
            ("sampling", Setting::Sampling, options.sampling == plain.sampling),
            ("criterion", Setting::Criterion, options.criterion == plain.criterion),
            ("calibration", Setting::Calibration, options.calibration == plain.calibration),
            ("l2_regularization", Setting::L2Regularization, options.l2_regularization == 0.0),
            ("learning_rate", Setting::LearningRate, options.learning_rate == 1.0),
        ] {
            require(is_default || self.settings.contains(&setting), name, || {
                format!("does not apply to {}; leave it at its default", self.name)
            })?;
        }
        require(
            options.interactions.is_auto() || matches!(options.method, Method::Additive(_)),
            "interactions",
            || "applies only to additive boosting; for trees, use interaction_cst".into(),
        )?;
        let may_constrain = checked.are_stumps || self.fits_gradients;
        require(may_constrain || !options.is_monotonic(), "monotonic_cst", || {
            "needs stumps with this algorithm; set max_depth=1, or use gradient boosting".into()
        })?;
        Ok(checked)
    }
}
