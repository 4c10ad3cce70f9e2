//! A pair's step: a kernel-smoothed Newton step, and a tree of four leaves on what that leaves.

use std::iter::zip;

use super::bins::Binned;
use super::lanes::{FOLDS, Lanes, Sums};
use crate::util::{exp, inlined, vectorized};

pub struct Kernel {
    /// As a share of the rows along an axis.
    pub width: f64,
    /// Every ridge here is in rows.
    pub ridge: f32,
}

const RANKING: Kernel = Kernel { width: 0.5, ridge: 20.0 };
pub const SMOOTH: Kernel = Kernel { width: 0.25, ridge: 2.0 };
pub const SMOOTH_RATE: f32 = 0.3;
pub const TREE_RIDGE: f32 = 5.0;
pub const TREE_RATE: f32 = 0.08;

/// Buffers that every pair's steps reuse.
#[derive(Default)]
pub struct PairSolver {
    halfway: Vec<Sums>,
    blurred: Vec<Sums>,
}

impl PairSolver {
    /// How much a smooth table over the two columns would gain in each fold.
    pub fn gain(&mut self, columns: [&Binned; 2], sums: &[Sums], row_hessian: f32) -> Lanes {
        let ridge = RANKING.ridge * row_hessian;
        self.blur(columns, sums, RANKING.width);
        let gain =
            |total: Lanes, (own, near): (&Sums, &Sums)| total + own.residual * near.step(ridge);
        zip(sums, &self.blurred).fold(Lanes::ZERO, gain)
    }

    /// Writes one score's step, from the `sums` of its cells, which are overwritten.
    pub fn step(
        &mut self,
        columns: [&Binned; 2],
        sums: &mut [Sums],
        row_hessian: f32,
        out: &mut [Lanes],
    ) {
        let (ridge, rate) = (SMOOTH.ridge * row_hessian, SMOOTH_RATE);
        self.blur(columns, sums, SMOOTH.width);
        let (blurred, own, steps) = (&self.blurred, &mut *sums, &mut *out);
        vectorized!(|| for ((own, near), step) in zip(own, blurred).zip(steps) {
            *step = near.step(ridge) * rate;
            own.residual = own.residual - own.hessian * *step;
        });
        add_tree(sums, columns[1].n_cells(), TREE_RIDGE * row_hessian, out);
    }

    /// Gives each cell the others' sums, weighed by e to minus their distance over `width`.
    fn blur(&mut self, [first, second]: [&Binned; 2], sums: &[Sums], width: f64) {
        self.halfway.resize(sums.len(), Sums::default());
        self.blurred.resize(sums.len(), Sums::default());
        blur_across(first, sums, width, &mut self.halfway);
        blur_across(second, &self.halfway, width, &mut self.blurred);
    }
}

/// Blurs a table along its first axis, which is `column`'s, and writes it transposed.
fn blur_across(column: &Binned, sums: &[Sums], width: f64, out: &mut [Sums]) {
    let (n_cells, ordered) = (column.n_cells(), 1..1 + column.n_ordered);
    let n_lines = sums.len() / n_cells;
    let decays = Vec::from_iter(
        column.gaps.iter().map(|&gap| exp(-f64::from(gap) / width) as f32).chain([0.0]),
    );
    // A cell without an order is as far from every other as two random points are on average.
    let far = exp(-1.0 / 3.0 / width) as f32;
    let lines = |cell: usize| &sums[cell * n_lines..][..n_lines];
    let [mut all, mut free, mut carried] = [(); 3].map(|()| vec![Sums::default(); n_lines]);
    vectorized!(|| {
        for cell in 0..n_cells {
            for (total, &own) in
                zip(if ordered.contains(&cell) { &mut all } else { &mut free }, lines(cell))
            {
                *total = *total + own * far;
            }
        }
        for cell in (0..n_cells).filter(|cell| !ordered.contains(cell)) {
            for (line, &own) in lines(cell).iter().enumerate() {
                out[line * n_cells + cell] = own * (1.0 - far) + all[line] + free[line];
            }
        }
        for (cell, &decay) in zip(ordered.clone(), &decays) {
            for (line, (&own, carried)) in zip(lines(cell), &mut carried).enumerate() {
                out[line * n_cells + cell] = *carried + free[line];
                *carried = (*carried + own) * decay;
            }
        }
        for (cell, &decay) in zip(ordered.clone(), &decays[..column.n_ordered]).rev() {
            for (line, (&own, carried)) in zip(lines(cell), &mut carried).enumerate() {
                *carried = *carried * decay + own;
                out[line * n_cells + cell] = out[line * n_cells + cell] + *carried;
            }
        }
    });
}

/// Each fold's best gain so far, and where it is.
#[derive(Clone, Copy, Default)]
struct Best {
    gain: Lanes,
    place: Lanes,
}

impl Best {
    #[inline(always)]
    fn offer(&mut self, gain: Lanes, place: usize) {
        for fold in 0..FOLDS {
            let is_better = gain.0[fold] > self.gain.0[fold];
            self.place.0[fold] =
                std::hint::select_unpredictable(is_better, place as i32 as f32, self.place.0[fold]);
        }
        self.gain = self.gain.max(gain);
    }
}

/// Adds to `out` the best tree that cuts one axis, and then the other on each side. `width` is the second's cells.
fn add_tree(sums: &mut [Sums], width: usize, ridge: f32, out: &mut [Lanes]) {
    let height = sums.len() / width;
    // For each first cut, the best second cut of each side. The first cuts of the second axis come last.
    let mut best = vec![[Best::default(); 2]; height + width];
    let (cells, (by_row, by_column)) = (&mut *sums, best.split_at_mut(height));
    vectorized!(|| {
        let mut above = vec![Sums::default(); width];
        for line in cells.chunks_exact_mut(width) {
            let mut left = Sums::default();
            for (own, above) in zip(line, &mut above) {
                left = left + *own;
                *above = *above + left;
                *own = *above;
            }
        }
        let gain = inlined!(|sums: Sums| sums.residual * sums.step(ridge));
        for (row, (line, by_row)) in zip(cells.chunks_exact(width), by_row).enumerate() {
            let [mut top, mut bottom] = *by_row;
            for (column, ((&corner, &left), by_column)) in
                zip(line, &above).zip(&mut *by_column).enumerate()
            {
                let [a, b, c, d] = quadrants(corner, line[width - 1], left, above[width - 1]);
                let [a, b, c, d] = [gain(a), gain(b), gain(c), gain(d)];
                top.offer(a + b, column);
                bottom.offer(c + d, column);
                by_column[0].offer(a + c, row);
                by_column[1].offer(b + d, row);
            }
            *by_row = [top, bottom];
        }
    });
    let mut first = Best::default();
    best.iter()
        .enumerate()
        .for_each(|(place, [near, far])| first.offer(near.gain + far.gain, place));
    // The steps as a table of differences: each leaf marks its four corners.
    let mut marks = Vec::new();
    for fold in 0..FOLDS {
        let cut = first.place.0[fold] as usize;
        for (side, second) in best[cut].iter().enumerate() {
            let second = second.place.0[fold] as usize;
            let (row, column) = if cut < height { (cut, second) } else { (second, cut - height) };
            let at = |row: usize, column: usize| sums[row * width + column];
            let parts = quadrants(
                at(row, column),
                at(row, width - 1),
                at(height - 1, column),
                at(height - 1, width - 1),
            );
            for part in if cut < height { [2 * side, 2 * side + 1] } else { [side, side + 2] } {
                let (rows, columns) =
                    ([0..row + 1, row + 1..height], [0..column + 1, column + 1..width]);
                marks.push((
                    fold,
                    rows[part / 2].clone(),
                    columns[part % 2].clone(),
                    TREE_RATE * parts[part].step(ridge).0[fold],
                ));
            }
        }
    }
    let mut line = vec![Lanes::ZERO; width];
    for (row, out) in out.chunks_exact_mut(width).enumerate() {
        for (fold, _, columns, step) in marks.iter().filter(|mark| mark.1.start == row) {
            line[columns.clone()].iter_mut().for_each(|own| own.0[*fold] = *step);
        }
        let line = &line[..];
        vectorized!(|| for (out, &step) in zip(out, line) {
            *out = (*out + step).within(-1.0, 1.0);
        });
    }
}

/// The sums up to a cell, to its right, below it and beyond it, from those up to it and up to the ends.
#[inline(always)]
fn quadrants(corner: Sums, top: Sums, left: Sums, all: Sums) -> [Sums; 4] {
    [corner, top - corner, left - corner, (all - top) - (left - corner)]
}
