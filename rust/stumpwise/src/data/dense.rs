//! Reads dense numbers of any type and layout as doubles.

use ndarray::{ArrayView2, Axis, s};

use crate::util::{prefetch, vectorized};

/// What a table can hold: a number, a `bool`, or an `Option` of one, whose `None` is missing.
pub trait Value: Copy + Send + Sync + 'static {
    /// The value as a double. NaN means missing.
    fn to_f64(self) -> f64;
}

macro_rules! values {
    ($($number:ty),*) => {$(
        impl Value for $number {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
values!(f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, isize, usize);

impl Value for bool {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.into()
    }
}

impl<T: Value> Value for Option<T> {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.map_or(f64::NAN, T::to_f64)
    }
}

/// Columns that are best read together.
pub(crate) const NEIGHBOURS: usize = 8;

/// Column-wise access to stored numbers.
pub(super) trait Source: Send + Sync {
    /// Fills `out` with the column's values from row `start` on.
    fn read(&self, column: usize, start: usize, out: &mut [f64]);
    /// The same for the columns from `first` on, if reading them row by row is the faster way.
    fn read_across(&self, first: usize, start: usize, out: [&mut [f64]; NEIGHBOURS]) -> bool;
    fn get(&self, row: usize, column: usize) -> f64;
    fn gather(&self, column: usize, rows: &[u32]) -> Vec<f64>;
}

impl<T: Value> Source for ArrayView2<'_, T> {
    fn read(&self, column: usize, start: usize, out: &mut [f64]) {
        let values = self.index_axis(Axis(1), column).slice_move(s![start..start + out.len()]);
        if let Some(values) = values.as_slice() {
            let pairs = out.iter_mut().zip(values);
            vectorized!(|| pairs.for_each(|(out, value)| *out = value.to_f64()));
        } else {
            ndarray::Zip::from(out).and(values).for_each(|out, value| *out = value.to_f64());
        }
    }

    fn read_across(&self, first: usize, start: usize, mut out: [&mut [f64]; NEIGHBOURS]) -> bool {
        let (n_rows, &[stride, 1]) = (out[0].len(), self.strides()) else { return false };
        assert!(out.iter().all(|out| out.len() == n_rows));
        let block = self.slice(s![start..start + n_rows, first..first + NEIGHBOURS]);
        for (row, values) in (0..n_rows).zip(block.rows()) {
            let Some(values) = values.as_slice().and_then(<[T]>::first_chunk::<NEIGHBOURS>) else {
                return false;
            };
            prefetch(values, (16 * stride) as usize);
            for (out, value) in out.iter_mut().zip(values) {
                out[row] = value.to_f64();
            }
        }
        true
    }

    #[inline]
    fn get(&self, row: usize, column: usize) -> f64 {
        self[[row, column]].to_f64()
    }

    fn gather(&self, column: usize, rows: &[u32]) -> Vec<f64> {
        let values = self.column(column);
        rows.iter().map(|&row| values[row as usize].to_f64()).collect()
    }
}

/// Blocks of rows, one below the other, each with the row that it starts at.
pub(super) struct Stack<'a>(pub Vec<(usize, Box<dyn Source + 'a>)>);

impl Stack<'_> {
    /// The block that holds `row`, the row's place in it, and how many rows it has from there on.
    fn find(&self, row: usize) -> (&dyn Source, usize, usize) {
        let next = self.0.partition_point(|block| block.0 <= row);
        let (start, block) = &self.0[next - 1];
        (&**block, row - start, self.0.get(next).map_or(usize::MAX, |next| next.0 - row))
    }
}

impl Source for Stack<'_> {
    fn read(&self, column: usize, mut start: usize, mut out: &mut [f64]) {
        while !out.is_empty() {
            let (block, row, n_left) = self.find(start);
            let part;
            (part, out) = out.split_at_mut(n_left.min(out.len()));
            block.read(column, row, part);
            start += part.len();
        }
    }

    fn read_across(&self, first: usize, start: usize, out: [&mut [f64]; NEIGHBOURS]) -> bool {
        let (block, row, n_left) = self.find(start);
        out[0].len() <= n_left && block.read_across(first, row, out)
    }

    fn get(&self, row: usize, column: usize) -> f64 {
        let (block, row, _) = self.find(row);
        block.get(row, column)
    }

    fn gather(&self, column: usize, rows: &[u32]) -> Vec<f64> {
        let (mut values, mut rest) = (Vec::with_capacity(rows.len()), rows);
        while let Some(&first) = rest.first() {
            let (block, row, n_left) = self.find(first as usize);
            let start = first as usize - row;
            let places = rest.iter().map_while(|&other| (other as usize).checked_sub(start));
            let places = places.take_while(|&place| place < n_left.saturating_add(row));
            let run: Vec<u32> = places.map(|place| place as u32).collect();
            values.extend(block.gather(column, &run));
            rest = &rest[run.len()..];
        }
        values
    }
}
