//! Refuses a fit whose parts do not go together, before any work is done.

use super::training::Training;
use crate::algorithms::{Setting, Spec, settled_method};
use crate::data::{Dataset, Feature, Label, Table, Target, Task, check_takes_offset};
use crate::options::{Amount, Interactions, Options, require};
use crate::predict::Model;
use crate::util::{MAX_CLASSES, Result, check_memory, ensure};

impl Training<'_> {
    /// The classes' labels, or none for regression.
    pub(super) fn labels(&mut self) -> Result<Vec<Label>> {
        let is_regression = self.options.method.is_regression();
        let Target::Classes(classes) = self.examples.target else {
            ensure!(
                is_regression,
                "y holds values, but this method is for classification; pass classes"
            );
            return Ok(Vec::new());
        };
        let named = self.classes.take().or_else(|| Some(self.earlier?.classes.clone()));
        let numbered = || classes.iter().max().map_or(1, |&last| last as usize + 1);
        let count = named.as_ref().map_or_else(numbered, Vec::len);
        ensure!(
            count <= MAX_CLASSES,
            "y has {count} classes, over the limit of {MAX_CLASSES}; merge some, or use a regressor if y is a quantity"
        );
        let labels = named.unwrap_or_else(|| (0..count as i64).map(Label::from).collect());
        ensure!(Label::are_distinct(&labels), "the class labels must be distinct and finite");
        let takes_classes = !is_regression || self.options.method.needs_objective();
        Ok(if takes_classes { labels } else { Vec::new() })
    }

    pub(super) fn check(&self, spec: &Spec, data: &Dataset, classes: &[Label]) -> Result<()> {
        let (options, n_columns, n_classes) =
            (&self.options, self.examples.n_columns(), classes.len());
        let is_alike = self.validation.as_ref().is_none_or(|rows| rows.n_columns() == n_columns);
        ensure!(is_alike, "X_val must have the same columns as X");
        ensure!(
            spec.tasks.contains(&data.task()),
            "Only binary classification is supported by {}, but y has {n_classes} classes; use another booster, or one model for each class",
            spec.name
        );
        let has_offset = self.examples.has_offset();
        if has_offset {
            check_takes_offset(options.method)?;
        }
        ensure!(
            self.validation.as_ref().is_none_or(|rows| rows.has_offset() == has_offset),
            "offset and offset_val go together when there is an X_val; pass both, or neither"
        );
        require(options.method.needs_objective() == self.objective.is_some(), "loss", || {
            "of your own needs both the method CustomLoss and its objective".into()
        })?;
        let has_one_score = data.task() != Task::Multiclass;
        require(has_one_score || !options.is_monotonic(), "monotonic_cst", || {
            format!("needs two classes or a numeric target, but y has {n_classes} classes")
        })?;
        if self.learner.is_some() {
            require(spec.settings.contains(&Setting::CustomLearner), "algorithm", || {
                "must be SAMME with a custom base estimator; the others vote from the leaves of the built-in trees".into()
            })?;
            require(!options.is_monotonic(), "monotonic_cst", || {
                "needs the built-in trees; set it on the base estimator".into()
            })?;
        }
        let is_plain =
            self.earlier.is_none() && self.validation.is_none() && self.learner.is_none();
        ensure!(
            self.exchange.is_none() || is_plain,
            Unsupported,
            "a fit across workers takes no warm start, validation table or custom base estimator"
        );
        self.earlier.map_or(Ok(()), |model| self.check_warm_start(model, classes))?;

        check_memory(bytes_needed(self.examples.table.as_ref(), options, spec, data))
    }

    fn check_warm_start(&self, model: &Model, classes: &[Label]) -> Result<()> {
        let (options, is_custom) = (&self.options, self.learner.is_some());
        let methods = [model.options.method, settled_method(model)];
        // Dropping a constraint promises nothing new. Adding one would not bind the earlier rounds.
        let was_kept = |(column, direction): (usize, &i8)| {
            *direction == 0 || model.options.monotonic_cst.get(column) == Some(direction)
        };
        ensure!(
            !model.is_compact(),
            Unsupported,
            "a compact model has lost the order of its rounds, which warm_start and row_weights need; use the model that it came from"
        );
        let is_new = model.rounds.is_empty();
        let interactions = [&None, &model.options.interaction_cst];
        for (what, is_same) in [
            ("algorithm and loss", methods.contains(&options.method)),
            ("classes", model.classes == classes),
            ("kind of weak learner", is_new || model.is_native() != is_custom),
            ("columns", is_custom || self.examples.n_columns() == Some(model.features.len())),
            ("monotonic_cst", is_new || options.monotonic_cst.iter().enumerate().all(was_kept)),
            ("interaction_cst", is_new || interactions.contains(&&options.interaction_cst)),
        ] {
            require(is_same, "warm_start", || {
                format!("needs the same {what} as the earlier fit; turn it off to fit afresh")
            })?;
        }
        model.check_room_to_copy()?;
        let (wanted, fitted) = (options.n_estimators, model.attempts);
        require(wanted >= fitted, "n_estimators", || {
            format!(
                "is {wanted}, below the {fitted} rounds already fitted; raise it, or turn warm_start off"
            )
        })
    }
}

/// About the most that a fit holds, apart from its trees.
fn bytes_needed(table: Option<&Table>, options: &Options, spec: &Spec, data: &Dataset) -> usize {
    let [n_stored, n_columns] =
        table.map_or([0; 2], |own| [own.n_stored(), own.n_columns()]).map(|count| count as f64);
    let (n_rows, n_classes) = (data.n_rows() as f64, data.n_classes as f64);
    if options.method.is_additive() {
        return (2.0 * n_rows * n_columns
            + (100.0 + 100.0 * data.n_scores() as f64) * n_rows
            + 200.0 * n_columns) as usize;
    }
    let per_value = if n_stored < n_rows * n_columns { 16.0 } else { 8.0 };
    let copy = table.and_then(Table::sparse_rows).map_or(0.0, |_| 16.0 * (n_stored + n_columns));
    let n_bins = 4.0 * (n_stored * n_columns).sqrt();
    let bytes = per_value * n_stored
        + copy
        + 200.0 * n_columns
        + (100.0 + spec.bytes_per_class as f64 * n_classes) * n_rows
        + 16.0 * n_classes.max(2.0) * n_bins;
    bytes as usize
}

/// `features` are those of all workers.
pub fn check_features(options: &Options, features: &[Feature]) -> Result<()> {
    let (directions, n_features) = (&options.monotonic_cst, features.len());
    require([0, n_features].contains(&directions.len()), "monotonic_cst", || {
        format!("has {} entries for {n_features} features; give one for each", directions.len())
    })?;
    for (index, (feature, &direction)) in features.iter().zip(directions).enumerate() {
        require(direction == 0 || !feature.is_unordered(), "monotonic_cst", || {
            let column = feature.title(index);
            format!(
                "cannot order {column}, which is a category without an order; give it one, or set it to 0 there"
            )
        })?;
    }
    if let Some(Interactions::Groups(groups)) = &options.interaction_cst {
        let last = groups.iter().flatten().max().unwrap_or(&0);
        require(*last < n_features, "interaction_cst", || {
            format!("holds {last}, but the columns of X are numbered from 0 to {}", n_features - 1)
        })?;
    }
    let too_many = matches!(options.max_features, Some(Amount::Count(count)) if count > n_features);
    require(!too_many, "max_features", || format!("must be at most the {n_features} features of X"))
}
