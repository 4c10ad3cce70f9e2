//! A table made ready for the split search.

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::bin_count::BinCount;
use super::column::{BinnedColumn, SortedRow, sort_by_value};
use super::encode::bin_columns;
use super::layout::{Shard, make_shards};
use crate::data::{Feature, Question, RowSet, Table};
use crate::options::TreeOptions;
use crate::util::parallel;

pub struct BinnedTable<'a> {
    table: Table<'a>,
    columns: Vec<Mutex<BinnedColumn>>,
    pub shards: Vec<Shard>,
}

impl<'a> BinnedTable<'a> {
    /// Bins a table whose categories are coded by the levels of `features`.
    pub fn new(
        table: &Table<'a>,
        features: &[Feature],
        options: &TreeOptions,
        n_classes: usize,
    ) -> Self {
        let bin_count = BinCount::choose(options, table.n_columns(), n_classes);
        let table = table.by_columns();
        // A task reads whole cache lines of a row-major table, unless that would idle a thread.
        const COLUMNS_PER_TASK: usize = 32;
        let n_columns = table.n_columns();
        let n_tasks = n_columns.div_ceil(COLUMNS_PER_TASK).next_multiple_of(parallel::threads());
        let step = n_columns.div_ceil(n_tasks.max(1)).max(1);
        let mut columns: Vec<Mutex<BinnedColumn>> =
            (0..n_columns).map(|_| Mutex::default()).collect();
        let tasks = columns.chunks_mut(step).zip((0..).step_by(step));
        parallel::map(tasks, 4 * table.n_stored(), |(columns, first)| {
            let binned = bin_columns(&table, first..first + columns.len(), features, bin_count);
            columns.iter_mut().zip(binned).for_each(|(column, binned)| *column = binned.into());
        });
        let unshared = columns.iter_mut().map(|column| column.get_mut().expect("it is new"));
        let shards = make_shards(unshared, table.n_rows());
        Self { table, columns, shards }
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

    /// The column, with its rows grouped by bin.
    fn grouped(&self, column: usize, n_threads: usize) -> MutexGuard<'_, BinnedColumn> {
        let mut binned = self.column(column);
        if !binned.is_grouped() {
            let codes = self.shards.iter().find_map(|shard| shard.codes_of(column, n_threads));
            // A column that cannot split is in no shard, but a replayed tree may split on it.
            let codes = codes.unwrap_or_else(|| binned.take_codes(self.n_rows()));
            binned.group_by_bin(|index| index as u32, &codes, n_threads);
        }
        binned
    }

    /// Groups a long column's rows by bin on all threads, so that no task has to do it alone.
    ///
    /// It waits for the threads with the column locked, so a task must not call it.
    pub fn prepare(&self, column: usize) {
        if let n_threads @ 2.. = parallel::threads().min(self.n_rows() / (4 * parallel::BLOCK)) {
            drop(self.grouped(column, n_threads));
        }
    }

    /// Replaces `out` with a bin's rows by ascending value. Threads can sort a column's bins at once.
    pub fn sorted(&self, column: usize, bin: usize, out: &mut Vec<SortedRow>) {
        let mut binned = self.grouped(column, 1);
        let (rows, &mut is_sorted) = binned.bin_rows(bin);
        rows[..].clone_into(out);
        drop(binned);
        if !is_sorted {
            sort_by_value(out, &self.table, column);
            let mut binned = self.column(column);
            let (rows, is_sorted) = binned.bin_rows(bin);
            rows.copy_from_slice(out);
            *is_sorted = true;
        }
    }

    /// Partitions `rows` into left and right by a rule on `column`.
    pub fn split(&self, rows: &RowSet, question: &Question, column: usize) -> [RowSet; 2] {
        match rows {
            RowSet::Few(rows) => {
                let n_levels = self.column(column).bins.len() - 1;
                let values = self.table.gather(column, rows);
                let goes_left = values.into_iter().map(|value| question.goes_left(value, n_levels));
                RowSet::split_list(rows, goes_left).map(RowSet::Few)
            }
            RowSet::Many { .. } => {
                let left = self.grouped(column, 1).left_rows(question, self.table(), column);
                rows.split(Cow::Owned(left))
            }
        }
    }
}
