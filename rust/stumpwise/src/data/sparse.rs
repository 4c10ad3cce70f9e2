//! Compressed sparse storage. A line is a column of a CSC matrix, or a row of a CSR one.

use std::borrow::Cow;
use std::ops::Range;

use super::dense::Value;
use crate::util::{BLOCK, Result, checkpoint, ensure, vectorized};

/// An integer type that can index a sparse matrix.
pub trait Index: Copy + Send + Sync + 'static {
    /// The index as a size. A negative one becomes too large to be valid.
    fn to_usize(self) -> usize;
}

macro_rules! indices {
    ($($integer:ty),*) => {$(
        impl Index for $integer {
            #[inline(always)]
            fn to_usize(self) -> usize {
                self as usize
            }
        }
    )*};
}
indices!(i32, i64, u32, usize);

pub trait Lines: Send + Sync {
    fn n_stored(&self) -> usize;
    /// The value wherever none is stored.
    fn fill(&self) -> f64;
    fn length(&self, line: usize) -> usize;
    /// Replaces `places` and `values` with the line's stored entries.
    fn copy(&self, line: usize, places: &mut Vec<u32>, values: &mut Vec<f64>);
    fn get(&self, line: usize, place: usize) -> f64;
    /// Fills `out` with the line's values, stored or not, from `start` on.
    fn read(&self, line: usize, start: usize, out: &mut [f64]);
}

pub struct Compressed<'a, S: Index, I: Index, T: Value> {
    starts: Cow<'a, [S]>,
    places: Cow<'a, [I]>,
    values: Cow<'a, [T]>,
    fill: f64,
}

impl<'a, S: Index, I: Index, T: Value> Compressed<'a, S, I, T> {
    pub fn new(
        n_places: usize,
        starts: Cow<'a, [S]>,
        (places, values): (&'a [I], &'a [T]),
        fill: f64,
    ) -> Result<Self> {
        let stored = places.len().min(values.len());
        let ascending = starts.windows(2).all(|pair| pair[0].to_usize() <= pair[1].to_usize());
        ensure!(
            ascending && starts.last().is_some_and(|end| end.to_usize() <= stored),
            "the sparse matrix is damaged: its index pointers must ascend and stay within its values"
        );
        let lines = Self { starts, places: places.into(), values: values.into(), fill };
        if lines.is_sorted_below(n_places) {
            return Ok(lines);
        }
        for line in 0..lines.starts.len() - 1 {
            let places = &places[lines.span(line)];
            let pairs = places.iter().zip(places.iter().skip(1));
            let sorted = pairs.fold(true, |all, (a, b)| all & (a.to_usize() < b.to_usize()));
            ensure!(
                sorted && places.last().is_none_or(|last| last.to_usize() < n_places),
                "the sparse matrix has indices that are unsorted, repeated or out of range in line {line}; sort them and sum duplicates"
            );
        }
        Ok(lines)
    }

    /// Whether the places only ever fall where a line starts. On short lines that is far quicker than checking each.
    fn is_sorted_below(&self, n_places: usize) -> bool {
        let [first, end] = [0, self.starts.len() - 1].map(|line| self.starts[line].to_usize());
        let all = &self.places[first..end];
        let falls = |a: &I, b: &I| usize::from(a.to_usize() >= b.to_usize());
        let (n_falls, is_in_range) = vectorized!(|| {
            let pairs = all.iter().zip(all.get(1..).unwrap_or_default());
            let n_falls: usize = pairs.map(|(a, b)| falls(a, b)).sum();
            (n_falls, all.iter().fold(true, |sum, own| sum & (own.to_usize() < n_places)))
        });
        let at_start = |span: &[S]| {
            let [start, end] = [span[0], span[1]].map(|own| own.to_usize() - first);
            let pair = all.get(start.wrapping_sub(1)).zip(all.get(start));
            pair.map_or(0, |(a, b)| falls(a, b) * usize::from(start < end))
        };
        is_in_range && n_falls == self.starts.windows(2).map(at_start).sum::<usize>()
    }

    fn span(&self, line: usize) -> Range<usize> {
        self.starts[line].to_usize()..self.starts[line + 1].to_usize()
    }

    /// The line's entries at `start` or after.
    fn entries_from(&self, line: usize, start: usize) -> impl Iterator<Item = (usize, f64)> {
        let span = self.span(line);
        let skipped = self.places[span.clone()].partition_point(|place| place.to_usize() < start);
        span.skip(skipped).map(|at| (self.places[at].to_usize(), self.values[at].to_f64()))
    }
}

impl Compressed<'static, usize, usize, f64> {
    pub fn transpose(lines: &dyn Lines, n_lines: usize, n_places: usize) -> Self {
        let (mut line_places, mut line_values) = (Vec::new(), Vec::new());
        let mut starts = vec![0; n_places + 1];
        for line in 0..n_lines {
            if line % BLOCK == 0 {
                checkpoint();
            }
            lines.copy(line, &mut line_places, &mut line_values);
            line_places.iter().for_each(|&place| starts[place as usize + 1] += 1);
        }
        (0..n_places).for_each(|place| starts[place + 1] += starts[place]);
        let (mut places, mut values) = (vec![0; starts[n_places]], vec![0.0; starts[n_places]]);
        let mut next = starts.clone();
        for line in 0..n_lines {
            if line % BLOCK == 0 {
                checkpoint();
            }
            lines.copy(line, &mut line_places, &mut line_values);
            for (&place, &value) in line_places.iter().zip(&line_values) {
                let at = &mut next[place as usize];
                (places[*at], values[*at]) = (line, value);
                *at += 1;
            }
        }
        Self {
            starts: starts.into(),
            places: places.into(),
            values: values.into(),
            fill: lines.fill(),
        }
    }
}

impl<S: Index, I: Index, T: Value> Lines for Compressed<'_, S, I, T> {
    fn n_stored(&self) -> usize {
        self.values.len()
    }

    fn fill(&self) -> f64 {
        self.fill
    }

    fn length(&self, line: usize) -> usize {
        self.span(line).len()
    }

    fn copy(&self, line: usize, places: &mut Vec<u32>, values: &mut Vec<f64>) {
        places.clear();
        places.extend(self.places[self.span(line)].iter().map(|place| place.to_usize() as u32));
        values.clear();
        values.extend(self.values[self.span(line)].iter().map(|value| value.to_f64()));
    }

    fn get(&self, line: usize, place: usize) -> f64 {
        let next = self.entries_from(line, place).next();
        next.filter(|entry| entry.0 == place).map_or(self.fill, |entry| entry.1)
    }

    fn read(&self, line: usize, start: usize, out: &mut [f64]) {
        out.fill(self.fill);
        let end = start + out.len();
        for (place, value) in self.entries_from(line, start).take_while(|entry| entry.0 < end) {
            out[place - start] = value;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn the_quick_check_agrees_with_one_of_each_line(lines in vec(vec(-1..9, 0..3), 0..4)) {
            let ends = lines.iter().scan(0, |end, line| Some(*end + line.len()).inspect(|&own| *end = own));
            let starts = Vec::from_iter(std::iter::once(0).chain(ends));
            let (places, values) = (lines.concat().into(), vec![0f32; 9].into());
            let all = Compressed::<usize, i32, f32> { starts: starts.into(), places, values, fill: 0.0 };
            let is_valid =
                |line: &Vec<i32>| line.is_sorted_by(|a, b| a < b) && line.iter().all(|own| (0..8).contains(own));
            prop_assert_eq!(all.is_sorted_below(8), lines.iter().all(is_valid));
        }
    }
}
