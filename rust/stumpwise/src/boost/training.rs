//! Checks what a fit is given, and sets up its loop.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::algorithms;
use super::booster::{Booster, Progress};
use super::examples::{Examples, Target};
use super::learner::{Learner, WeakLearner};
use super::problem::Problem;
use super::sampling::Sampler;
use super::stopping::{Source, Validation, hold_out};
use crate::base::error::{Error, MAX_CLASSES, Result, check_memory, ensure};
use crate::data::binned::BinnedTable;
use crate::data::binning::Fineness;
use crate::data::feature::{Feature, Label};
use crate::data::levels::Kept;
use crate::data::table::Table;
use crate::model::ensemble::{Combine, Ensemble, StopReason};
use crate::model::predict::Model;
use crate::model::stages::Stages;
use crate::options::{Amount, Impurity, Loss, Method, Options, Sampling, require};
use crate::tree::columns::{Exchange, Peers};
use crate::tree::grow::Grower;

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
    options: Options,
    examples: Examples<'a>,
    classes: Option<Vec<Label>>,
    validation: Option<Examples<'a>>,
    earlier: Option<&'a Model>,
    learner: Option<&'a mut dyn WeakLearner>,
    exchange: Option<&'a mut dyn Exchange>,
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

    /// Stops early, and fits the probability scale, by these rows. They are coded as the training rows are.
    pub fn validation(self, examples: Examples<'a>) -> Self {
        Self { validation: Some(examples), ..self }
    }

    /// Keeps the rounds and seed of `model`, and goes on to `n_estimators` in all.
    ///
    /// Categories must be coded by the model's own levels.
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

    /// Checks everything and bins the table. The caller then runs the rounds one by one.
    pub fn start(mut self) -> Result<Booster<'a>> {
        let classes = self.labels()?;
        self.check(&classes)?;
        let Self { mut options, examples, earlier, .. } = self;
        options.seed = earlier.map_or(options.seed, |model| model.options.seed);
        let prepare = |examples: &Examples| {
            let problem = Problem::new(examples, classes.len());
            if options.sampling == Sampling::Undersample { problem.balanced() } else { problem }
        };
        let (mut problem, mut held) = (prepare(&examples), None);
        if let (Some(rule), None, true) =
            (options.early_stopping, &self.validation, classes.len() != 1)
        {
            let (rest, part, rows) = hold_out(problem, rule.validation_fraction, options.seed)?;
            held = Some((part, Source::training(rows, rest.n_rows())));
            problem = rest;
        }
        let problem = Arc::new(problem);
        let algorithm = algorithms::new(&options, &problem, earlier.map(|model| &**model));

        let (learner, kept) = match (self.learner, &examples.table) {
            (Some(learner), _) => (Learner::Outside(learner), Kept::default()),
            (None, None) => {
                return Err(Error::Input(
                    "the built-in trees need a table; pass one, or a weak learner".into(),
                ));
            }
            (None, Some(table)) => {
                let kept = match earlier {
                    Some(model) => Kept { features: model.features.clone(), ..Kept::default() },
                    None => Kept::choose(table, &problem.weights)?,
                };
                let (peers, features) = Peers::join(self.exchange, kept.features)?;
                check_features(&options, &features)?;
                let data = BinnedTable::new(
                    &table.recoded(kept.recodings.clone()),
                    &features[peers.own.clone()],
                    fineness(&options, table.n_columns(), problem.n_classes),
                );
                let grower = Grower::new(
                    data,
                    peers,
                    &options,
                    &problem.weights,
                    features.len(),
                    algorithm.n_trees(),
                );
                (Learner::Trees(Box::new(grower)), Kept { features, ..kept })
            }
        };
        let given = self.validation.map(|rows| {
            (
                prepare(&rows),
                Source::Apart(rows.table.map(|table| table.recoded(kept.recodings.clone()))),
            )
        });

        // A search for RobustBoost's goal depends on the number of rounds, so it starts afresh.
        let earlier = earlier.filter(|model| !model.rounds.is_empty() && !algorithm.is_trial());
        let ensemble = Ensemble {
            features: kept.features,
            classes,
            intercept: algorithm.intercept(),
            combine: if matches!(options.method, Method::R2(_)) {
                Combine::Median
            } else {
                Combine::Sum
            },
            probability_scale: 1.0,
            stop_reason: StopReason::NEstimators,
            attempts: earlier.map_or(0, |model| model.attempts),
            error_goal: None,
            metadata: serde_json::Value::Null,
            rounds: Vec::new(),
            options,
        };
        let is_local = matches!(&learner, Learner::Trees(grower) if grower.peers.is_alone());
        let follow = || Stages::unrounded(&ensemble, problem.n_rows());
        let needs_scores =
            !ensemble.options.method.is_regression() && !ensemble.options.method.is_log_loss();
        let finished = earlier
            .map(|model| model.stop_reason)
            .filter(|reason| matches!(reason, StopReason::PerfectFit | StopReason::GoalMet));
        Ok(Booster {
            stop: if problem.n_classes > 0 && problem.n_present_classes() == 1 {
                Some(StopReason::OneClass)
            } else {
                finished
            },
            followed: (needs_scores && !is_local).then(follow).transpose()?,
            validation: given
                .or(held)
                .map(|(problem, source)| Validation::new(problem, source, &ensemble))
                .transpose()?,
            to_replay: earlier
                .map(|model| model.rounds.iter().rev().cloned().collect())
                .unwrap_or_default(),
            sampler: Sampler::new(&ensemble.options),
            draws: Vec::new(),
            problem,
            algorithm,
            learner,
            ensemble,
        })
    }

    fn labels(&mut self) -> Result<Vec<Label>> {
        let Target::Classes(classes) = self.examples.target else {
            ensure!(
                self.options.method.is_regression(),
                Input,
                "y holds values, but this method is for classification; pass classes"
            );
            return Ok(Vec::new());
        };
        let named = self.classes.take().or_else(|| Some(self.earlier?.classes.clone()));
        let count = named
            .as_ref()
            .map_or_else(|| classes.iter().max().map_or(0, |&last| last as usize + 1), Vec::len);
        ensure!(
            count <= MAX_CLASSES,
            Input,
            "y has {count} classes, over the limit of {MAX_CLASSES}; merge some, or use a regressor if y is a quantity"
        );
        let labels = named.unwrap_or_else(|| (0..count as i64).map(Label::from).collect());
        ensure!(
            Label::are_distinct(&labels),
            Input,
            "the class labels must be distinct and finite"
        );
        Ok(if self.options.method.is_regression() { Vec::new() } else { labels })
    }

    fn check(&self, classes: &[Label]) -> Result<()> {
        let (options, n_classes) = (&self.options, classes.len());
        options.check()?;
        self.examples.check(n_classes, "")?;
        let n_columns = |examples: &Examples| examples.table.as_ref().map(Table::n_columns);
        if let Some(validation) = &self.validation {
            validation.check(n_classes, "_val")?;
            ensure!(
                n_columns(validation) == n_columns(&self.examples),
                Input,
                "X_val must have the same columns as X"
            );
        }
        let needs_two = matches!(
            options.method,
            Method::RobustBoost { .. } | Method::Gradient(Loss::Exponential)
        );
        ensure!(
            !needs_two || n_classes <= 2,
            Input,
            "Only binary classification is supported by RobustBoost and the exponential loss, but y has {n_classes} classes; use another booster, or one model for each class"
        );
        require(!options.is_monotonic() || n_classes <= 2, "monotonic_cst", || {
            format!("needs two classes or a numeric target, but y has {n_classes} classes")
        })?;
        require(
            options.method != Method::Mh
                || n_classes <= 2
                || options.sampling == Sampling::Reweight,
            "sampling",
            || {
                "must be 'reweight' for AdaBoost.MH, which has a weight for each row and class"
                    .into()
            },
        )?;
        if self.learner.is_some() {
            require(matches!(options.method, Method::Samme | Method::R2(_)), "algorithm", || {
                "must be SAMME with an outside weak learner; the others vote from the leaves of the built-in trees".into()
            })?;
            require(!options.is_monotonic(), "monotonic_cst", || {
                "needs the built-in trees; set it on the weak learner".into()
            })?;
        }
        let is_plain =
            self.earlier.is_none() && self.validation.is_none() && self.learner.is_none();
        ensure!(
            self.exchange.is_none() || is_plain,
            Unsupported,
            "a fit across workers takes no warm start, validation table or outside learner"
        );
        if let Some(model) = self.earlier {
            let kept = |is_kept: bool, what: &str| {
                require(is_kept, "warm_start", || {
                    format!("needs the same {what} as the earlier fit; turn it off to fit afresh")
                })
            };
            let has_goal = options.method == Method::RobustBoost { error_goal: model.error_goal };
            kept(
                model.options.method == options.method || (has_goal && model.error_goal.is_some()),
                "algorithm and loss",
            )?;
            kept(model.classes == classes, "classes")?;
            kept(
                model.rounds.is_empty() || model.is_native() == self.learner.is_none(),
                "kind of weak learner",
            )?;
            kept(
                self.learner.is_some() || n_columns(&self.examples) == Some(model.features.len()),
                "columns",
            )?;
            require(options.n_estimators >= model.attempts, "n_estimators", || {
                format!(
                    "is {}, below the {} rounds already fitted; raise it, or turn warm_start off",
                    options.n_estimators, model.attempts
                )
            })?;
        }
        let (n_rows, n_stored) =
            (self.examples.target.len(), self.examples.table.as_ref().map_or(0, Table::n_stored));
        let n_bins =
            (n_stored as f64 * n_columns(&self.examples).unwrap_or(0) as f64).sqrt() as usize * 4;
        let per_class = if options.method == Method::Samme || options.method == Method::SammeR {
            8
        } else {
            48
        };
        check_memory(n_stored.saturating_mul(8).saturating_add(
            n_rows * (100 + per_class * n_classes) + 16 * n_bins * n_classes.max(2),
        ))
    }
}

fn check_features(options: &Options, features: &[Feature]) -> Result<()> {
    let (directions, n_features) = (&options.monotonic_cst, features.len());
    require([0, n_features].contains(&directions.len()), "monotonic_cst", || {
        format!("has {} entries for {n_features} features; give one for each", directions.len())
    })?;
    for (index, (feature, &direction)) in features.iter().zip(directions).enumerate() {
        require(direction == 0 || !feature.is_category(), "monotonic_cst", || {
            format!("cannot order {}, which is a category; set it to 0 there", feature.title(index))
        })?;
    }
    let too_many = matches!(options.max_features, Some(Amount::Count(count)) if count > n_features);
    require(!too_many, "max_features", || format!("must be at most the {n_features} features of X"))
}

/// Finer bins prune more, but every feature pays for them and only the best few are scanned.
fn fineness(options: &Options, n_columns: usize, n_classes: usize) -> Fineness {
    // A stump has one histogram to pay for, and a tree has one for each node.
    let by_width = if options.grows_stumps() { 8.0 } else { 6.5 } / (n_columns as f64).powf(0.3);
    let n_slots = if options.method.is_gradient() { 2 } else { n_classes.max(2) };
    // Late rounds and the error's plateaus prune worse, and entropy's bounds cost logarithms.
    let by_rounds = (options.n_estimators as f64 / 200.0).powf(0.3).clamp(1.0, 2.0);
    let by_criterion = match options.criterion {
        Impurity::Gini => 1.0,
        Impurity::Entropy => 0.7,
        Impurity::Error => 1.5,
    };
    let by_classes = (2.0 / n_slots as f64).powf(0.2);
    Fineness(by_width.clamp(2.4, 4.0) * by_rounds * by_criterion * by_classes)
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
        let mut options = Options {
            early_stopping: None,
            n_estimators: self.attempts.max(1),
            ..self.options.clone()
        };
        if let Method::RobustBoost { error_goal } = &mut options.method {
            *error_goal = self.error_goal;
        }
        let mut booster =
            Training { learner, ..Training::new(&options, examples) }.warm_start(self).start()?;
        for _ in 0..n_rounds {
            booster.step()?;
        }
        Ok(booster.row_weights())
    }
}
