//! What a fit is given.

use std::ops::ControlFlow;

use super::booster::Progress;
use super::weak_learner::WeakLearner;
use crate::algorithms::settled_method;
use crate::data::{Examples, Label, Table, Target};
use crate::options::{Options, require};
use crate::predict::Model;
use crate::tree::Exchange;
use crate::util::{Error, Result};

/// Fits a model to equally weighted rows. [`Training`] has everything else.
pub fn fit(options: &Options, table: &Table, target: Target) -> Result<Model> {
    Training::new(options, Examples::new(table, target)).fit()
}

/// A fit that has not started yet.
///
/// ```
/// use std::ops::ControlFlow;
/// use stumpwise::{Examples, Options, Table, Target, Training};
///
/// let table = Table::from_rows(&[1.0, 2.0, 3.0, 4.0, 5.0], 1)?;
/// let examples = Examples::new(&table, Target::Classes(&[0, 1, 1, 0, 1])).weighted(&[1.0, 2.0, 1.0, 1.0, 1.0]);
/// let model = Training::new(&Options::default(), examples).classes(["no", "yes"]).fit_with(|progress| {
///     println!("round {}: error {:?}", progress.attempts, progress.error);
///     ControlFlow::Continue(())
/// })?;
/// assert_eq!(model.predict(&table)?, [0.0, 1.0, 1.0, 0.0, 1.0]);
/// # Ok::<(), stumpwise::Error>(())
/// ```
#[must_use]
pub struct Training<'a> {
    pub(super) options: Options,
    pub(super) examples: Examples<'a>,
    pub(super) classes: Option<Vec<Label>>,
    pub(super) validation: Option<Examples<'a>>,
    pub(super) earlier: Option<&'a Model>,
    pub(super) learner: Option<&'a mut dyn WeakLearner>,
    pub(super) exchange: Option<&'a mut dyn Exchange>,
}

impl<'a> Training<'a> {
    /// A fit of the built-in trees to `examples`.
    pub fn new(options: &Options, examples: Examples<'a>) -> Self {
        Self {
            options: options.clone(),
            examples,
            classes: None,
            validation: None,
            earlier: None,
            learner: None,
            exchange: None,
        }
    }

    /// Names the classes, in the order of their numbers. By default they are those numbers.
    pub fn classes(self, labels: impl IntoIterator<Item = impl Into<Label>>) -> Self {
        Self { classes: Some(labels.into_iter().map(Into::into).collect()), ..self }
    }

    /// Stops early, and fits the probability scale, by these rows.
    ///
    /// Unless their table has features of its own, they are coded as the training rows are.
    pub fn validation(self, examples: Examples<'a>) -> Self {
        Self { validation: Some(examples), ..self }
    }

    /// Keeps the rounds and seed of `model`, and goes on to `n_estimators` in all.
    ///
    /// A table without features must code its categories by the model's own levels.
    pub fn warm_start(self, model: &'a Model) -> Self {
        Self { earlier: Some(model), ..self }
    }

    /// Boosts `learner` in place of the built-in trees.
    pub fn learner(self, learner: &'a mut dyn WeakLearner) -> Self {
        Self { learner: Some(learner), ..self }
    }

    /// Makes this one of several workers, each with some of the columns. All get the same model.
    pub fn exchange(self, exchange: &'a mut dyn Exchange) -> Self {
        Self { exchange: Some(exchange), ..self }
    }

    /// Runs the whole fit.
    pub fn fit(self) -> Result<Model> {
        self.fit_with(|_| ControlFlow::Continue(()))
    }

    /// Runs the fit, and calls `report` after each round. Breaking gives [`Error::Cancelled`].
    pub fn fit_with(self, mut report: impl FnMut(Progress) -> ControlFlow<()>) -> Result<Model> {
        let mut booster = self.start()?;
        while let Some(progress) = booster.step()? {
            report(progress).continue_value().ok_or(Error::Cancelled)?;
        }
        Ok(booster.finish()?.model)
    }
}

impl Model {
    /// The share of the weight that boosting puts on each of these rows after `n_rounds` rounds.
    ///
    /// For gradient boosting and LogitBoost that is the size of the row's gradient. `learner` is
    /// the one that was boosted, if it was not the built-in tree.
    pub fn row_weights<'a>(
        &'a self,
        examples: Examples<'a>,
        n_rounds: usize,
        learner: Option<&'a mut dyn WeakLearner>,
    ) -> Result<Vec<f64>> {
        require(n_rounds <= self.rounds.len(), "n_rounds", || {
            format!("must be at most the model's {} rounds, but is {n_rounds}", self.rounds.len())
        })?;
        let options = Options {
            method: settled_method(self),
            early_stopping: None,
            n_estimators: self.attempts.max(1),
            ..self.options.clone()
        };
        let mut booster =
            Training { learner, ..Training::new(&options, examples) }.warm_start(self).start()?;
        for _ in 0..n_rounds {
            booster.step()?;
        }
        Ok(booster.row_weights())
    }
}
