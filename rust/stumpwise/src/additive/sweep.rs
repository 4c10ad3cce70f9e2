//! The pass over the rows, which applies the last steps and sums the derivatives for the next.
//!
//! Apart from squared error, a row's *states* are exponentials of its scores. A step then multiplies
//! them by a factor that is worked out once for each cell, and no row needs an exponential.

use std::iter::zip;

use super::lanes::{FOLDS, Lanes, Sums};
use crate::objective::softmax;
use crate::util::inlined;

/// A state stays this far inside the range of single precision, so that products of a few do too.
pub const LIMIT: f32 = 1e12;

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// The state is the residual, in standard deviations.
    Gaussian,
    /// It is the odds.
    Logistic,
    /// They are μ^(1−p) and μ^(2−p), with μ in units of the mean target.
    Tweedie(f32),
    /// They are each class's odds.
    Softmax,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub weight: f32,
    pub target: f32,
    pub fold: u8,
}

impl Family {
    /// What a step of each score does to one of a row's states.
    #[inline(always)]
    pub fn change(self, state: usize, step: impl Fn(usize) -> Lanes) -> Lanes {
        match self {
            Self::Gaussian => step(0),
            Self::Tweedie(power) => (step(0) * (1.0 + state as f32 - power)).exp_of_step(),
            Self::Logistic | Self::Softmax => step(state).exp_of_step(),
        }
    }
}

/// Applies the `last` terms' changes to some rows' `states`, and adds their derivatives to the `next` terms' sums.
///
/// Each term comes with the rows' cells in it.
#[inline(always)]
pub fn sweep<'a, const N: usize>(
    family: Family,
    rows: &[Row],
    states: &mut [Lanes],
    last: [(&'a [u16], &'a [Lanes]); N],
    next: [(&'a [u16], &'a mut [Sums]); N],
) {
    const TRAINS: [Lanes; FOLDS] = {
        let (mut all, mut fold) = ([Lanes([1.0; FOLDS]); FOLDS], 0);
        while fold < FOLDS {
            all[fold].0[fold] = 0.0;
            fold += 1;
        }
        all
    };
    let (n_rows, width) = (rows.len(), states.len() / rows.len());
    let last = last.map(inlined!(|term: (&'a [u16], &'a [Lanes])| (&term.0[..n_rows], term.1)));
    let mut next = next.map(inlined!(|term: (&'a [u16], &'a mut [Sums])| (
        &term.0[..n_rows],
        term.1.len() / width,
        term.1
    )));
    let mut add = inlined!(|row: usize, score: usize, residual: Lanes, hessian: Lanes| {
        let Row { weight, fold, .. } = rows[row];
        let own = Sums { residual, hessian } * (TRAINS[usize::from(fold) % FOLDS] * weight);
        for (cells, n_cells, sums) in &mut next {
            let sum = &mut sums[score * *n_cells + usize::from(cells[row])];
            *sum = *sum + own;
        }
    });
    let changed = inlined!(|state: &mut Lanes, row: usize, [place, width]: [usize; 2]| {
        let mut own = *state;
        for (cells, changes) in last {
            own = own * changes[usize::from(cells[row]) * width + place];
        }
        *state = own.within(1.0 / LIMIT, LIMIT);
        *state
    });
    match family {
        Family::Gaussian => {
            for (row, state) in zip(0..n_rows, states) {
                let mut error = *state;
                for (cells, changes) in last {
                    error = error - changes[usize::from(cells[row])];
                }
                *state = error;
                add(row, 0, error, 1.0.into());
            }
        }
        Family::Logistic => {
            for (row, state) in zip(0..n_rows, states) {
                let (odds, target) = (changed(state, row, [0, 1]), rows[row].target);
                let against = (odds + 1.0).reciprocal();
                add(row, 0, (odds * (target - 1.0) + target) * against, odds * against * against);
            }
        }
        Family::Tweedie(_) => {
            for (row, [a, b]) in zip(0..n_rows, states.as_chunks_mut().0) {
                let (a, b) = (changed(a, row, [0, 2]) * rows[row].target, changed(b, row, [1, 2]));
                add(row, 0, a - b, (a + b) * 0.5);
            }
        }
        Family::Softmax => {
            let factor = softmax::multiclass_factor(width) as f32;
            for (row, states) in zip(0..n_rows, states.chunks_exact_mut(width)) {
                let mut total = Lanes::ZERO;
                for (class, state) in states.iter_mut().enumerate() {
                    total += changed(state, row, [class, width]);
                }
                let share = total.reciprocal();
                for (class, state) in states.iter_mut().enumerate() {
                    // Only their ratios count, and this keeps them from drifting together.
                    *state = *state * share;
                    let is_own = Lanes::from(f32::from(class as f32 == rows[row].target));
                    add(row, class, is_own - *state, (*state - *state * *state) * factor);
                }
            }
        }
    }
}
