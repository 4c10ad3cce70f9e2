//! Predictions after each round, at the cost of one round each.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use ndarray::Array2;

use super::model::{Model, matrix};
use super::output::{Output, Scaling};
use crate::data::{Dataset, RowSet, Table, level_of, n_scores};
use crate::model::{Combine, Ensemble, Round, Vote};
use crate::util::{
    BLOCK, Error, Result, Rounding, TIE, check_memory, ensure, try_zeros, vectorized,
};

/// The running scores of some rows, as a model's rounds are added one by one.
///
/// ```
/// # use stumpwise::{Options, Output, Stages, Table, Target};
/// # let table = Table::from_rows(&[1.0, 2.0, 3.0, 4.0, 5.0], 1)?;
/// # let model = stumpwise::fit(&Options::default(), &table, Target::Classes(&[0, 1, 1, 0, 1]))?;
/// let mut stages = Stages::new(&model, table.n_rows())?;
/// for _ in &model.rounds {
///     stages.add_trees(&model, &table)?;
/// }
/// assert_eq!(stages.evaluate(&model, Output::Scores)?, model.evaluate(&table, Output::Scores)?);
/// # Ok::<(), stumpwise::Error>(())
/// ```
pub struct Stages {
    n_rows: usize,
    n_scores: usize,
    n_rounds: usize,
    rounding: Rounding,
    /// The weight of the round being added.
    weight: f64,
    /// The sum of the sizes of the weights so far.
    total_weight: f64,
    /// A finished model's weights, with all decay in them, so that the last stage is its prediction.
    final_weights: Vec<f64>,
    /// For each of its stages, the decay that is yet to come.
    later_decays: Vec<f64>,
    votes: Vec<f64>,
    offset: Vec<f64>,
    /// One for each row, or none where rounds are summed.
    medians: Vec<RunningMedian>,
}

impl Stages {
    /// Starts before the first round of `model`, which every later call must be given.
    pub fn new(model: &Model, n_rows: usize) -> Result<Self> {
        ensure!(
            model.terms.is_empty(),
            Unsupported,
            "an additive model keeps no stages; use evaluate"
        );
        let n_values = if model.combine == Combine::Median { model.rounds.len() } else { 0 };
        check_memory(n_rows.saturating_mul(2 * n_values * size_of::<WeightedValue>()))?;
        let (final_weights, later_decays) = (model.final_weights(), model.later_decays());
        Ok(Self {
            rounding: model.rounding,
            final_weights,
            later_decays,
            ..Self::empty(model, n_rows)?
        })
    }

    /// For an ensemble that is still growing.
    pub(crate) fn unrounded(ensemble: &Ensemble, data: &Dataset) -> Result<Self> {
        Ok(Self { offset: data.offset.clone(), ..Self::empty(ensemble, data.n_rows())? })
    }

    fn empty(ensemble: &Ensemble, n_rows: usize) -> Result<Self> {
        let n_medians = if ensemble.combine == Combine::Median { n_rows } else { 0 };
        Ok(Self {
            n_rows,
            n_scores: ensemble.n_scores(),
            n_rounds: 0,
            rounding: Rounding::default(),
            weight: 0.0,
            total_weight: 0.0,
            final_weights: Vec::new(),
            later_decays: Vec::new(),
            votes: try_zeros(n_rows, ensemble.n_scores())?,
            offset: Vec::new(),
            medians: vec![RunningMedian::default(); n_medians],
        })
    }

    /// Adds the next round, by its trees' votes on `table`. The first round also takes the table's offset.
    pub fn add_trees(&mut self, model: &Model, table: &Table) -> Result<()> {
        let table = &*model.read(table)?;
        let round = self.next_round(model, table.n_rows())?;
        if self.n_rounds == 0 {
            self.offset = model.offset_of(table)?.to_vec();
        }
        self.add_round(model, round, table);
        Ok(())
    }

    /// Adds the next round, by what its custom weak learner predicts: values, or class indices.
    pub fn add_predictions(&mut self, model: &Model, predictions: &[f64]) -> Result<()> {
        let round = self.next_round(model, predictions.len())?;
        check_predictions(predictions, self.n_rows, model.classes.len())?;
        self.add_custom(model, round, predictions.iter().copied());
        Ok(())
    }

    /// `output` for each row, after the rounds added so far.
    pub fn evaluate(&self, model: &Ensemble, output: Output) -> Result<Array2<f64>> {
        self.evaluate_at(model, model.probability_scale, output)
    }

    pub(crate) fn evaluate_at(
        &self,
        model: &Ensemble,
        probability_scale: f64,
        output: Output,
    ) -> Result<Array2<f64>> {
        self.check_model(model)?;
        let width = model.width(output)?;
        let mut out = try_zeros(self.n_rows, width)?;
        let factor = if self.n_rounds == 0 { 1.0 } else { model.factor_for(self.total_weight) };
        let factor = factor / self.later_decays.get(self.n_rounds).unwrap_or(&1.0);
        let scaling = Scaling { factor, probability_scale, offset: &self.offset };
        model.write_output(&mut self.votes.clone(), scaling, output, &mut out);
        Ok(matrix(out, width))
    }

    fn check_model(&self, model: &Ensemble) -> Result<()> {
        ensure!(
            [model.n_scores(), n_scores(model.classes.len())] == [self.n_scores; 2]
                && model.rounds.len() >= self.n_rounds,
            "these stages belong to another model"
        );
        Ok(())
    }

    fn next_round<'a>(&self, model: &'a Model, n_rows: usize) -> Result<&'a Round> {
        self.check_model(model)?;
        let expected = self.n_rows;
        ensure!(n_rows == expected, "these stages follow {expected} rows, but were given {n_rows}");
        let next = model.rounds.get(self.n_rounds);
        next.ok_or_else(|| Error::Input("every round has been added".into()))
    }

    pub(crate) fn add_round(&mut self, ensemble: &Ensemble, round: &Round, table: &Table) {
        self.begin(round);
        for tree in &round.trees {
            tree.route(&ensemble.features, table, |leaf, _, rows| {
                rows.iter().for_each(|&row| self.cast(row as usize, tree.output, &leaf.vote))
            });
        }
    }

    pub(crate) fn add_custom(
        &mut self,
        ensemble: &Ensemble,
        round: &Round,
        predictions: impl Iterator<Item = f64>,
    ) {
        self.begin(round);
        let is_class = !ensemble.classes.is_empty();
        let vote = |value| if is_class { Vote::Class(value as u32) } else { Vote::Score(value) };
        predictions.enumerate().for_each(|(row, value)| self.cast(row, 0, &vote(value)));
    }

    /// Starts a round, whose votes are then cast one by one.
    pub(crate) fn begin(&mut self, round: &Round) {
        let settled = self.final_weights.get(self.n_rounds);
        if settled.is_none() && round.decay != 1.0 {
            self.votes.iter_mut().for_each(|vote| *vote *= round.decay);
        }
        (self.weight, self.n_rounds) = (*settled.unwrap_or(&round.weight), self.n_rounds + 1);
        self.total_weight += round.weight.abs();
    }

    /// [`Self::cast`] for the rows of each leaf.
    pub(crate) fn cast_all<'a>(
        &mut self,
        leaves: impl Iterator<Item = (&'a RowSet, &'a Vote)> + Clone,
        output: usize,
    ) {
        if self.n_scores > 1 || !self.medians.is_empty() {
            return leaves
                .for_each(|(rows, vote)| rows.for_each(|row| self.cast(row, output, vote)));
        }
        for (votes, first) in self.votes.chunks_mut(BLOCK).zip((0..).step_by(BLOCK)) {
            let amount = |vote: &Vote| self.rounding.apply(self.weight * vote.value());
            RowSet::add_each(leaves.clone().map(|(rows, vote)| (rows, amount(vote))), votes, first);
        }
    }

    #[inline]
    pub(crate) fn cast(&mut self, row: usize, output: usize, vote: &Vote) {
        let votes = &mut self.votes[row * self.n_scores..][..self.n_scores];
        match self.medians.get_mut(row) {
            Some(median) => {
                votes[0] = median.add(WeightedValue { value: vote.value(), weight: self.weight })
            }
            None => vote.for_each(output, self.n_scores, |score, value| {
                votes[score] += self.rounding.apply(self.weight * value)
            }),
        }
    }
}

/// Checks what a custom weak learner returned. `n_classes` is 0 for regression.
pub fn check_predictions(predictions: &[f64], n_rows: usize, n_classes: usize) -> Result<()> {
    let count = predictions.len();
    ensure!(count == n_rows, "the weak learner gave {count} predictions for {n_rows} rows");
    let is_valid = move |&value: &f64| {
        if n_classes == 0 { value.is_finite() } else { level_of(value, n_classes).is_some() }
    };
    ensure!(
        vectorized!(move || predictions.iter().fold(true, |all, value| all & is_valid(value))),
        "the weak learner predicted a value that is not finite, or not one of the classes; check it on its own"
    );
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
struct WeightedValue {
    value: f64,
    weight: f64,
}

impl Eq for WeightedValue {}

impl Ord for WeightedValue {
    fn cmp(&self, other: &Self) -> Ordering {
        self.value.total_cmp(&other.value)
    }
}

impl PartialOrd for WeightedValue {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// `lower` holds the fewest lowest values that reach half the weight, so its top is the median.
#[derive(Clone, Default)]
struct RunningMedian {
    lower: BinaryHeap<WeightedValue>,
    upper: BinaryHeap<Reverse<WeightedValue>>,
    lower_weight: f64,
    total: f64,
}

impl RunningMedian {
    fn add(&mut self, entry: WeightedValue) -> f64 {
        self.total += entry.weight;
        let half = (0.5 - TIE) * self.total;
        if self.lower.peek().is_none_or(|median| entry <= *median) {
            self.lower_weight += entry.weight;
            self.lower.push(entry);
        } else {
            self.upper.push(Reverse(entry));
        }
        while self.lower_weight < half
            && let Some(Reverse(next)) = self.upper.pop()
        {
            self.lower_weight += next.weight;
            self.lower.push(next);
        }
        while let Some(&top) = self.lower.peek()
            && self.lower.len() > 1
            && self.lower_weight - top.weight >= half
        {
            self.lower_weight -= top.weight;
            self.upper.extend(self.lower.pop().map(Reverse));
        }
        self.lower.peek().map_or(0.0, |median| median.value)
    }
}
