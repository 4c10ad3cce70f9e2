//! Turns a checked [`Training`] into the state of the round loop.

use std::sync::Arc;

use super::booster::Booster;
use super::checks::check_features;
use super::early_stopping::{Source, Validation, hold_out};
use super::sampling::Sampler;
use super::training::Training;
use super::weak_learner::Learner;
use crate::algorithms::warning::Warning;
use crate::algorithms::{self, Algorithm};
use crate::binning::bin_count::BinCount;
use crate::binning::categories::Kept;
use crate::binning::evidence::{Evidence, FEW_LEVELS};
use crate::binning::table::BinnedTable;
use crate::data::dataset::Dataset;
use crate::data::examples::Examples;
use crate::data::feature::{Feature, Label};
use crate::data::recoding::Recoding;
use crate::model::ensemble::{Combine, Ensemble, StopReason};
use crate::options::{Method, Options, Sampling};
use crate::predict::staged::Stages;
use crate::tree::distributed::Peers;
use crate::tree::grower::Grower;
use crate::util::error::{Error, Result};
use crate::util::parallel;

impl<'a> Training<'a> {
    /// Checks everything and bins the table. The caller then runs the rounds one by one.
    pub fn start(mut self) -> Result<Booster<'a>> {
        let classes = self.labels()?;
        self.check(&classes)?;
        self.options.seed = self.earlier.map_or(self.options.seed, |model| model.options.seed);

        let (data, held) = self.hold_out(self.data(&self.examples, classes.len()))?;
        let data = Arc::new(data);
        let algorithm = algorithms::new(&self.options, &data, self.earlier.map(|model| &**model));
        let (learner, Kept { features, recodings, mostly_ignored }) =
            self.make_learner(&data, algorithm.n_trees())?;
        let ignored = |&(column, share): &(usize, f64)| Warning::MostlyIgnoredColumn {
            column: features[column].title(column),
            share,
        };
        let warnings = mostly_ignored.iter().map(ignored).collect();
        let mut given = None;
        if let Some(rows) = &self.validation {
            let table = match &rows.table {
                Some(table) if table.features().is_some() => {
                    Some(table.for_model(&features)?.into_owned())
                }
                table => table.as_ref().map(|table| table.recoded(recodings)),
            };
            given = Some((self.data(rows, classes.len()), Source::Apart(table)));
        }

        let ensemble = empty_ensemble(self.options, features, classes, &*algorithm);
        let validation =
            given.or(held).map(|(rows, source)| Validation::new(rows, source, &ensemble));
        let method = ensemble.options.method;
        let is_local = matches!(&learner, Learner::Trees(grower) if grower.peers.is_alone());
        let must_follow = !is_local && !method.is_regression() && !method.is_log_loss();
        let mut booster = Booster {
            stop: (data.n_classes > 0 && data.n_present_classes() == 1)
                .then_some(StopReason::OneClass),
            followed: must_follow
                .then(|| Stages::unrounded(&ensemble, data.n_rows()))
                .transpose()?,
            validation: validation.transpose()?,
            sampler: Sampler::new(&ensemble.options),
            to_replay: Vec::new(),
            draws: Vec::new(),
            warnings,
            data,
            algorithm,
            learner,
            ensemble,
        };
        if let Some(model) = self.earlier {
            booster.resume(model);
        }
        Ok(booster)
    }

    fn data(&self, examples: &Examples, n_classes: usize) -> Dataset {
        let data = Dataset::new(examples, n_classes);
        if self.options.sampling == Sampling::Undersample { data.balanced() } else { data }
    }

    /// Sets rows aside, if the fit stops early and was given none to stop by.
    fn hold_out(&self, data: Dataset) -> Result<(Dataset, Option<(Dataset, Source<'a>)>)> {
        let is_needed = self.validation.is_none() && data.n_classes != 1;
        let Some(rule) = self.options.early_stopping.filter(|_| is_needed) else {
            return Ok((data, None));
        };
        let (rest, held, rows) = hold_out(data, rule.validation_fraction, self.options.seed)?;
        let source = Source::training(rows, rest.n_rows());
        Ok((rest, Some((held, source))))
    }

    /// The weak learner, and the features that it reads.
    fn make_learner(&mut self, data: &Dataset, n_trees: usize) -> Result<(Learner<'a>, Kept)> {
        if let Some(learner) = self.learner.take() {
            return Ok((Learner::Custom(learner), Kept::default()));
        }
        let missing =
            || Error::Input("the built-in trees need a table; pass one, or a weak learner".into());
        let (table, options) = (self.examples.table.as_ref().ok_or_else(missing)?, &self.options);
        let Kept { features, recodings, mut mostly_ignored } = match self.earlier {
            Some(model) => Kept {
                recodings: Recoding::for_model(
                    table.features().unwrap_or(&model.features),
                    &model.features,
                )?,
                features: model.features.clone(),
                ..Kept::default()
            },
            None => Kept::choose(table, data)?,
        };
        let table = table.recoded(recodings.clone());
        let large = features
            .iter()
            .enumerate()
            .filter(|(_, feature)| feature.is_unordered() && feature.levels.len() > FEW_LEVELS);
        let large: Vec<_> = large.map(|(column, feature)| (column, feature.levels.len())).collect();
        let telling =
            parallel::map(&large, 4 * large.len() * table.n_rows(), |&(column, n_levels)| {
                (column, Evidence::measure(&table, column, n_levels, data))
            });
        let (peers, features) = Peers::join(self.exchange.take(), features)?;
        check_features(options, &features)?;
        let bin_count = BinCount::choose(options, table.n_columns(), data.n_classes);
        let binned = BinnedTable::new(&table, &features[peers.own.clone()], bin_count);
        mostly_ignored.iter_mut().for_each(|(column, _)| *column += peers.own.start);
        let grower = Grower::new(
            binned,
            peers,
            options,
            &data.weights,
            features.len(),
            n_trees,
            telling.into_iter().collect(),
        );
        Ok((Learner::Trees(Box::new(grower)), Kept { features, recodings, mostly_ignored }))
    }
}

impl Booster<'_> {
    /// Has the first steps go through the rounds of an earlier fit.
    fn resume(&mut self, earlier: &Ensemble) {
        // A search for RobustBoost's goal depends on the number of rounds, so it starts afresh.
        if earlier.rounds.is_empty() || self.algorithm.is_trial() {
            return;
        }
        if self.stop == Some(StopReason::OneClass) {
            self.warnings.push(Warning::OneClassInWarmStart);
            self.ensemble.probability_scale = earlier.probability_scale;
        }
        let is_finished =
            matches!(earlier.stop_reason, StopReason::PerfectFit | StopReason::GoalMet);
        self.stop = self.stop.or(is_finished.then_some(earlier.stop_reason));
        self.ensemble.attempts = earlier.attempts;
        self.to_replay = earlier.rounds.iter().rev().cloned().collect();
    }
}

fn empty_ensemble(
    options: Options,
    features: Vec<Feature>,
    classes: Vec<Label>,
    algorithm: &dyn Algorithm,
) -> Ensemble {
    Ensemble {
        features,
        classes,
        intercept: algorithm.intercept(),
        combine: if matches!(options.method, Method::R2(_)) {
            Combine::Median
        } else {
            Combine::Sum
        },
        probability_scale: 1.0,
        stop_reason: StopReason::NEstimators,
        attempts: 0,
        error_goal: None,
        metadata: serde_json::Value::Null,
        rounds: Vec::new(),
        options,
    }
}
