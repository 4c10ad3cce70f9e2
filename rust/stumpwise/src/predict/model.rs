//! A checked, fitted model, and its predictions.

use std::borrow::Cow;
use std::iter::zip;
use std::ops::{Deref, Range};
use std::sync::OnceLock;

use ndarray::Array2;

use super::batch::BatchPredictor;
use super::output::{Output, Scaling};
use super::terms::TermPredictor;
use crate::data::{Encoder, Label, Table, Value, check_offset, check_takes_offset};
use crate::model::{Combine, Ensemble};
use crate::util::{Error, Result, Rounding, checkpoint, ensure, lower_quantile, try_zeros};

/// Below this many rows, walking the trees beats ranking every column.
pub(super) const FEW_ROWS: usize = 8;

/// A fitted model. It is immutable, `Send` and `Sync`, and dereferences to its [`Ensemble`].
///
/// With serde it takes the form of its file, and is checked as a file is. That needs a format that describes itself, such as JSON.
pub struct Model {
    ensemble: Ensemble,
    weights: Vec<f64>,
    pub(super) rounding: Rounding,
    factor: f64,
    is_native: bool,
    /// How many steps each term's last axis has.
    last_axis_steps: Vec<usize>,
    batch: OnceLock<Option<BatchPredictor>>,
    term_predictor: OnceLock<TermPredictor>,
    encoder: OnceLock<Option<Encoder>>,
    pub(super) leaf_finder: OnceLock<Option<BatchPredictor>>,
}

impl Deref for Model {
    type Target = Ensemble;

    fn deref(&self) -> &Ensemble {
        &self.ensemble
    }
}

impl Clone for Model {
    fn clone(&self) -> Self {
        Self::trusted(self.ensemble.clone())
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.ensemble.fmt(out)
    }
}

impl Model {
    pub(crate) fn trusted(ensemble: Ensemble) -> Self {
        Self {
            weights: ensemble.final_weights(),
            rounding: ensemble.rounding(),
            factor: ensemble.score_factor(ensemble.rounds.len()),
            is_native: ensemble.is_native(),
            last_axis_steps: ensemble
                .terms
                .iter()
                .filter_map(|term| Some(term.axes.last()?.n_steps()))
                .collect(),
            batch: OnceLock::new(),
            term_predictor: OnceLock::new(),
            encoder: OnceLock::new(),
            leaf_finder: OnceLock::new(),
            ensemble,
        }
    }

    /// Takes the contents out, so that they can be changed.
    pub fn into_ensemble(self) -> Ensemble {
        self.ensemble
    }

    pub(crate) fn set_probability_scale(&mut self, scale: f64) {
        self.ensemble.probability_scale = scale;
    }

    /// What a leaf's `value` adds to a score in the finished model, after its round's weight, later
    /// rounds' decay and rounding. Where rounds combine by their median, that is the value itself.
    pub fn final_value(&self, round: usize, value: f64) -> f64 {
        let weight = self.weights.get(round).filter(|_| self.combine == Combine::Sum);
        weight.map_or(value, |weight| self.rounding.apply(weight * value))
    }

    /// Checks that the model can read rows of `n_columns` values with its own trees.
    pub(crate) fn check_input(&self, n_columns: usize) -> Result<()> {
        let expected = self.features.len();
        ensure!(
            self.is_native,
            Unsupported,
            "this needs the built-in trees, but the model has a custom base estimator"
        );
        ensure!(
            n_columns == expected,
            "X has {n_columns} features, but the model expects {expected}; pass the columns that it was fitted on"
        );
        Ok(())
    }

    /// Checks `table`, and reads it by its names and levels if it has any.
    pub(crate) fn read<'t, 'a>(&self, table: &'t Table<'a>) -> Result<Cow<'t, Table<'a>>> {
        self.check_input(table.n_columns())?;
        table.for_model(&self.features)
    }

    /// The table's offset, or nothing.
    pub(crate) fn offset_of<'a>(&self, table: &Table<'a>) -> Result<&'a [f64]> {
        if table.has_offset() {
            check_takes_offset(self.options.method)?;
        }
        table.checked_offset(self.n_scores(), "")
    }

    pub(crate) fn term_predictor(&self) -> &TermPredictor {
        self.term_predictor.get_or_init(|| TermPredictor::new(&self.terms))
    }

    pub(super) fn encoder(&self) -> Result<&Encoder> {
        self.check_input(self.features.len())?;
        let unnamed = "the model's columns lack distinct names; fit it on a table with features, or pass rows of numbers";
        let encoder =
            self.encoder.get_or_init(|| Encoder::new(&self.features, &self.used_features()));
        encoder.as_ref().ok_or_else(|| Error::Unsupported(unnamed.into()))
    }

    fn labels(&self) -> Result<&[Label]> {
        ensure!(
            !self.classes.is_empty(),
            Unsupported,
            "a regression model has no labels; ask for its prediction"
        );
        Ok(&self.classes)
    }

    fn scaling<'a>(&self, offset: &'a [f64]) -> Scaling<'a> {
        Scaling { factor: self.factor, probability_scale: self.probability_scale, offset }
    }

    /// `output` for each row of `table`.
    pub fn evaluate(&self, table: &Table, output: Output) -> Result<Array2<f64>> {
        let table = &*self.read(table)?;
        let (width, offset) = (self.width(output)?, self.offset_of(table)?);
        let mut out = try_zeros(table.n_rows(), width)?;
        let link = |rows: Range<usize>, votes: &mut [f64], out: &mut [f64]| {
            let offset = offset.get(rows.start * self.n_scores()..).unwrap_or_default();
            self.write_output(votes, self.scaling(offset), output, out)
        };
        match (table.n_rows() >= FEW_ROWS)
            .then(|| self.batch.get_or_init(|| BatchPredictor::new(self)))
        {
            Some(_) if !self.terms.is_empty() => {
                self.term_predictor().for_each_tile(table, (&mut out, width), |steps, out| {
                    let mut votes = vec![0.0; steps.rows.len() * self.n_scores()];
                    self.terms
                        .iter()
                        .enumerate()
                        .for_each(|term| steps.add(term, &mut votes, self.n_scores()));
                    link(steps.rows, &mut votes, out);
                })
            }
            Some(Some(batch)) => batch.run(table, (&mut out, width), link),
            _ => {
                let mut predictor = self.row_predictor();
                for (row, out) in out.chunks_exact_mut(width).enumerate() {
                    checkpoint();
                    link(row..row + 1, predictor.votes(|column| table.get(row, column)), out);
                }
            }
        }
        Ok(matrix(out, width))
    }

    /// Each row's value, or the index of its class in [`classes`](Ensemble::classes).
    pub fn predict(&self, table: &Table) -> Result<Vec<f64>> {
        Ok(self.evaluate(table, Output::Prediction)?.into_raw_vec_and_offset().0)
    }

    /// Each row's class.
    pub fn predict_labels(&self, table: &Table) -> Result<Vec<&Label>> {
        let labels = self.labels()?;
        Ok(self.predict(table)?.into_iter().map(|class| &labels[class as usize]).collect())
    }

    /// Each row's probability for each class.
    pub fn predict_proba(&self, table: &Table) -> Result<Array2<f64>> {
        self.evaluate(table, Output::Probabilities)
    }

    /// Makes the buffers for predicting one row at a time.
    pub fn row_predictor(&self) -> RowPredictor<'_> {
        let n_values = if self.combine == Combine::Median { self.rounds.len() } else { 0 };
        RowPredictor {
            model: self,
            votes: vec![0.0; self.n_scores()],
            weighted_values: Vec::with_capacity(n_values),
            out: vec![0.0; self.classes.len().max(1)],
        }
    }
}

/// Rows of `width` values.
pub(crate) fn matrix(values: Vec<f64>, width: usize) -> Array2<f64> {
    Array2::from_shape_vec((values.len() / width, width), values).expect("the rows are whole")
}

/// Predicts single rows without allocating. Its results equal a batch's, bit for bit.
pub struct RowPredictor<'a> {
    model: &'a Model,
    votes: Vec<f64>,
    weighted_values: Vec<(f64, f64)>,
    out: Vec<f64>,
}

impl<'a> RowPredictor<'a> {
    /// One row's class.
    pub fn label<T: Value>(&mut self, row: &[T]) -> Result<&'a Label> {
        Ok(&self.model.labels()?[self.evaluate(row, Output::Prediction)?[0] as usize])
    }

    /// `output` for one row, which has a value for each of the model's features.
    pub fn evaluate<T: Value>(&mut self, row: &[T], output: Output) -> Result<&[f64]> {
        self.write(row, &[], output)
    }

    /// The same, for a row with an [offset](Table::with_offset).
    pub fn evaluate_with_offset<T: Value>(
        &mut self,
        row: &[T],
        offset: &[f64],
        output: Output,
    ) -> Result<&[f64]> {
        check_takes_offset(self.model.options.method)?;
        self.write(row, check_offset(offset, [1, self.votes.len()], "")?, output)
    }

    fn write<T: Value>(&mut self, row: &[T], offset: &[f64], output: Output) -> Result<&[f64]> {
        let model = self.model;
        model.check_input(row.len())?;
        let width = model.width(output)?;
        self.votes(|column| row[column].to_f64());
        model.write_output(&mut self.votes, model.scaling(offset), output, &mut self.out[..width]);
        Ok(&self.out[..width])
    }

    /// The plain way to predict, against which the batch kernels are tested.
    fn votes(&mut self, value: impl Fn(usize) -> f64) -> &mut [f64] {
        let (model, n_scores) = (self.model, self.votes.len());
        self.votes.fill(0.0);
        self.weighted_values.clear();
        for (round, &weight) in model.rounds.iter().zip(&model.weights) {
            for tree in &round.trees {
                let vote = &tree.walk(&model.features, &value).1.vote;
                match model.combine {
                    Combine::Sum => vote.for_each(tree.output, n_scores, |score, value| {
                        self.votes[score] += model.rounding.apply(weight * value)
                    }),
                    Combine::Median => self.weighted_values.push((vote.value(), weight)),
                }
            }
        }
        for (term, &n_last) in zip(&model.terms, &model.last_axis_steps) {
            zip(&mut self.votes, term.look_up(n_last, &value))
                .for_each(|(vote, score)| *vote += score);
        }
        if model.combine == Combine::Median {
            self.votes[0] = lower_quantile(&mut self.weighted_values, 0.5);
        }
        &mut self.votes
    }
}
