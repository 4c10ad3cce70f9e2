//! Turns a [`Training`] into an additive model.

use std::sync::Arc;

use super::booster::Progress;
use super::checks::check_features;
use super::finish::Fitted;
use super::training::Training;
use crate::algorithms::{self, Setup, Warning};
use crate::binning::Kept;
use crate::model::{Ensemble, StopReason};
use crate::options::{Loss, Options, Pairs, require};
use crate::predict::Model;
use crate::util::{Error, Result, ensure};

impl Training<'_> {
    pub(super) fn fit_additive(
        mut self,
        loss: Loss,
        report: &mut dyn FnMut(Progress) -> Result<()>,
    ) -> Result<Fitted> {
        let classes = self.labels()?;
        let mut spec = algorithms::spec(self.options.method, classes.len());
        spec.check(&self.options)?;
        let Options { method, seed, .. } = self.options;
        let (monotonic_cst, interactions) =
            (self.options.monotonic_cst.clone(), self.options.interactions.clone());
        let is_plain =
            self.options == Options { seed, monotonic_cst, interactions, ..Options::new(method) };
        let is_alone =
            self.validation.is_none() && self.earlier.is_none() && self.learner.is_none();
        ensure!(
            is_plain && is_alone && self.exchange.is_none() && self.scorer.is_none(),
            Unsupported,
            "an additive model tunes itself, on one machine; give it only interactions, monotonic_cst and a seed"
        );
        let data = Arc::new(self.dataset(&self.examples, classes.len(), "")?);
        self.check(&spec, &data, &classes)?;
        let table = self
            .examples
            .table
            .as_ref()
            .ok_or_else(|| Error::Input("an additive model needs a table".into()))?;
        let kept = Kept::choose(table, &data)?;
        check_features(&self.options, &kept.features)?;
        check_pairs(&self.options, &kept)?;
        let mut warnings = Warning::about_columns(&kept);
        let setup = Setup { options: &self.options, data: &data, intercept: None, objective: None };
        let intercept = (spec.start)(&setup)?.intercept().map(Vec::from).unwrap_or_default();
        let mut model = Ensemble::starting(kept.features, classes, intercept, self.options);
        model.stop_reason = StopReason::EarlyStopping;
        if data.has_one_class() {
            (model.stop_reason, model.intercept) = (StopReason::OneClass, data.prior());
        } else {
            let mut report = |n_rounds, loss| {
                let (attempts, validation_loss) = (n_rounds, Some(loss));
                report(Progress {
                    attempts,
                    n_rounds,
                    is_new_round: true,
                    loss: None,
                    error: None,
                    validation_loss,
                })
            };
            warnings.extend(crate::additive::fit(
                &mut model,
                loss,
                (&table.recoded(kept.recodings), &data),
                &mut report,
            )?);
        }
        Ok(Fitted {
            model: Model::trusted(model),
            training_error: None,
            warnings,
            draws: Vec::new(),
        })
    }
}

fn check_pairs(options: &Options, Kept { features, .. }: &Kept) -> Result<()> {
    let Pairs::Listed(pairs) = &options.interactions else { return Ok(()) };
    let mut seen = std::collections::HashSet::new();
    for &[a, b] in pairs {
        require(
            a != b && a.max(b) < features.len() && seen.insert([a.min(b), a.max(b)]),
            "interactions",
            || {
                format!(
                    "holds ({a}, {b}); each pair must be new, and of two different columns from 0 to {}",
                    features.len() - 1
                )
            },
        )?;
        for column in [a, b] {
            require(
                options.monotonic_cst.get(column).is_none_or(|&sign| sign == 0),
                "interactions",
                || {
                    format!(
                        "pairs {}, which could undo its monotonic_cst; drop one or the other",
                        features[column].title(column)
                    )
                },
            )?;
        }
    }
    Ok(())
}
