//! Refuses a fit whose parts do not go together, before any work is done.

use super::training::Training;
use crate::data::examples::{Examples, Target};
use crate::data::feature::{Feature, Label};
use crate::data::table::Table;
use crate::options::{Amount, Loss, Method, Options, Sampling, require};
use crate::predict::model::Model;
use crate::util::error::{MAX_CLASSES, Result, check_memory, ensure};

fn n_columns(examples: &Examples) -> Option<usize> {
    examples.table.as_ref().map(Table::n_columns)
}

impl Training<'_> {
    /// The classes' labels, or none for regression.
    pub(super) fn labels(&mut self) -> Result<Vec<Label>> {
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

    pub(super) fn check(&self, classes: &[Label]) -> Result<()> {
        self.options.check()?;
        self.examples.check(classes.len(), "")?;
        if let Some(validation) = &self.validation {
            validation.check(classes.len(), "_val")?;
            ensure!(
                n_columns(validation) == n_columns(&self.examples),
                Input,
                "X_val must have the same columns as X"
            );
        }
        self.check_classes(classes.len())?;
        self.check_learner()?;
        if let Some(model) = self.earlier {
            self.check_warm_start(model, classes)?;
        }
        check_memory(self.bytes_needed(classes.len()))
    }

    fn check_classes(&self, n_classes: usize) -> Result<()> {
        let options = &self.options;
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
        )
    }

    fn check_learner(&self) -> Result<()> {
        let options = &self.options;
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
        Ok(())
    }

    fn check_warm_start(&self, model: &Model, classes: &[Label]) -> Result<()> {
        let options = &self.options;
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
        // Dropping a constraint promises nothing new. Adding one would not bind the earlier rounds.
        let mut directions = options.monotonic_cst.iter().enumerate();
        let was_kept = |(column, direction): (usize, &i8)| {
            *direction == 0 || model.options.monotonic_cst.get(column) == Some(direction)
        };
        kept(model.rounds.is_empty() || directions.all(was_kept), "monotonic_cst")?;
        require(options.n_estimators >= model.attempts, "n_estimators", || {
            format!(
                "is {}, below the {} rounds already fitted; raise it, or turn warm_start off",
                options.n_estimators, model.attempts
            )
        })
    }

    fn bytes_needed(&self, n_classes: usize) -> usize {
        let (n_rows, n_stored) =
            (self.examples.target.len(), self.examples.table.as_ref().map_or(0, Table::n_stored));
        let n_bins =
            (n_stored as f64 * n_columns(&self.examples).unwrap_or(0) as f64).sqrt() as usize * 4;
        let per_class =
            if matches!(self.options.method, Method::Samme | Method::SammeR) { 8 } else { 48 };
        let for_rows = n_rows * (100 + per_class * n_classes);
        n_stored.saturating_mul(8).saturating_add(for_rows + 16 * n_bins * n_classes.max(2))
    }
}

/// `features` are those of all workers.
pub fn check_features(options: &Options, features: &[Feature]) -> Result<()> {
    let (directions, n_features) = (&options.monotonic_cst, features.len());
    require([0, n_features].contains(&directions.len()), "monotonic_cst", || {
        format!("has {} entries for {n_features} features; give one for each", directions.len())
    })?;
    for (index, (feature, &direction)) in features.iter().zip(directions).enumerate() {
        require(direction == 0 || !feature.is_unordered(), "monotonic_cst", || {
            format!(
                "cannot order {}, which is a category without an order; give it one, or set it to 0 there",
                feature.title(index)
            )
        })?;
    }
    let too_many = matches!(options.max_features, Some(Amount::Count(count)) if count > n_features);
    require(!too_many, "max_features", || format!("must be at most the {n_features} features of X"))
}
