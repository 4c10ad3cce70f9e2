//! A curve's step: the Newton step over every stump of its feature at once, under a ridge on their jumps.

use std::iter::zip;

use super::bins::Binned;
use super::lanes::{FOLDS, Lanes, Sums};
use crate::util::{inlined, vectorized};

/// The ridge on a cell that has no neighbours, over that on a jump across the whole range.
pub const UNORDERED_RIDGE: f32 = 10.0;
/// How far a jump's size so far raises its variance, so that sharp steps can stay sharp. Tables differ
/// in what suits them, and the mean of folds that differ does about as well as the best.
pub const SHARPNESS: Lanes = Lanes([0.5, 1.2, 0.0, 0.7, 0.85, 0.15, 1.0, 0.35]);

/// How freely the curves move in one round.
#[derive(Clone, Copy)]
pub struct Prior {
    pub penalty: f32,
    /// Added to a curve's standard deviation to set its step size. A small value keeps flat curves flat.
    pub least_deviation: f32,
}

/// Writes the step of one score's `curve`, from the `sums` of its cells, which are overwritten.
pub fn step(column: &Binned, sums: &mut [Sums], curve: &[Lanes], prior: Prior, out: &mut [Lanes]) {
    let Prior { penalty, least_deviation } = prior;
    vectorized!(|| {
        // A curve that has moved far is likely to have large jumps.
        let variance = (deviation(curve, &column.rows) + least_deviation) / penalty;
        let (end, ridge) = (1 + column.n_ordered, variance.reciprocal() * UNORDERED_RIDGE);
        for cell in [0].into_iter().chain(end..sums.len()) {
            out[cell] = sums[cell].step(ridge);
        }
        let (jumps, sharpness) = (zip(&column.gaps, curve[1..end].windows(2)), SHARPNESS / penalty);
        let variances = jumps.map(inlined!(|(&gap, ends): (&f32, &[Lanes])| {
            variance * gap + sharpness * (ends[1] - ends[0]).max(ends[0] - ends[1])
        }));
        solve(&mut sums[1..end], variances, &mut out[1..end]);
        for step in out {
            *step = step.within(-1.0, 1.0);
        }
    });
}

/// The standard deviation of a curve over the rows.
#[inline(always)]
pub fn deviation(curve: &[Lanes], rows: &[usize]) -> Lanes {
    let (mut sum, mut squares, mut total) = (Lanes::ZERO, Lanes::ZERO, 0);
    for (&score, &rows) in zip(curve, rows) {
        let weighted = score * rows as i32 as f32;
        (sum, squares, total) = (sum + weighted, squares + weighted * score, total + rows);
    }
    let mean = sum / total as f32;
    (squares / total as f32 - mean * mean).max(0.0).sqrt()
}

/// Minimises Σ (hessian·step²/2 − residual·step) + Σ jump² / (2·variance), whose matrix is tridiagonal.
#[inline(always)]
fn solve(
    sums: &mut [Sums],
    variances: impl DoubleEndedIterator<Item = Lanes> + ExactSizeIterator + Clone,
    out: &mut [Lanes],
) {
    // Each cell passes on to the next the share of its sums that the jump between them does not absorb.
    let Some((last, sums)) = sums.split_last_mut() else { return };
    let mut carried = Sums::default();
    for ((own, share), variance) in zip(&mut *sums, &mut *out).zip(variances.clone()) {
        *own = *own + carried;
        *share = (own.hessian * variance + 1.0).reciprocal();
        carried = *own * *share;
    }
    let mut next = (*last + carried).step(1e-6);
    out[sums.len()] = next;
    for ((own, step), variance) in zip(&*sums, out).zip(variances).rev() {
        next = (own.residual * variance + next) * *step;
        *step = next;
    }
}

/// Changes `steps` so that the ordered cells of `curve` go on rising, or falling if `direction` is -1.
pub fn keep_monotonic(
    column: &Binned,
    direction: f32,
    hessians: &[Lanes],
    curve: &[Lanes],
    steps: &mut [Lanes],
) {
    // Neighbours that run the wrong way are pooled: their mean, weight and number.
    let (cells, mut pools) = (1..=column.n_ordered, Vec::<(f32, f32, usize)>::new());
    for fold in 0..FOLDS {
        for cell in cells.clone() {
            let mut pool =
                (curve[cell].0[fold] + steps[cell].0[fold], hessians[cell].0[fold].max(1e-12), 1);
            while let Some((mean, weight, count)) =
                pools.pop_if(|last| (pool.0 - last.0) * direction < 0.0)
            {
                pool = (
                    mean + (pool.0 - mean) * (pool.1 / (pool.1 + weight)),
                    pool.1 + weight,
                    pool.2 + count,
                );
            }
            pools.push(pool);
        }
        let means = pools.drain(..).flat_map(|(mean, _, count)| std::iter::repeat_n(mean, count));
        zip(cells.clone(), means)
            .for_each(|(cell, mean)| steps[cell].0[fold] = mean - curve[cell].0[fold]);
    }
}
