//! Predictions after each round, at the cost of one round each.

use std::iter::zip;
use std::ops::Range;

use ndarray::Array2;

use super::batch::BatchPredictor;
use super::leaves::to_index;
use super::model::{Model, matrix};
use super::output::{Output, Scaling};
use super::planes::TILE;
use super::running_median::{RunningMedian, WeightedValue};
use crate::data::{Dataset, RowSet, Table, level_of, n_scores};
use crate::model::{Combine, Ensemble, Role, Round, Tree, Vote};
use crate::util::{
    BLOCK, Error, Result, Rounding, check_memory, checkpoint, ensure, try_zeros, vectorized,
};

/// About how many trees share one pass over a table.
const TREES_AHEAD: usize = 24;
/// The most leaves to hold for that, unless one round has more.
const MOST_AHEAD: usize = 8 << 20;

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
    ahead: Ahead,
}

/// The leaves of the next few rounds, as the table is far quicker to read for many trees at once.
#[derive(Default)]
struct Ahead {
    rounds: Range<usize>,
    /// For each tile of rows, then each tree, then each row: its leaf, or the median after that tree.
    values: Vec<f64>,
}

/// What each of a tree's nodes votes, if it is a leaf.
fn leaf_votes(tree: &Tree) -> Vec<&Vote> {
    let votes = tree.nodes.iter().map(|node| match &node.role {
        Role::Leaf(leaf) => &leaf.vote,
        Role::Split(_) => &Vote::Score(0.0),
    });
    votes.collect()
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
            ahead: Ahead::default(),
        })
    }

    /// Adds the next round, by its trees' votes on `table`, which must be the same in every call.
    pub fn add_trees(&mut self, model: &Model, table: &Table) -> Result<()> {
        let table = &*model.read(table)?;
        let round = self.next_round(model, table.n_rows())?;
        if self.n_rounds == 0 {
            self.offset = model.offset_of(table)?.to_vec();
        }
        // A batch's set-up grows with the columns.
        let is_long = self.n_rows >= TILE.max(table.n_columns());
        if is_long && !self.ahead.rounds.contains(&self.n_rounds) {
            self.look_ahead(model, table)?;
        }
        match self.ahead.rounds.contains(&self.n_rounds) {
            true => self.add_from_ahead(round),
            false => self.add_round(model, round, table),
        }
        Ok(())
    }

    /// Fills `ahead` from the next round on, unless the trees do not suit a batch.
    fn look_ahead(&mut self, model: &Model, table: &Table) -> Result<()> {
        let (first, per_round) = (self.n_rounds, model.rounds[self.n_rounds].trees.len());
        let n_trees = (MOST_AHEAD / self.n_rows).clamp(1, TREES_AHEAD);
        let end = model.rounds.len().min(first + n_trees.div_ceil(per_round.max(1)));
        let (rounds, width) = (&model.rounds[first..end], (end - first) * per_round);
        let batch = (width > 0).then(|| BatchPredictor::new(&model.numbering_leaves(rounds)));
        let Some(batch) = batch.flatten() else { return Ok(()) };
        let mut values = std::mem::take(&mut self.ahead).values;
        if values.is_empty() {
            values = try_zeros(self.n_rows, width)?;
        }
        values.truncate(self.n_rows * width);
        batch.for_each_tile(
            table,
            (&mut values, width),
            || (),
            |(), tile, out| {
                out.fill(0.0);
                zip(&batch.trees, out.chunks_mut(tile.rows.len()))
                    .for_each(|(tree, leaves)| tree.add(tile.planes, 1, leaves));
            },
        );
        // A row's heaps are brought into the cache once for all of these rounds.
        let votes = Vec::from_iter(rounds.iter().map(|round| leaf_votes(&round.trees[0])));
        for (medians, tile) in zip(self.medians.chunks_mut(TILE), values.chunks_mut(TILE * width)) {
            checkpoint();
            let n_rows = medians.len();
            for (row, median) in medians.iter_mut().enumerate() {
                let leaves = tile[row..].iter_mut().step_by(n_rows);
                for ((own, votes), &weight) in
                    zip(zip(leaves, &votes), &self.final_weights[first..])
                {
                    let value = votes[to_index(*own) as usize].value();
                    *own = median.add(WeightedValue { value, weight });
                }
            }
        }
        self.ahead = Ahead { rounds: first..end, values };
        Ok(())
    }

    fn add_from_ahead(&mut self, round: &Round) {
        let (ahead, per_round) = (std::mem::take(&mut self.ahead), round.trees.len());
        let (first, width) =
            ((self.n_rounds - ahead.rounds.start) * per_round, ahead.rounds.len() * per_round);
        self.begin(round);
        for (tree, place) in zip(&round.trees, first..) {
            let votes = leaf_votes(tree);
            let amount = |vote: &&Vote| self.rounding.apply(self.weight * vote.value());
            let amounts = Vec::from_iter(votes.iter().filter(|_| self.n_scores == 1).map(amount));
            for (tile, start) in zip(ahead.values.chunks(TILE * width), (0..).step_by(TILE)) {
                let n_rows = tile.len() / width;
                let own = &tile[place * n_rows..][..n_rows];
                let leaves = own.iter().map(|&leaf| to_index(leaf) as usize);
                if !self.medians.is_empty() {
                    self.votes[start..][..n_rows].copy_from_slice(own);
                } else if self.n_scores == 1 {
                    zip(&mut self.votes[start..], leaves).for_each(|(sum, at)| *sum += amounts[at]);
                } else {
                    zip(start.., leaves)
                        .for_each(|(row, at)| self.cast(row, tree.output, votes[at]));
                }
            }
        }
        self.ahead = ahead;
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
        let (mut scratch, mut offsets) = (Vec::new(), self.offset.chunks(BLOCK * self.n_scores));
        for (votes, out) in
            zip(self.votes.chunks(BLOCK * self.n_scores), out.chunks_mut(BLOCK * width))
        {
            votes.clone_into(&mut scratch);
            let offset = offsets.next().unwrap_or_default();
            model.write_output(
                &mut scratch,
                Scaling { factor, probability_scale, offset },
                output,
                out,
            );
        }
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

    /// [`Self::cast`] for the rows of each leaf of a classifier.
    pub(crate) fn cast_all<'a>(
        &mut self,
        leaves: impl Iterator<Item = (&'a RowSet, &'a Vote)> + Clone,
        output: usize,
    ) {
        if self.n_scores > 1 {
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
