//! Sets of rows: a bit per row while a set is large, a list once it is small.

use std::ops::Range;

use crate::base::lanes::vectorized;
use crate::base::parallel::BLOCK;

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

    /// How many rows [`Self::for_each_in`] would visit.
    pub fn count_in(&self, range: Range<usize>) -> usize {
        match self {
            Self::Few(rows) => within(rows, range).len(),
            Self::Many { mask, .. } => vectorized(
                #[inline(always)]
                || mask.words_of(range).iter().map(|word| word.count_ones() as usize).sum(),
            ),
        }
    }

    pub fn to_vec(&self) -> Vec<u32> {
        let mut rows = Vec::with_capacity(self.len());
        self.for_each(|row| rows.push(row as u32));
        rows
    }

    /// Ranges that cover the set, for sharing out among threads.
    pub fn pieces(&self, n_rows: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let step = BLOCK * (n_rows / (2 * self.len() + 1)).max(1);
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
            Self::Many { mask, .. } => {
                // Listing a few words' rows first keeps the visits free of mispredicted branches.
                const WORDS: usize = 16;
                let words = mask.words_of(range.clone());
                let mut offsets = [0u16; 64 * WORDS + 8];
                for (index, words) in words.chunks(WORDS).enumerate() {
                    let count = list_bits(words, &mut offsets);
                    let first = range.start + index * 64 * WORDS;
                    for &offset in &offsets[..count] {
                        visit(first + usize::from(offset));
                    }
                }
            }
        }
    }

    /// Adds `amount` to the entries of `values` that belong to the set. They start at row `first`.
    #[inline(always)]
    pub fn add_to(&self, values: &mut [f64], first: usize, amount: f64) {
        let Self::Many { mask, .. } = self else {
            return self
                .for_each_in(first..first + values.len(), |row| values[row - first] += amount);
        };
        let (words, (chunks, rest)) = (&mask.0[first / 64..], values.as_chunks_mut::<64>());
        let add = |values: &mut [f64], word: u64| {
            for (value, bit) in values.iter_mut().zip(&BITS) {
                *value += if word & bit != 0 { amount } else { 0.0 };
            }
        };
        for (values, &word) in chunks.iter_mut().zip(words) {
            add(values, word);
        }
        add(rest, words.get(chunks.len()).copied().unwrap_or(0));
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
    pub fn split(&self, left: &Mask) -> [Self; 2] {
        match self {
            Self::Few(rows) => {
                Self::split_list(rows, rows.iter().map(|&row| left.contains(row))).map(Self::Few)
            }
            Self::Many { mask, len } => {
                let (mut inside, mut outside) = (left.clone(), mask.clone());
                let count = vectorized(
                    #[inline(always)]
                    || {
                        let mut count = 0;
                        for (inside, outside) in inside.0.iter_mut().zip(&mut outside.0) {
                            *inside &= *outside;
                            *outside ^= *inside;
                            count += inside.count_ones() as usize;
                        }
                        count
                    },
                );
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

/// Each bit of a word. Testing against a table vectorises better than shifting.
static BITS: [u64; 64] = {
    let (mut bits, mut bit) = ([0; 64], 0);
    while bit < 64 {
        (bits[bit], bit) = (1 << bit, bit + 1);
    }
    bits
};

fn within(rows: &[u32], range: Range<usize>) -> &[u32] {
    let place = |limit: usize| rows.partition_point(|&row| (row as usize) < limit);
    &rows[place(range.start)..place(range.end)]
}

/// Lists the set bits of `words` by table, a byte at a time, and returns their number.
fn list_bits(words: &[u64], offsets: &mut [u16]) -> usize {
    static BITS_OF_BYTE: [[u16; 8]; 256] = {
        let mut table = [[0; 8]; 256];
        let mut byte = 0;
        while byte < 256 {
            let (mut rest, mut count) = (byte as u8, 0);
            while rest != 0 {
                table[byte][count] = rest.trailing_zeros() as u16;
                (rest, count) = (rest & (rest - 1), count + 1);
            }
            byte += 1;
        }
        table
    };
    vectorized(
        #[inline(always)]
        || {
            let mut count = 0;
            for (index, word) in words.iter().enumerate().filter(|(_, word)| **word != 0) {
                for (place, byte) in word.to_le_bytes().into_iter().enumerate() {
                    let first = (64 * index + 8 * place) as u16;
                    let bits = BITS_OF_BYTE[usize::from(byte)].map(|bit| first + bit);
                    offsets[count..count + 8].copy_from_slice(&bits);
                    count += byte.count_ones() as usize;
                }
            }
            count
        },
    )
}
