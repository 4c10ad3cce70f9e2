//! What a fit is given.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::booster::Progress;
use super::finish::Fitted;
use super::watched::{Scorer, Validated};
use super::weak_learner::WeakLearner;
use crate::algorithms::settled_method;
use crate::data::{Examples, Label, Table, Target};
use crate::objective::Objective;
use crate::options::{Options, require};
use crate::predict::Model;
use crate::tree::Exchange;
use crate::util::{CallbackError, Error, Result};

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
    pub(super) objective: Option<Arc<dyn Objective>>,
    pub(super) scorer: Option<Scorer<'a>>,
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
            objective: None,
            scorer: None,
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

    /// Gives [`Method::CustomLoss`](crate::Method::CustomLoss) its loss. The model predicts without it.
    pub fn objective(self, objective: impl Objective + 'static) -> Self {
        Self { objective: Some(Arc::new(objective)), ..self }
    }

    /// Has early stopping watch this score, of which more is better. The validation loss is its negative.
    pub fn scorer(
        self,
        scorer: impl FnMut(Validated) -> Result<f64, CallbackError> + Send + 'a,
    ) -> Self {
        Self { scorer: Some(Box::new(scorer)), ..self }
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
    ///
    /// To end it and keep the rounds, use [`start`](Self::start) and [`Booster::stop`](crate::Booster::stop).
    pub fn fit_with(self, mut report: impl FnMut(Progress) -> ControlFlow<()>) -> Result<Model> {
        Ok(self.run(|progress| report(progress).continue_value().ok_or(Error::Cancelled))?.model)
    }

    /// Runs the fit, and gives its warnings too. An error from `report` ends it.
    pub fn run(self, mut report: impl FnMut(Progress) -> Result<()>) -> Result<Fitted> {
        if let Some(loss) = self.options.method.additive_loss() {
            return self.fit_additive(loss, &mut report);
        }
        let mut booster = self.start()?;
        while let Some(progress) = booster.step()? {
            report(progress)?;
        }
        booster.finish()
    }

    /// Prepares to go through the rounds of `model` again, on `examples`.
    pub fn replay(model: &'a Model, examples: Examples<'a>) -> Self {
        let options = Options {
            method: settled_method(model),
            early_stopping: None,
            n_estimators: model.attempts.max(1),
            ..model.options.clone()
        };
        Self::new(&options, examples).warm_start(model)
    }

    /// [`Model::row_weights`] for a [`replay`](Self::replay), which can be given an [`objective`](Self::objective).
    pub fn row_weights(self, n_rounds: usize) -> Result<Vec<f64>> {
        let n_kept = self.earlier.map_or(0, |model| model.rounds.len());
        require(n_rounds <= n_kept, "n_rounds", || {
            format!("must be at most the model's {n_kept} rounds, but is {n_rounds}")
        })?;
        let mut booster = self.start()?;
        for _ in 0..n_rounds {
            booster.step()?;
        }
        Ok(booster.row_weights())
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
        Training { learner, ..Training::replay(self, examples) }.row_weights(n_rounds)
    }
}
