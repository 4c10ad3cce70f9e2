//! A table made ready for the split search.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::binning::{Fineness, bin_columns};
use super::column::BinnedColumn;
use super::feature::Feature;
use super::question::Question;
use super::rows::RowSet;
use super::shard::{Shard, make_shards};
use super::table::Table;
use crate::base::parallel;

pub struct BinnedTable<'a> {
    table: Table<'a>,
    columns: Vec<Mutex<BinnedColumn>>,
    pub shards: Vec<Shard>,
}

impl<'a> BinnedTable<'a> {
    /// Bins a table whose categories are coded by the levels of `features`.
    pub fn new(table: &Table<'a>, features: &[Feature], fineness: Fineness) -> Self {
        let table = table.by_columns();
        // A task reads whole cache lines of a row-major table, unless that would idle a thread.
        const COLUMNS_PER_TASK: usize = 32;
        let n_columns = table.n_columns();
        let n_tasks = n_columns.div_ceil(COLUMNS_PER_TASK).next_multiple_of(parallel::threads());
        let tasks =
            (0..n_tasks).map(|task| task * n_columns / n_tasks..(task + 1) * n_columns / n_tasks);
        let parts = parallel::map(tasks, 4 * table.n_stored(), |columns| {
            bin_columns(&table, columns, features, fineness)
        });
        let mut columns: Vec<BinnedColumn> = Vec::with_capacity(n_columns);
        parts.into_iter().for_each(|part| columns.extend(part));
        let shards = make_shards(&columns, table.n_rows());
        Self { table, columns: columns.into_iter().map(Mutex::new).collect(), shards }
    }

    pub fn table(&self) -> &Table<'a> {
        &self.table
    }

    pub fn n_rows(&self) -> usize {
        self.table.n_rows()
    }

    pub fn column(&self, column: usize) -> MutexGuard<'_, BinnedColumn> {
        self.columns[column].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Parts `rows` into left and right by a question about `column`.
    pub fn split(&self, rows: &RowSet, question: &Question, column: usize) -> [RowSet; 2] {
        match rows {
            RowSet::Few(rows) => {
                let n_levels = self.column(column).bins.len() - 1;
                let values = self.table.gather(column, rows);
                RowSet::split_list(
                    rows,
                    values.into_iter().map(|value| question.goes_left(value, n_levels)),
                )
                .map(RowSet::Few)
            }
            RowSet::Many { .. } => {
                let left = self.column(column).left_rows(question, self.table(), column);
                rows.split(&left)
            }
        }
    }
}
