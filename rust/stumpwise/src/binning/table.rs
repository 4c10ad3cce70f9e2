//! A table made ready for the split search.

use std::borrow::Cow;

use super::bin_count::{BinCount, bundle_bins};
use super::column::{BinnedColumn, SortedRow};
use super::dealing::make_shards;
use super::encode::bin_columns;
use super::layout::Layout;
use super::shard::Shard;
use crate::data::{Feature, Question, RowSet, Table};
use crate::options::TreeOptions;
use crate::util::parallel;

pub struct BinnedTable<'a> {
    table: Table<'a>,
    columns: Vec<BinnedColumn>,
    pub shards: Vec<Shard>,
    /// The cells of all the shards' histograms, and how many of them a row adds to.
    pub n_cells: usize,
    pub cells_per_row: f64,
}

impl<'a> BinnedTable<'a> {
    /// Bins a table whose categories are coded by the levels of `features`.
    pub fn new(
        table: &Table<'a>,
        features: &[Feature],
        options: &TreeOptions,
        n_classes: usize,
    ) -> Self {
        let bin_count = BinCount::choose(options, [table.n_rows(), table.n_columns()], n_classes);
        let table = table.by_columns();
        // A task reads whole cache lines of a row-major table, unless that would idle a thread.
        const COLUMNS_PER_TASK: usize = 32;
        let n_columns = table.n_columns();
        let n_tasks = n_columns.div_ceil(COLUMNS_PER_TASK).next_multiple_of(parallel::threads());
        let step = n_columns.div_ceil(n_tasks.max(1)).max(1);
        let mut columns: Vec<BinnedColumn> =
            (0..n_columns).map(|_| BinnedColumn::default()).collect();
        let tasks = columns.chunks_mut(step).zip((0..).step_by(step));
        parallel::map(tasks, 4 * table.n_stored(), |(columns, first)| {
            let binned = bin_columns(&table, first..first + columns.len(), features, bin_count);
            columns.iter_mut().zip(binned).for_each(|(column, binned)| *column = binned);
        });
        let shards =
            make_shards(&columns, table.n_rows(), bundle_bins(options, table.n_rows(), n_classes));
        let n_cells = shards.iter().map(|shard| shard.layout().n_cells()).sum();
        let n_stored: usize = shards.iter().map(Shard::n_stored).sum();
        Self {
            cells_per_row: n_stored as f64 / table.n_rows() as f64,
            table,
            columns,
            shards,
            n_cells,
        }
    }

    pub fn table(&self) -> &Table<'a> {
        &self.table
    }

    pub fn n_rows(&self) -> usize {
        self.table.n_rows()
    }

    pub fn column(&self, column: usize) -> &BinnedColumn {
        &self.columns[column]
    }

    /// How many of all the rows each cell of a shard's histogram gets.
    pub fn row_counts(&self, layout: &Layout) -> Vec<u32> {
        let mut counts = vec![0; layout.n_cells()];
        for strip in &layout.strips[layout.bundles.len()..] {
            let (column, own) = (self.column(strip.column()), &mut counts[strip.cell(0)..]);
            (0..strip.n_bins()).for_each(|bin| own[bin] = column.span(bin).len() as u32);
            if let Some(mode) = column.mode_bin.filter(|_| !layout.is_sparse) {
                own[usize::from(mode)] = (self.n_rows() - column.n_listed()) as u32;
            }
        }
        counts
    }

    /// The column, with its rows grouped by bin.
    #[inline]
    fn grouped(&self, column: usize, n_threads: usize) -> &BinnedColumn {
        let binned = &self.columns[column];
        let codes = || self.shards.iter().find_map(|shard| shard.codes_of(column, n_threads));
        // A column that cannot split is in no shard, but a replayed tree may split on it.
        binned.group(|| codes().unwrap_or_else(|| binned.take_codes(self.n_rows())), n_threads);
        binned
    }

    /// Groups a long column's rows by bin on all threads, so that no task has to do it alone.
    ///
    /// It waits for the threads with the column locked, so a task must not call it.
    pub fn prepare(&self, column: usize) {
        if let n_threads @ 2.. = parallel::threads().min(self.n_rows() / (8 * parallel::BLOCK)) {
            self.grouped(column, n_threads);
        }
    }

    /// A bin's rows by ascending value.
    #[inline]
    pub fn sorted(
        &self,
        column: usize,
        bin: usize,
    ) -> impl ExactSizeIterator<Item = SortedRow> + Clone {
        self.grouped(column, 1).sorted(bin, &self.table, column)
    }

    /// How many rows are missing, and then how many are in each level, or in each interval that `thresholds` make.
    pub fn count_steps(&self, column: usize, thresholds: &[f64]) -> Vec<usize> {
        self.grouped(column, 1).count_steps(thresholds, &self.table, column)
    }

    /// A number's lowest and highest finite value in the rows of positive weight. `left_out` are the others' values.
    pub fn range(&self, column: usize, weights: &[f64], left_out: &[f64]) -> Option<[f64; 2]> {
        let binned = self.grouped(column, 1);
        let values = |bin| binned.finite_values(bin, (&self.table, column), weights, left_out);
        let bins = 1..binned.bins.len();
        let low = bins.clone().find_map(|bin| values(bin).into_iter().reduce(f64::min))?;
        let high = bins.rev().find_map(|bin| values(bin).into_iter().reduce(f64::max))?;
        Some([low + 0.0, high + 0.0])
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
