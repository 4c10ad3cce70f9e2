//! Turns a [`Training`] into the state of the round loop.

use std::sync::Arc;

use super::booster::{Booster, Records};
use super::checks::check_features;
use super::early_stopping::{Validation, hold_out};
use super::sampling::Sampler;
use super::tracked::Tracked;
use super::training::Training;
use super::watched::Watched;
use super::weak_learner::Learner;
use crate::algorithms::{self, GoalSearch, Metric, Setup, Warning};
use crate::binning::{BinnedTable, Evidence, Kept};
use crate::data::{ClassWeight, Dataset, Examples, Recoding};
use crate::model::{Ensemble, StopReason};
use crate::options::{Sampling, TreeOptions};
use crate::predict::Stages;
use crate::tree::{Grower, Peers};
use crate::util::{Error, Result, ensure};

impl<'a> Training<'a> {
    /// Checks everything and bins the table. The caller then runs the rounds one by one.
    pub fn start(mut self) -> Result<Booster<'a>> {
        ensure!(
            !self.options.method.is_additive(),
            Unsupported,
            "an additive model has no rounds to run one by one; use fit, fit_with or run"
        );
        let classes = self.labels()?;
        let mut spec = algorithms::spec(self.options.method, classes.len());
        let tree_options = spec.check(&self.options)?;
        let earlier = self.earlier.map(|model| &**model);
        self.options.seed = earlier.map_or(self.options.seed, |model| model.options.seed);
        let mut data = self.dataset(&self.examples, classes.len(), "")?;
        self.check(&spec, &data, &classes)?;

        let mut held = None;
        if let Some(rows) = &mut self.validation {
            let factors = data.class_factors.clone().map(ClassWeight::Factors);
            rows.class_weight = rows.class_weight.take().or(factors);
        } else if let Some(rule) = self.options.early_stopping.filter(|_| classes.len() != 1) {
            held = Some(hold_out(&mut data, rule.validation_fraction, self.options.seed)?);
        }
        let (data, n_trees) = (Arc::new(data), spec.n_trees(crate::data::n_scores(classes.len())));
        let (learner, kept) = self.make_learner(&data, &tree_options, n_trees)?;
        let (warnings, Kept { features, recodings, .. }) = (Warning::about_columns(&kept), kept);
        if let Some(rows) = &self.validation {
            let table = match &rows.table {
                Some(table) if table.features().is_some() => {
                    Some(table.for_model(&features)?.into_owned())
                }
                table => table.as_ref().map(|table| table.recoded(recodings)),
            };
            held = Some((self.dataset(rows, classes.len(), "_val")?, Tracked::Apart(table)));
        }

        let search = GoalSearch::new(self.options.method, &data, earlier);
        let earlier = earlier.filter(|model| !model.rounds.is_empty());
        let intercept = earlier.map(|model| &model.intercept[..]);
        let method = search.as_ref().map_or(self.options.method, GoalSearch::method);
        let setup = Setup {
            options: &self.options,
            data: &data,
            intercept,
            objective: self.objective.as_ref(),
        };
        let algorithm = (algorithms::spec(method, classes.len()).start)(&setup)?;
        let intercept = algorithm.intercept().map_or_else(|| vec![0.0; data.n_scores()], Vec::from);
        let ensemble = Ensemble {
            combine: spec.combine,
            error_goal: search.as_ref().map(|search| search.goal),
            ..Ensemble::starting(features, classes, intercept, self.options)
        };
        let is_local = matches!(&learner, Learner::Trees(grower) if grower.peers.is_alone());
        let needs_scores = !is_local && spec.metric == Metric::ScaledLogLoss;
        let validation = held.map(|(rows, source)| {
            let watched = Watched::new(spec.metric, self.objective, self.scorer, &rows)?;
            Validation::new(rows, source, &ensemble, watched)
        });
        let scores = needs_scores.then(|| Stages::unrounded(&ensemble, &data));
        let mut records = Records {
            validation: validation.transpose()?,
            scores: scores.transpose()?,
            draws: (!spec.fits_gradients).then(Vec::new),
        };
        let search = search.filter(|search| !search.is_over());
        let mut booster = Booster {
            stop: data.has_one_class().then_some(StopReason::OneClass),
            sampler: Sampler::new(&ensemble.options, spec.sampling),
            search: search.map(|search| {
                let (scores, draws) = (records.scores.take(), records.draws.take());
                (search, Records { validation: None, scores, draws })
            }),
            to_replay: Vec::new(),
            size: Default::default(),
            records,
            warnings,
            n_trees,
            data,
            algorithm,
            learner,
            ensemble,
        };
        // A search for RobustBoost's goal depends on the number of rounds, so it starts afresh.
        if let (Some(model), None) = (earlier, &booster.search) {
            booster.resume(model);
        }
        Ok(booster)
    }

    pub(super) fn dataset(
        &self,
        examples: &Examples,
        n_classes: usize,
        suffix: &str,
    ) -> Result<Dataset> {
        let has_log_link = self.options.method.has_log_link();
        let data = Dataset { has_log_link, ..Dataset::new(examples, n_classes, suffix)? };
        Ok(if self.options.sampling == Sampling::Undersample { data.balanced() } else { data })
    }

    /// The weak learner, and the features that it reads.
    fn make_learner(
        &mut self,
        data: &Dataset,
        options: &TreeOptions,
        n_trees: usize,
    ) -> Result<(Learner<'a>, Kept)> {
        if let Some(learner) = self.learner.take() {
            return Ok((Learner::Custom(learner), Kept::default()));
        }
        let missing = "the built-in trees need a table; pass one, or a weak learner";
        let table = self.examples.table.as_ref().ok_or_else(|| Error::Input(missing.into()))?;
        let mut kept = match self.earlier.map(|model| &model.features) {
            Some(trained) => Kept {
                recodings: Recoding::for_model(table.features().unwrap_or(trained), trained)?
                    .into(),
                features: trained.clone(),
                ..Kept::default()
            },
            None => Kept::choose(table, data)?,
        };
        let table = table.recoded(kept.recodings.clone());
        let evidence = Evidence::of_large_categories(&table, &kept.features, data);
        let peers = Peers::join(self.exchange.take(), &mut kept.features, data)?;
        check_features(&self.options, &kept.features)?;
        kept.mostly_ignored.iter_mut().for_each(|(column, _)| *column += peers.own.start);
        let binned =
            BinnedTable::new(&table, &kept.features[peers.own.clone()], options, data.n_classes);
        let grower = Grower::new(binned, peers, options, data, n_trees, evidence);
        Ok((Learner::Trees(Box::new(grower)), kept))
    }
}

impl Booster<'_> {
    /// Has the first steps replay the rounds of an earlier fit.
    fn resume(&mut self, earlier: &Ensemble) {
        if self.stop == Some(StopReason::OneClass) {
            self.warnings.push(Warning::OneClassInWarmStart);
            self.ensemble.probability_scale = earlier.probability_scale;
        } else if matches!(earlier.stop_reason, StopReason::PerfectFit | StopReason::GoalMet) {
            self.stop = Some(earlier.stop_reason);
        }
        self.ensemble.attempts = earlier.attempts;
        self.to_replay = earlier.rounds.iter().rev().cloned().collect();
    }
}
