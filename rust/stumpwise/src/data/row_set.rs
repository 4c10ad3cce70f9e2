//! Sets of rows: a bit per row while a set is large, a list once it is small.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::{f64x4, prelude::*, u32x8, u64x4};
use smallvec::SmallVec;

use crate::util::{BLOCK, bits_where, vectorized};

/// A bit for each row of a table.
#[derive(Clone, Debug, Default)]
pub struct Mask(pub Vec<u64>);

impl Mask {
    pub fn empty(n_rows: usize) -> Self {
        Self(vec![0; n_rows.div_ceil(64)])
    }

    pub fn full(n_rows: usize) -> Self {
        let mut words = vec![u64::MAX; n_rows / 64];
        words.extend((!n_rows.is_multiple_of(64)).then(|| (1 << (n_rows % 64)) - 1));
        Self(words)
    }

    #[inline(always)]
    fn words_of(&self, range: Range<usize>) -> &[u64] {
        &self.0[range.start / 64..range.end.div_ceil(64).min(self.0.len())]
    }

    #[inline(always)]
    pub fn contains(&self, row: u32) -> bool {
        self.0[row as usize / 64] >> (row % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn flip(&mut self, rows: impl IntoIterator<Item = u32>) {
        rows.into_iter().for_each(|row| self.0[row as usize / 64] ^= 1 << (row % 64));
    }
}

/// Some rows of a table, visited in ascending order.
#[derive(Clone, Debug)]
pub enum RowSet {
    Many { mask: Mask, len: usize },
    Few(Vec<u32>),
}

impl RowSet {
    pub fn all(n_rows: usize) -> Self {
        Self::Many { mask: Mask::full(n_rows), len: n_rows }
    }

    /// The rows in each of `n_classes`, which are numbered by `classes`.
    pub fn by_class(classes: &[f64], n_classes: usize) -> Vec<Self> {
        /// Up to here, a vector pass for each class is faster than appending each row to its class's list.
        const FEW_CLASSES: usize = 12;
        if n_classes > FEW_CLASSES {
            let mut lists = vec![Vec::new(); n_classes];
            classes.iter().zip(0..).for_each(|(&class, row)| lists[class as usize].push(row));
            return lists.into_iter().map(Self::Few).collect();
        }
        let rows_of = |class: usize| {
            let words =
                classes.chunks(64).map(|rows| bits_where(rows, move |own| own == class as f64));
            let mask = Mask(words.collect());
            let len = count_bits(mask.0.iter().copied());
            Self::from_mask(mask, len)
        };
        (0..n_classes).map(rows_of).collect()
    }

    fn from_mask(mask: Mask, len: usize) -> Self {
        // Under one row a word, walking the words costs more than walking the rows.
        let few = len < mask.0.len();
        let set = Self::Many { mask, len };
        if few { Self::Few(set.to_vec()) } else { set }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Many { len, .. } => *len,
            Self::Few(rows) => rows.len(),
        }
    }

    pub fn contains(&self, row: u32) -> bool {
        match self {
            Self::Many { mask, .. } => mask.contains(row),
            Self::Few(rows) => rows.binary_search(&row).is_ok(),
        }
    }

    pub fn to_vec(&self) -> Vec<u32> {
        let mut rows = Vec::with_capacity(self.len() + SPILL);
        self.list(0..usize::MAX, &mut rows);
        rows
    }

    /// Appends the rows that [`Self::for_each_in`] would visit.
    pub fn list(&self, range: Range<usize>, rows: &mut Vec<u32>) {
        match self {
            Self::Few(all) => rows.extend(within(all, range)),
            Self::Many { mask, .. } => {
                append_bits(mask.words_of(range.clone()).iter().copied(), range.start, rows)
            }
        }
    }

    /// The same for those that are in `others`, or for those that are not.
    pub fn list_where(
        &self,
        range: Range<usize>,
        others: &Mask,
        are_in: bool,
        rows: &mut Vec<u32>,
    ) {
        let Self::Many { mask, .. } = self else {
            let start = rows.len();
            self.list(range, rows);
            return keep_rows(rows, start, |row| others.contains(row as u32) == are_in);
        };
        let (flip, words) = (u64::from(are_in).wrapping_sub(1), mask.words_of(range.clone()));
        let words = words.iter().zip(others.words_of(range.clone()));
        append_bits(words.map(move |(own, other)| own & (other ^ flip)), range.start, rows);
    }

    /// Ranges that cover the set, each with few enough rows to stay in cache. Threads can share them evenly.
    pub fn pieces(
        &self,
        n_rows: usize,
        threads: usize,
    ) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        let most = (2 * self.len() / BLOCK * 2).max(1);
        let count = self.len().div_ceil(4 * BLOCK).next_multiple_of(threads).clamp(1, most);
        let step = n_rows.div_ceil(count).next_multiple_of(64);
        (0..n_rows).step_by(step).map(move |start| start..n_rows.min(start + step))
    }

    #[inline(always)]
    pub fn for_each(&self, visit: impl FnMut(usize)) {
        self.for_each_in(0..usize::MAX, visit);
    }

    /// Visits the rows in `range`, whose ends are multiples of 64 or past the last row.
    #[inline(always)]
    pub fn for_each_in(&self, range: Range<usize>, mut visit: impl FnMut(usize)) {
        match self {
            Self::Few(rows) => {
                for &row in within(rows, range) {
                    visit(row as usize);
                }
            }
            Self::Many { mask, len } => {
                let is_thin = is_thin(*len, mask.0.len());
                // Listing a few words' rows first keeps the visits free of mispredicted branches.
                const WORDS: usize = 16;
                let words = mask.words_of(range.clone());
                let mut rows = [0; 64 * WORDS + SPILL];
                for (index, words) in words.chunks(WORDS).enumerate() {
                    let first = range.start + index * 64 * WORDS;
                    let count = list_bits(words.iter().copied(), first, is_thin, &mut rows);
                    for &row in &rows[..count] {
                        visit(row as usize);
                    }
                }
            }
        }
    }

    /// Adds each set's amount to its rows' `values`, which start at row `first`. The sets do not overlap.
    pub fn add_each<'a>(
        sets: impl Iterator<Item = (&'a Self, f64)>,
        values: &mut [f64],
        first: usize,
    ) {
        let (range, mut thick, mut rows) =
            (first..first + values.len(), SmallVec::<_, 16>::new(), Vec::new());
        for (set, amount) in sets {
            match set {
                Self::Many { mask, len } if !is_thin(*len, mask.0.len()) => {
                    thick.push((mask.words_of(range.clone()), amount))
                }
                _ => {
                    rows.clear();
                    rows.reserve(BLOCK / 8);
                    set.list(range.clone(), &mut rows);
                    rows.iter().for_each(|&row| values[row as usize - first] += amount);
                }
            }
        }
        let (halves, rest) = values.as_chunks_mut::<32>();
        add_by_masks(&thick, halves);
        for (row, value) in (32 * halves.len()..).zip(rest) {
            let own = thick.iter().find(|(words, _)| words[row / 64] >> (row % 64) & 1 == 1);
            *value += own.map_or(0.0, |own| own.1);
        }
    }

    /// Sets the bits of these rows, none of which is set yet.
    pub fn mark(&self, marks: &mut Mask) {
        match self {
            Self::Few(rows) => marks.flip(rows.iter().copied()),
            Self::Many { mask, .. } => {
                marks.0.iter_mut().zip(&mask.0).for_each(|(marks, word)| *marks |= word)
            }
        }
    }

    /// The rows that are in `left`, and those that are not.
    pub fn split(&self, left: Cow<Mask>) -> [Self; 2] {
        match self {
            Self::Few(rows) => {
                Self::split_list(rows, rows.iter().map(|&row| left.contains(row))).map(Self::Few)
            }
            Self::Many { mask, len } => {
                let (mut inside, mut outside) = (left.into_owned(), mask.clone());
                let count = vectorized!(|| {
                    let mut count = 0;
                    for (inside, outside) in inside.0.iter_mut().zip(&mut outside.0) {
                        *inside &= *outside;
                        *outside ^= *inside;
                        count += inside.count_ones() as usize;
                    }
                    count
                });
                [Self::from_mask(inside, count), Self::from_mask(outside, len - count)]
            }
        }
    }

    pub fn split_list(rows: &[u32], goes_left: impl Iterator<Item = bool>) -> [Vec<u32>; 2] {
        let (mut left, mut right) = (vec![0; rows.len()], vec![0; rows.len()]);
        let mut count = 0;
        for (index, (&row, is_left)) in rows.iter().zip(goes_left).enumerate() {
            (left[count], right[index - count]) = (row, row);
            count += usize::from(is_left);
        }
        left.truncate(count);
        right.truncate(rows.len() - count);
        [left, right]
    }
}

fn count_bits(words: impl Iterator<Item = u64>) -> usize {
    vectorized!(|| words.map(|word| word.count_ones() as usize).sum())
}

/// Adds each mask's amount to the values of its rows. Half a word's rows fit in registers.
fn add_by_masks(masks: &[(&[u64], f64)], halves: &mut [[f64; 32]]) {
    vectorized!(|simd| for (half, values) in halves.iter_mut().enumerate() {
        let mut amounts = [f64x4::splat(simd, 0.0); 8];
        for &(words, amount) in masks {
            let word = u64x4::splat(simd, words[half / 2] >> (32 * (half % 2)));
            // Each lane's bit goes to where its sign is.
            let signs = word << u64x4::load_array(simd, [35, 34, 33, 32]);
            for (line, amounts) in amounts.iter_mut().enumerate() {
                let is_set = (signs << (28 - 4 * line as u32)).cast_signed().simd_lt(0);
                *amounts = is_set.select(f64x4::splat(simd, amount), *amounts);
            }
        }
        for (line, amounts) in values.as_chunks_mut().0.iter_mut().zip(amounts) {
            *line = (f64x4::load_array_ref(simd, line) + amounts).to_array();
        }
    });
}

/// Drops those of `rows[start..]` that are not wanted, without a branch.
#[inline(always)]
pub fn keep_rows(rows: &mut Vec<u32>, start: usize, is_wanted: impl Fn(usize) -> bool) {
    let (all, mut count) = (&mut rows[..], start);
    for index in start..all.len() {
        let row = all[index];
        all[count] = row;
        count += usize::from(is_wanted(row as usize));
    }
    rows.truncate(count);
}

fn within(rows: &[u32], range: Range<usize>) -> &[u32] {
    let place = |limit: usize| rows.partition_point(|&row| (row as usize) < limit);
    &rows[place(range.start)..place(range.end)]
}

/// How many items [`list_bits`] may write past those that it lists.
const SPILL: usize = 8;

/// Whether so few bits are set that finding each is faster than looking up every byte.
fn is_thin(n_bits: usize, n_words: usize) -> bool {
    n_bits < 6 * n_words
}

fn append_bits(
    words: impl ExactSizeIterator<Item = u64> + Clone,
    first: usize,
    rows: &mut Vec<u32>,
) {
    let (start, count) = (rows.len(), count_bits(words.clone()));
    rows.resize(start + count + SPILL, 0);
    list_bits(words.clone(), first, is_thin(count, words.len()), &mut rows[start..]);
    rows.truncate(start + count);
}

/// Lists the set bits of `words` as rows from `first` on, and returns their number.
fn list_bits(
    words: impl Iterator<Item = u64>,
    first: usize,
    is_thin: bool,
    rows: &mut [u32],
) -> usize {
    static BITS_OF_BYTE: [[u32; 8]; 256] = {
        let mut table = [[0; 8]; 256];
        let mut byte = 0;
        while byte < 256 {
            let (mut rest, mut count) = (byte as u8, 0);
            while rest != 0 {
                table[byte][count] = rest.trailing_zeros();
                (rest, count) = (rest & (rest - 1), count + 1);
            }
            byte += 1;
        }
        table
    };
    vectorized!(|simd| {
        let (mut count, firsts) = (0, (first as u32..).step_by(64));
        if is_thin {
            for (mut word, first) in words.zip(firsts) {
                let mut at = count;
                count += word.count_ones() as usize;
                // Four at a time, and at least once, makes the loop easy to predict.
                loop {
                    for row in &mut rows[at..at + 4] {
                        *row = first + word.trailing_zeros();
                        word &= word.wrapping_sub(1);
                    }
                    at += 4;
                    if word == 0 {
                        break;
                    }
                }
            }
            return count;
        }
        let mut first = u32x8::splat(simd, first as u32);
        for word in words {
            let (out, mut at) = (&mut rows[count..], 0);
            count += word.count_ones() as usize;
            for byte in word.to_le_bytes() {
                (first + u32x8::load_array_ref(simd, &BITS_OF_BYTE[usize::from(byte)]))
                    .store_slice(&mut out[at..at + SPILL]);
                (first, at) = (first + 8, at + byte.count_ones() as usize);
            }
        }
        count
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]
        #[test]
        fn sets_of_any_density_list_their_rows(
            draws in prop::collection::vec(any::<(u8, bool)>(), 1..3000),
            density: u8,
            first_word in 0..4usize,
        ) {
            let all = || 0..draws.len() as u32;
            let is_in = |row: &u32| draws[*row as usize].0 <= density >> (density % 8);
            let [mut own, mut others] = [draws.len(); 2].map(Mask::empty);
            own.flip(all().filter(is_in));
            others.flip(all().filter(|&row| draws[row as usize].1));
            let set = RowSet::from_mask(own, all().filter(is_in).count());
            let range = 64 * first_word.min(draws.len() / 64)..draws.len();
            let expected = all().skip(range.start).filter(is_in);

            let mut sums = vec![1.0; range.len()];
            let sides = set.split(Cow::Borrowed(&others));
            RowSet::add_each(sides.iter().zip([2.0, 4.0]), &mut sums, range.start);
            let sum = |row: u32| if !is_in(&row) { 1.0 } else if others.contains(row) { 3.0 } else { 5.0 };
            prop_assert_eq!(sums, Vec::from_iter(all().skip(range.start).map(sum)));

            let (mut visited, mut listed) = (Vec::new(), Vec::new());
            set.for_each_in(range.clone(), |row| visited.push(row as u32));
            set.list_where(range, &others, false, &mut listed);
            prop_assert_eq!(visited, Vec::from_iter(expected.clone()));
            prop_assert_eq!(listed, Vec::from_iter(expected.filter(|&row| !others.contains(row))));
        }
    }
}
