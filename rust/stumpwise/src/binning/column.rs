//! One binned column. Its rows are grouped by bin, and a bin is sorted, only when first needed.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::edges::{MISSING, count_ranks};
use crate::data::{Mask, Question, Table, Test};
use crate::util::{ordered_bits, parallel};

/// Marks, in a sorted bin, a row whose value is above the one before it.
const NEW_VALUE: u32 = 1 << 31;

pub struct Bin {
    /// No value in the bin is larger, and all in later bins are.
    pub upper: f64,
    /// Where the bin's rows end in the column's order.
    end: u32,
    /// All of its rows have the value `upper`, so there is no cut inside it.
    pub is_pure: bool,
    is_sorted: AtomicBool,
}

impl Bin {
    pub fn new(upper: f64, end: u32, is_pure: bool) -> Self {
        Self { upper, end, is_pure, is_sorted: AtomicBool::new(false) }
    }
}

/// The bins of a column's rows.
pub enum Codes {
    All(Vec<u16>),
    /// Rows that are not listed are in `mode_bin`.
    Listed {
        mode_bin: u16,
        rows: Vec<u32>,
        codes: Vec<u16>,
    },
}

/// A row of a sorted bin.
#[derive(Clone, Copy)]
pub struct SortedRow(u32);

impl SortedRow {
    /// Stands in a list for something other than a row.
    pub const PLACEHOLDER: Self = Self(NEW_VALUE);

    #[inline(always)]
    pub fn row(self) -> u32 {
        self.0 & !NEW_VALUE
    }

    #[inline(always)]
    pub fn has_new_value(self) -> bool {
        self.0 & NEW_VALUE != 0
    }

    /// Sorts rows by the keys that come with them.
    pub fn sort(keyed: &mut [(i64, u32)]) -> impl Iterator<Item = Self> {
        keyed.sort_unstable_by_key(|pair| pair.0);
        let mut previous = None;
        keyed.iter().map(move |&(key, row)| {
            Self(row | if previous.replace(key) == Some(key) { 0 } else { NEW_VALUE })
        })
    }

    /// Drops those of `rows[start..]` that are not wanted, without a branch.
    #[inline(always)]
    pub fn retain(rows: &mut Vec<Self>, start: usize, is_wanted: impl Fn(u32) -> bool) {
        let (all, mut count, mut pending) = (&mut rows[start..], 0, 0);
        for index in 0..all.len() {
            let (own, is_kept) = (all[index].0 | pending, is_wanted(all[index].row()));
            all[count] = Self(own);
            count += usize::from(is_kept);
            // The mark of a new value passes on to the next row that is kept.
            pending = own & u32::from(!is_kept) << NEW_VALUE.ilog2();
        }
        rows.truncate(start + count);
    }
}

/// Masks of `order[..position]`, so that the mask of a nearby cut needs few bits changed.
type Landmarks = Vec<(usize, Mask)>;

#[derive(Default)]
pub struct BinnedColumn {
    /// Bin 0 holds the missing values.
    pub bins: Box<[Bin]>,
    /// The bin whose rows are left out of `order`, because most rows are in it.
    pub mode_bin: Option<u16>,
    /// The rows by bin. Without a mode, they wait until first needed. A sorted bin never changes, so
    /// it is read without the lock.
    order: OnceLock<Box<[AtomicU32]>>,
    pub is_category: bool,
    /// Held while a bin is put in order, or read before it is. A column with a mode has none, and the box
    /// keeps it small, as a sparse table may have millions of tiny columns.
    dense: Mutex<Option<Box<Dense>>>,
}

struct Dense {
    /// Every row's bin, until a shard takes them.
    codes: Vec<u16>,
    landmarks: Landmarks,
}

impl BinnedColumn {
    pub fn new(bins: Vec<Bin>, codes: Codes, is_category: bool) -> Self {
        let mut column = Self { bins: bins.into(), is_category, ..Self::default() };
        match codes {
            Codes::All(codes) => {
                column.dense = Some(Box::new(Dense { codes, landmarks: Vec::new() })).into()
            }
            Codes::Listed { mode_bin, rows, codes } => {
                column.mode_bin = Some(mode_bin);
                column.order = column.grouped(|index| rows[index], &codes, 1).into();
            }
        }
        column
    }

    fn lock(&self) -> MutexGuard<'_, Option<Box<Dense>>> {
        self.dense.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_filled(&self, bin: usize) -> bool {
        !self.span(bin).is_empty() || self.mode_bin == Some(bin as u16)
    }

    /// Its bins, less that of the missing values if it has none.
    pub fn n_used_bins(&self) -> usize {
        self.bins.len() - usize::from(!self.is_filled(0))
    }

    /// Whether any split could separate its rows.
    pub fn can_split(&self) -> bool {
        (0..self.bins.len()).filter(|&bin| self.is_filled(bin)).count() > 1
            || self.bins.iter().any(|bin| !bin.is_pure)
    }

    /// Gives up every row's bin.
    pub fn take_codes(&self, n_rows: usize) -> Vec<u16> {
        if let Some(dense) = &mut *self.lock() {
            return std::mem::take(&mut dense.codes);
        }
        let mut codes = vec![self.mode_bin.unwrap_or(MISSING); n_rows];
        self.listed().for_each(|(row, bin)| codes[row as usize] = bin as u16);
        codes
    }

    pub fn n_listed(&self) -> usize {
        self.order().len()
    }

    /// Each listed row with its bin, in a column with a mode.
    pub fn listed(&self) -> impl Iterator<Item = (u32, usize)> {
        (0..self.bins.len()).flat_map(|bin| self.rows(self.span(bin)).map(move |row| (row, bin)))
    }

    /// Where a bin's listed rows are in the order.
    pub fn span(&self, bin: usize) -> Range<usize> {
        let start = if bin == 0 { 0 } else { self.bins[bin - 1].end };
        start as usize..self.bins[bin].end as usize
    }

    fn order(&self) -> &[AtomicU32] {
        self.order.get().map_or(&[], |order| order)
    }

    #[inline(always)]
    fn entries(&self, span: Range<usize>) -> impl ExactSizeIterator<Item = SortedRow> + Clone {
        self.order()[span].iter().map(|entry| SortedRow(entry.load(Relaxed)))
    }

    fn rows(&self, span: Range<usize>) -> impl Iterator<Item = u32> {
        self.entries(span).map(SortedRow::row)
    }

    /// Groups the rows by bin, unless they are already. `codes` gives every row's bin.
    #[inline]
    pub fn group(&self, codes: impl FnOnce() -> Vec<u16>, n_threads: usize) {
        self.order.get_or_init(|| self.grouped(|index| index as u32, &codes(), n_threads));
    }

    /// `row` gives the row of each code. The codes are shared out among threads in `n_parts`.
    fn grouped(
        &self,
        row: impl Fn(usize) -> u32 + Sync,
        codes: &[u16],
        n_parts: usize,
    ) -> Box<[AtomicU32]> {
        let (step, n_bins) = (codes.len().div_ceil(n_parts).max(1), self.bins.len());
        let work = codes.len() * (n_parts - 1);
        let counts = parallel::map(codes.chunks(step).take(n_parts - 1), work, |codes| {
            count_ranks(codes, n_bins)
        });
        let mut order = vec![0; codes.len()];
        let mut places: Vec<_> = (0..=counts.len()).map(|_| Vec::with_capacity(n_bins)).collect();
        let mut rest = &mut order[..];
        for bin in 0..n_bins {
            let mut of_bin;
            (of_bin, rest) = rest.split_at_mut(self.span(bin).len());
            for (part, places) in places.iter_mut().enumerate() {
                let count = counts.get(part).map_or(of_bin.len(), |counts| counts[bin] as usize);
                let own;
                (own, of_bin) = of_bin.split_at_mut(count);
                places.push(own.iter_mut());
            }
        }
        let parts = codes.chunks(step).zip((0..).step_by(step)).zip(places);
        parallel::map(parts, work, |((codes, first), mut places)| {
            for (index, &code) in codes.iter().enumerate() {
                *places[usize::from(code)].next().expect("bins were counted") = row(first + index);
            }
        });
        order.into_iter().map(AtomicU32::new).collect()
    }

    /// A bin's rows by ascending value, once grouped. Threads can sort a column's bins at once.
    #[inline]
    pub fn sorted(
        &self,
        bin: usize,
        table: &Table,
        column: usize,
    ) -> impl ExactSizeIterator<Item = SortedRow> + Clone + use<'_> {
        if !self.bins[bin].is_sorted.load(Acquire) {
            self.sort(bin, table, column);
        }
        self.entries(self.span(bin))
    }

    #[cold]
    fn sort(&self, bin: usize, table: &Table, column: usize) {
        let guard = self.lock();
        let rows: Vec<u32> = self.rows(self.span(bin)).collect();
        drop(guard);
        let keys = table.gather(column, &rows).into_iter().map(|value| ordered_bits(value + 0.0));
        let mut keyed: Vec<(i64, u32)> = keys.zip(rows).collect();
        let (sorted, _guard) = (SortedRow::sort(&mut keyed), self.lock());
        if !self.bins[bin].is_sorted.load(Relaxed) {
            self.order()[self.span(bin)]
                .iter()
                .zip(sorted)
                .for_each(|(entry, own)| entry.store(own.0, Relaxed));
            self.bins[bin].is_sorted.store(true, Release);
        }
    }

    /// All rows of the table that go left, once grouped, in time that follows the smaller side.
    pub fn left_rows(&self, question: &Question, table: &Table, column: usize) -> Mask {
        let cut = question.test.threshold().map(|threshold| self.locate(threshold, table, column));
        let mut dense = self.lock();
        let (mut mask, has_missing) = match (&question.test, cut) {
            (Test::In(levels), _) => self.mask_of_levels(levels, table.n_rows()),
            (_, cut) => {
                let landmarks = dense.as_mut().map(|dense| &mut dense.landmarks);
                self.mask_up_to(cut.unwrap_or_default(), landmarks, table.n_rows())
            }
        };
        if has_missing != question.missing_left {
            if self.mode_bin == Some(MISSING) {
                let all = Mask::full(table.n_rows());
                mask.0.iter_mut().zip(all.0).for_each(|(word, all)| *word ^= all);
                mask.flip(self.rows(0..self.n_listed()));
            } else {
                mask.flip(self.rows(self.span(0)));
            }
        }
        mask
    }

    /// The rows with the given levels, and whether the missing rows came with them.
    fn mask_of_levels(&self, levels: &[u32], n_rows: usize) -> (Mask, bool) {
        let mut is_left = vec![false; self.bins.len()];
        levels.iter().for_each(|&level| is_left[level as usize + 1] = true);
        let n_left: usize = levels.iter().map(|&level| self.span(level as usize + 1).len()).sum();
        let from_full = 2 * n_left > n_rows;
        let mut mask = if from_full { Mask::full(n_rows) } else { Mask::empty(n_rows) };
        for bin in (1..self.bins.len()).filter(|&bin| is_left[bin] != from_full) {
            mask.flip(self.rows(self.span(bin)));
        }
        (mask, from_full)
    }

    /// The bin that `threshold` is in, and how many rows of the order are missing or at most that.
    fn locate(&self, threshold: f64, table: &Table, column: usize) -> (usize, usize) {
        let bin = 1 + self.bins[1..].partition_point(|bin| bin.upper <= threshold);
        let mut cut = self.bins[bin - 1].end as usize;
        if self.bins.get(bin).is_some_and(|bin| !bin.is_pure) {
            let n_rows = self.sorted(bin, table, column).len();
            let value = |entry: &AtomicU32| {
                table.get(SortedRow(entry.load(Relaxed)).row() as usize, column)
            };
            cut +=
                self.order()[cut..cut + n_rows].partition_point(|entry| value(entry) <= threshold);
        }
        (bin, cut)
    }

    /// How many rows are missing, and then how many are in each level, or in each interval that `thresholds` make.
    pub fn count_steps(&self, thresholds: &[f64], table: &Table, column: usize) -> Vec<usize> {
        if self.is_category {
            return (0..self.bins.len()).map(|bin| self.span(bin).len()).collect();
        }
        let located = thresholds.iter().map(|&threshold| self.locate(threshold, table, column));
        let cuts = [(1, self.span(0).end)].into_iter().chain(located);
        let mut before = 0;
        let count = |(bin, cut): (usize, usize)| {
            let has_mode = self.mode_bin.is_some_and(|mode| usize::from(mode) < bin);
            let total = cut + usize::from(has_mode) * (table.n_rows() - self.n_listed());
            total - std::mem::replace(&mut before, total)
        };
        cuts.chain([(self.bins.len(), self.n_listed())]).map(count).collect()
    }

    /// The finite values of a bin's rows of positive weight, or just one if they are all the same.
    ///
    /// `left_out` are the values of all the other rows.
    pub fn finite_values(
        &self,
        bin: usize,
        (table, column): (&Table, usize),
        weights: &[f64],
        left_out: &[f64],
    ) -> Vec<f64> {
        let mut rows = self.rows(self.span(bin)).filter(|&row| weights[row as usize] > 0.0);
        let Bin { upper, is_pure, .. } = self.bins[bin];
        let mut values = if self.mode_bin == Some(bin as u16) {
            let n_left_out = left_out.iter().filter(|&&value| value == upper).count();
            Vec::from_iter((n_left_out < table.n_rows() - self.n_listed()).then_some(upper))
        } else if is_pure {
            Vec::from_iter(rows.next().map(|_| upper))
        } else {
            table.gather(column, &Vec::from_iter(rows))
        };
        values.retain(|value| value.is_finite());
        values
    }

    /// The rows before a cut that was located, and whether the missing rows came with them.
    fn mask_up_to(
        &self,
        (bin, cut): (usize, usize),
        landmarks: Option<&mut Landmarks>,
        n_rows: usize,
    ) -> (Mask, bool) {
        const MOST_LANDMARKS: usize = 12;
        let (first, last) = (self.bins[0].end as usize, self.n_listed());
        let from_full = match self.mode_bin {
            Some(mode) => usize::from(mode) < bin,
            None => last - cut < cut - first,
        };
        let end = if from_full { last } else { first };
        let nearest = landmarks
            .iter()
            .flat_map(|own| own.iter())
            .min_by_key(|landmark| landmark.0.abs_diff(cut));
        let (from, mut mask, has_missing) = match nearest {
            Some((at, mask)) if at.abs_diff(cut) < end.abs_diff(cut) => (*at, mask.clone(), true),
            _ if from_full => (end, Mask::full(n_rows), true),
            _ => (end, Mask::empty(n_rows), false),
        };
        mask.flip(self.rows(from.min(cut)..from.max(cut)));
        let is_far = from.abs_diff(cut) > n_rows / 32;
        if let Some(landmarks) = landmarks.filter(|own| is_far && own.len() < MOST_LANDMARKS) {
            let mut landmark = mask.clone();
            landmark.flip(self.rows(0..if has_missing { 0 } else { first }));
            landmarks.push((cut, landmark));
        }
        (mask, has_missing)
    }
}
