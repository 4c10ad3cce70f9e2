//! Per-row residuals and hessians, which change wholly every round.

use std::ops::Range;

use super::ratios::{ANY_RATIO, Limits, Ratios};
use super::stats::{FixedPoint, LeafMinimum, RowStats, Values, scale_for};
use crate::util::{BLOCK, TIE, parallel, sum, sum_of, vectorized};

pub struct Gradients {
    /// The negative gradient of each row's weighted loss.
    residuals: Vec<f64>,
    /// Zero for a row that takes no part, whose residual is then zero too.
    hessians: Vec<f64>,
    /// The sums of the residuals' sizes, and of the hessians.
    pub(super) totals: [f64; 2],
    /// The L2 penalty on leaf values.
    pub penalty: f64,
    /// What the loss allows a row's residual size over its hessian to be. Each fill checks the least.
    pub limits: Limits,
    /// What holds for the rows as they are.
    pub(super) ratios: Ratios,
    is_complete: bool,
    /// The hessian of every row that takes part, if they all have the same.
    common_hessian: Option<f64>,
    pub repeats: Option<Vec<u32>>,
}

/// What a fill learns from one block.
struct Summary {
    totals: [f64; 2],
    /// Among the rows that take part.
    least_hessian: f64,
    most_hessian: f64,
    is_complete: bool,
    /// A lower limit on hessians can take a row below the least ratio.
    has_least_ratio: bool,
}

impl Summary {
    fn new(residuals: &[f64], hessians: &[f64], least_ratio: f64) -> Self {
        vectorized!(move || {
            // The bits of floats above zero are ordered as they are. Signed integers vectorise best.
            let (mut least, mut most, mut is_complete) = (f64::MAX.to_bits() as i64, 0, true);
            let (mut has_least_ratio, least_ratio) = (true, least_ratio * (1.0 - TIE));
            for (residual, &hessian) in residuals.iter().zip(hessians) {
                has_least_ratio &= residual.abs() >= least_ratio * hessian;
                is_complete &= hessian > 0.0;
                let positive = if hessian > 0.0 { hessian } else { f64::MAX };
                (least, most) =
                    (least.min(positive.to_bits() as i64), most.max(hessian.to_bits() as i64));
            }
            Self {
                totals: [sum_of(residuals, f64::abs), sum(hessians)],
                least_hessian: f64::from_bits(least as u64),
                most_hessian: f64::from_bits(most as u64),
                is_complete,
                has_least_ratio,
            }
        })
    }
}

impl Gradients {
    pub fn new(n_rows: usize, penalty: f64) -> Self {
        Self {
            residuals: vec![0.0; n_rows],
            hessians: vec![0.0; n_rows],
            totals: [0.0; 2],
            is_complete: false,
            common_hessian: None,
            penalty,
            limits: ANY_RATIO,
            ratios: Ratios::UNKNOWN,
            repeats: None,
        }
    }

    /// Has `write` give the residuals and hessians of each block of rows.
    pub fn fill(&mut self, write: impl Fn(Range<usize>, &mut [f64], &mut [f64]) + Sync) {
        self.fill_with(std::iter::repeat(()), |(), rows, residuals, hessians| {
            write(rows, residuals, hessians)
        });
    }

    /// The same, with a state and a result for each block.
    pub fn fill_with<S: Send, R: Send>(
        &mut self,
        states: impl IntoIterator<Item = S>,
        write: impl Fn(S, Range<usize>, &mut [f64], &mut [f64]) -> R + Sync,
    ) -> Vec<R> {
        let (n_rows, [least, most]) = (self.residuals.len(), self.limits);
        let outputs = self.residuals.chunks_mut(BLOCK).zip(self.hessians.chunks_mut(BLOCK));
        let parts = parallel::map(
            parallel::blocks(n_rows).zip(states).zip(outputs),
            2 * n_rows,
            |((rows, state), (residuals, hessians))| {
                let result = write(state, rows, residuals, hessians);
                (Summary::new(residuals, hessians, least), result)
            },
        );
        let summaries = || parts.iter().map(|part| &part.0);
        self.totals = [0, 1].map(|at| summaries().map(|block| block.totals[at]).sum());
        let least = if summaries().all(|block| block.has_least_ratio) { least } else { 0.0 };
        let least_hessian = summaries().map(|block| block.least_hessian).fold(f64::MAX, f64::min);
        self.ratios = Ratios { by_sign: [[least, most]; 2], least_hessian };
        let are_equal = summaries().all(|block| block.most_hessian <= least_hessian);
        self.common_hessian = are_equal.then_some(least_hessian);
        self.is_complete = summaries().all(|block| block.is_complete);
        parts.into_iter().map(|part| part.1).collect()
    }

    pub fn residuals(&self) -> &[f64] {
        &self.residuals
    }

    pub fn hessians(&self) -> &[f64] {
        &self.hessians
    }

    pub fn stats<'a>(&'a self, minimums: &'a [LeafMinimum]) -> RowStats<'a> {
        let values = Values::Gradients { residuals: &self.residuals, hessians: &self.hessians };
        let (equal_rows, minimums) = match (minimums, self.common_hessian, &self.repeats) {
            ([LeafMinimum::Rows { minimum }, others @ ..], Some(hessian), None) => {
                (Some((*minimum, hessian)), others)
            }
            _ => (None, minimums),
        };
        RowStats {
            equal_rows,
            n_rows: self.residuals.len(),
            values,
            repeats: self.repeats.as_deref(),
            minimums,
            is_complete: self.is_complete,
        }
    }

    pub fn fixed(&self) -> FixedPoint {
        self.stats(&[]).fixed(self.totals.map(scale_for).repeat(2))
    }

    /// The Newton step for a leaf with these sums.
    pub fn step(&self, sums: &[f64]) -> f64 {
        (sums[0] - sums[2]) / (sums[1] + sums[3] + self.penalty).max(f64::MIN_POSITIVE)
    }
}
