//! What each term of an additive model adds to each row's scores.

use ndarray::Array3;

use crate::data::Table;
use crate::model::Term;
use crate::predict::Model;
use crate::util::{Result, centre, ensure, try_zeros};

impl Model {
    /// What each of an additive model's [`terms`](crate::Ensemble::terms) adds, by row, term and score.
    ///
    /// The bias, with any offset, is an extra, last term, so their sum is [`Output::Scores`](crate::Output::Scores).
    pub fn term_scores(&self, table: &Table) -> Result<Array3<f64>> {
        ensure!(
            self.options.method.is_additive(),
            Unsupported,
            "a model of trees has no terms; use contributions"
        );
        self.sum_terms(table, self.terms.len(), |index, _| vec![index])
    }

    /// Adds equal parts of each term to the columns that `columns_of` gives it.
    pub(super) fn sum_terms(
        &self,
        table: &Table,
        n_columns: usize,
        columns_of: impl Fn(usize, &Term) -> Vec<usize>,
    ) -> Result<Array3<f64>> {
        let table = &*self.read(table)?;
        let (offset, n_scores) = (self.offset_of(table)?, self.n_scores());
        let width = (n_columns + 1) * n_scores;
        let columns = Vec::from_iter(
            self.terms.iter().enumerate().map(|(index, term)| columns_of(index, term)),
        );
        let has_shared = columns.iter().any(|own| own.len() == 2);
        let mut out = try_zeros(table.n_rows(), width)?;
        self.term_predictor().for_each_tile(table, (&mut out, width), |steps, out| {
            // Those that two columns share come first, so that one pass can halve them all.
            for n_sharing in [2, 1] {
                for (term, columns) in self
                    .terms
                    .iter()
                    .enumerate()
                    .zip(&columns)
                    .filter(|own| own.1.len() == n_sharing)
                {
                    columns
                        .iter()
                        .for_each(|column| steps.add(term, &mut out[column * n_scores..], width));
                }
                if n_sharing == 2 && has_shared {
                    out.iter_mut().for_each(|part| *part /= 2.0);
                }
            }
            for (out, row) in out.chunks_exact_mut(width).zip(steps.rows) {
                for (score, bias) in out[width - n_scores..].iter_mut().enumerate() {
                    *bias =
                        self.intercept[score] + offset.get(row * n_scores + score).unwrap_or(&0.0);
                }
                if n_scores > 1 {
                    out.chunks_exact_mut(n_scores).for_each(centre);
                }
            }
        });
        Ok(Array3::from_shape_vec((table.n_rows(), n_columns + 1, n_scores), out)
            .expect("the rows are whole"))
    }
}
