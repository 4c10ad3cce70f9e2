//! Cuts columns into bins. Any bins give the same model; good ones let the search skip more.

use std::ops::Range;

use super::bin_count::{BinCount, SAMPLES_PER_BIN};
use super::column::{Bin, BinnedColumn, Codes};
use super::edges::{Edges, MISSING, count_ranks, rank_levels};
use crate::data::{Feature, Lines, NEIGHBOURS, Table};
use crate::util::{bits_where, checkpoint, ordered_bits, set_bits};

/// A column lists only its other rows when no more than one in this many differ from its mode.
const SPARSE_RATIO: usize = 4;
/// Rows read at a time, few enough that a row-major table's cache lines serve the next column.
const TILE: usize = 512;

/// The sample's present values in order, with -0 made 0.
fn sorted(sample: impl Iterator<Item = f64>) -> Vec<f64> {
    // Integer keys sort faster than floats compare.
    let mut keys: Vec<i64> =
        sample.filter(|v| !v.is_nan()).map(|v| ordered_bits(v + 0.0)).collect();
    keys.sort_unstable();
    let value = |key: i64| f64::from_bits(ordered_bits(f64::from_bits(key as u64)) as u64);
    keys.into_iter().map(value).collect()
}

/// The upper edges of all bins but the last. `mode` gets a bin of its own whatever the sample says.
fn edges(sorted: &[f64], mode: Option<f64>) -> Vec<f64> {
    let mut edges = whole_number_edges(sorted).unwrap_or_else(|| quantile_edges(sorted));
    if let Some(mode) = mode.filter(|mode| !mode.is_nan()) {
        let at = edges.partition_point(|&edge| edge < mode);
        edges.splice(at..at, [mode.next_down(), mode]);
    }
    edges.dedup();
    edges
}

/// A bin for each of a few whole numbers, even those too rare to have been sampled.
fn whole_number_edges(sorted: &[f64]) -> Option<Vec<f64>> {
    let (lowest, highest) = (*sorted.first()?, *sorted.last()?);
    let is_few = (highest - lowest) * 3.0 <= sorted.len().min(3000) as f64 && highest.abs() < 1e15;
    if !is_few || sorted.iter().any(|&value| value as i64 as f64 != value) {
        return None;
    }
    let margin = (highest - lowest).min(16.0);
    let values = ((lowest - margin) as i64..=(highest + margin) as i64).map(|value| value as f64);
    Some(values.flat_map(|value| [value.next_down(), value]).collect())
}

fn quantile_edges(sorted: &[f64]) -> Vec<f64> {
    let mut edges = Vec::new();
    let (mut seen, mut in_bin) = (0, 0);
    for run in sorted.chunk_by(|a, b| a == b) {
        seen += run.len();
        in_bin += run.len();
        // Narrow bins toward the tails keep the gain bound equally tight everywhere.
        let share = (seen as f64 - 0.5) / sorted.len() as f64;
        let width = SAMPLES_PER_BIN as f64 * std::f64::consts::PI * (share * (1.0 - share)).sqrt();
        if run.len() >= SAMPLES_PER_BIN {
            edges.extend([run[0].next_down(), run[0]]);
            in_bin = 0;
        } else if in_bin as f64 + 0.5 >= width.max(if sorted.len() < 256 { 2.5 } else { 0.0 }) {
            edges.push(run[0]);
            in_bin = 0;
        }
    }
    edges
}

/// Turns one column's values into bin codes, a tile at a time.
struct Encoder {
    edges: Edges,
    /// How many, in a category.
    levels: Option<usize>,
    /// The value that most rows have, if the column lists only the others.
    mode: Option<f64>,
    listed_rows: Vec<u32>,
    codes: Vec<u16>,
}

impl Encoder {
    fn new(edges: Vec<f64>, levels: Option<usize>, mode: Option<f64>, capacity: usize) -> Self {
        let (edges, codes) = (Edges::new(edges, capacity), Vec::with_capacity(capacity));
        Self { edges, levels, mode, listed_rows: Vec::new(), codes }
    }

    fn from_sample(sample: Vec<f64>, levels: Option<usize>, n_rows: usize) -> Self {
        if levels.is_some() {
            return Self::new(Vec::new(), levels, None, n_rows);
        }
        let present = sorted(sample.iter().copied());
        let is_most = |count: usize| SPARSE_RATIO * (sample.len() - count) <= sample.len();
        let median = present.get(present.len() / 2).copied();
        let mode = median
            .filter(|median| is_most(present.iter().filter(|&value| value == median).count()))
            .or(is_most(sample.len() - present.len()).then_some(f64::NAN));
        Self::new(edges(&present, mode), None, mode, if mode.is_some() { 0 } else { n_rows })
    }

    fn encode(&mut self, values: &[f64]) {
        let start = self.codes.len();
        self.codes.resize(start + values.len(), MISSING);
        let codes = &mut self.codes[start..];
        match self.levels {
            Some(n_levels) => rank_levels(n_levels, values, codes),
            None => self.edges.rank(values, codes),
        }
    }

    /// Encodes the values that differ from the mode. `row` gives the row of each index.
    fn encode_listed(&mut self, values: &mut [f64], mode: f64, row: impl Fn(usize) -> u32) {
        let mut count = 0;
        for start in (0..values.len()).step_by(64) {
            let chunk = &values[start..values.len().min(start + 64)];
            let differing =
                bits_where(chunk, move |value| (value != mode) & !(value.is_nan() & mode.is_nan()));
            for index in set_bits(differing).map(|bit| start + bit) {
                self.listed_rows.push(row(index));
                values[count] = values[index];
                count += 1;
            }
        }
        self.encode(&values[..count]);
    }

    /// Drops the bins that no row fell in, and counts the rest.
    fn finish(mut self) -> BinnedColumn {
        let n_bins = 1 + self.levels.unwrap_or(self.edges.len() + 1);
        let counts = count_ranks(&self.codes, n_bins);
        let mode_bin = self.mode.map(|mode| usize::from(self.edges.rank_one(mode)));
        let (mut bins, mut renumbered, mut end) = (Vec::new(), vec![MISSING; n_bins], 0);
        for (bin, count) in counts.into_iter().enumerate() {
            if count > 0 || bin == 0 || Some(bin) == mode_bin || self.levels.is_some() {
                let edge =
                    |back: usize| bin.checked_sub(back).and_then(|index| self.edges.get(index));
                let upper = edge(1).copied().unwrap_or(f64::INFINITY);
                let lower = edge(2).map_or(f64::NEG_INFINITY, |edge| edge.next_up());
                end += count;
                renumbered[bin] = bins.len() as u16;
                let is_pure = bin == 0 || self.levels.is_some() || lower == upper;
                bins.push(Bin::new(upper, end, is_pure));
            }
        }
        if renumbered.iter().enumerate().any(|(old, &new)| new != 0 && usize::from(new) != old) {
            self.codes.iter_mut().for_each(|code| *code = renumbered[usize::from(*code)]);
        }
        let (rows, codes) = (self.listed_rows, self.codes);
        let codes = match mode_bin {
            Some(bin) => Codes::Listed { mode_bin: renumbered[bin], rows, codes },
            None => Codes::All(codes),
        };
        BinnedColumn::new(bins, codes, self.levels.is_some())
    }
}

fn bin_sparse(lines: &dyn Lines, line: usize, bin_count: BinCount) -> BinnedColumn {
    let mode = lines.fill() + 0.0;
    let (mut rows, mut values) = (Vec::new(), Vec::new());
    lines.copy(line, &mut rows, &mut values);
    let sample = sorted(bin_count.sample(values.len()).iter().map(|&at| values[at as usize]));
    let mut encoder = Encoder::new(edges(&sample, Some(mode)), None, Some(mode), values.len());
    encoder.listed_rows.reserve(values.len());
    encoder.encode_listed(&mut values, mode, |index| rows[index]);
    encoder.finish()
}

/// Bins neighbouring columns in one pass over the table.
pub fn bin_columns(
    table: &Table,
    columns: Range<usize>,
    features: &[Feature],
    bin_count: BinCount,
) -> Vec<BinnedColumn> {
    let n_rows = table.n_rows();
    let mut binned: Vec<_> = columns.clone().map(|_| BinnedColumn::default()).collect();
    let (mut dense, mut encoders) = (Vec::new(), Vec::new());
    let mut sample = None;
    for column in columns.clone() {
        let levels = features[column].is_unordered().then_some(features[column].levels.len());
        match table.sparse_column(column).filter(|_| !features[column].is_category()) {
            Some((lines, line)) if SPARSE_RATIO * lines.length(line) <= n_rows => {
                binned[column - columns.start] = bin_sparse(lines, line, bin_count);
            }
            _ => {
                let sample =
                    table.gather(column, sample.get_or_insert_with(|| bin_count.sample(n_rows)));
                dense.push(column);
                encoders.push(Encoder::from_sample(sample, levels, n_rows));
            }
        }
    }
    // The padding keeps the columns out of each other's cache sets.
    let mut tiles = vec![[0.0; TILE + 8]; encoders.len().min(NEIGHBOURS)];
    for start in (0..if encoders.is_empty() { 0 } else { n_rows }).step_by(TILE) {
        checkpoint();
        let rows = start..n_rows.min(start + TILE);
        for (encoders, columns) in encoders.chunks_mut(NEIGHBOURS).zip(dense.chunks(NEIGHBOURS)) {
            table.read_columns(columns, rows.clone(), &mut tiles);
            for (encoder, tile) in encoders.iter_mut().zip(&mut tiles) {
                let values = &mut tile[..rows.len()];
                match encoder.mode {
                    Some(mode) => {
                        encoder.encode_listed(values, mode, |index| (start + index) as u32)
                    }
                    None => encoder.encode(values),
                }
            }
        }
    }
    for (column, encoder) in dense.into_iter().zip(encoders) {
        binned[column - columns.start] = encoder.finish();
    }
    binned
}
