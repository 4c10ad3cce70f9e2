//! Per-row residuals and hessians, which change wholly every round.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::fixed::FixedPoint;
use super::rows::{LeafMinimum, RowStats, Values};
use crate::data::Mask;
use crate::util::{BLOCK, LANES, larger, parallel, smaller, vectorized};

pub struct Gradients {
    /// Each row's residual, which is the negative gradient of its weighted loss, and its hessian.
    /// Both are zero for a row that takes no part.
    pairs: Vec<[f64; 2]>,
    negative: Mask,
    summary: Summary,
    /// The L2 penalty on leaf values.
    pub penalty: f64,
    /// The most that the loss allows a row's residual size over its hessian to be.
    pub largest_step: f64,
    pub repeats: Option<Vec<u32>>,
}

/// What a fill learns of some rows. A pair is of the residuals' sizes, and of the hessians.
#[derive(Clone, Copy)]
struct Summary {
    totals: [f64; 2],
    most: [f64; 2],
    /// Among the rows that take part.
    least_hessian: f64,
    is_complete: bool,
}

impl Summary {
    const EMPTY: Self =
        Self { totals: [0.0; 2], most: [0.0; 2], least_hessian: f64::MAX, is_complete: true };

    /// Also sets the bits of the rows with negative residuals.
    fn new(pairs: &[[f64; 2]], negative: &mut [u64]) -> Self {
        vectorized!(|simd| {
            let zeros = f64x8::splat(simd, 0.0);
            let (mut totals, mut most, mut least) = (zeros, zeros, zeros + f64::MAX);
            negative.fill(0);
            for (half, pairs) in pairs.chunks(32).enumerate() {
                let ((lines, rest), mut signs) = (pairs.as_flattened().as_chunks::<LANES>(), 0);
                for (index, line) in lines.iter().enumerate() {
                    let line = f64x8::load_array_ref(simd, line);
                    signs |= line.simd_lt(0.0).to_bitmask() << (LANES * index);
                    (totals, most, least) =
                        (totals + line.abs(), most.max(line.abs()), least.min(line));
                }
                if !rest.is_empty() {
                    let padded = |padding: f64| {
                        f64x8::from_fn(simd, |lane| *rest.get(lane).unwrap_or(&padding))
                    };
                    let line = padded(0.0);
                    signs |= line.simd_lt(0.0).to_bitmask() << (LANES * lines.len());
                    (totals, most, least) =
                        (totals + line.abs(), most.max(line.abs()), least.min(padded(f64::MAX)));
                }
                negative[half / 2] |= even_bits(signs) << (32 * (half % 2));
            }
            let [totals, most, least] = [totals.to_array(), most.to_array(), least.to_array()];
            let part = |lanes: [f64; LANES], part: usize| lanes.into_iter().skip(part).step_by(2);
            let least_hessian = part(least, 1).fold(f64::MAX, smaller);
            let least_positive = || {
                // Less one, the bits of zero wrap round to the top. Integers vectorise best.
                let below = |pair: &[f64; 2]| (pair[1].to_bits() as i64).wrapping_sub(1) & i64::MAX;
                let bits = pairs.iter().map(below).fold(f64::MAX.to_bits() as i64 - 1, i64::min);
                f64::from_bits(bits as u64 + 1)
            };
            Self {
                totals: [0, 1].map(|at| part(totals, at).sum()),
                most: [0, 1].map(|at| part(most, at).fold(0.0, larger)),
                least_hessian: if least_hessian > 0.0 { least_hessian } else { least_positive() },
                is_complete: least_hessian > 0.0,
            }
        })
    }

    fn join(self, other: Self) -> Self {
        Self {
            totals: [0, 1].map(|at| self.totals[at] + other.totals[at]),
            most: [0, 1].map(|at| larger(self.most[at], other.most[at])),
            least_hessian: smaller(self.least_hessian, other.least_hessian),
            is_complete: self.is_complete && other.is_complete,
        }
    }
}

/// Closes up the bits in a word's even places.
#[inline(always)]
fn even_bits(word: u64) -> u64 {
    (0..5).fold(word & (u64::MAX / 3), |bits, step| {
        let kept = u64::MAX / ((1 << (2 << step)) + 1);
        (bits | bits >> (1 << step)) & kept
    })
}

impl Gradients {
    pub fn new(n_rows: usize, penalty: f64) -> Self {
        let (pairs, negative) = (vec![[0.0; 2]; n_rows], Mask::empty(n_rows));
        Self {
            pairs,
            negative,
            summary: Summary::EMPTY,
            penalty,
            largest_step: f64::INFINITY,
            repeats: None,
        }
    }

    /// Has `write` give the residuals and hessians of each block of rows.
    pub fn fill(&mut self, write: impl Fn(Range<usize>, &mut [[f64; 2]]) + Sync) {
        self.fill_with(std::iter::repeat(()), |(), rows, pairs| write(rows, pairs));
    }

    /// The same, with a state and a result for each block.
    pub fn fill_with<S: Send, R: Send>(
        &mut self,
        states: impl IntoIterator<Item = S>,
        write: impl Fn(S, Range<usize>, &mut [[f64; 2]]) -> R + Sync,
    ) -> Vec<R> {
        let n_rows = self.pairs.len();
        let outputs = self.pairs.chunks_mut(BLOCK).zip(self.negative.0.chunks_mut(BLOCK / 64));
        let blocks = parallel::blocks(n_rows).zip(states).zip(outputs);
        let parts = parallel::map(blocks, 2 * n_rows, |((rows, state), (pairs, negative))| {
            let result = write(state, rows, pairs);
            (Summary::new(pairs, negative), result)
        });
        self.summary = parts.iter().map(|part| part.0).fold(Summary::EMPTY, Summary::join);
        parts.into_iter().map(|part| part.1).collect()
    }

    /// Each row's residual and hessian.
    pub fn pairs(&self) -> &[[f64; 2]] {
        &self.pairs
    }

    pub fn stats<'a>(&'a self, minimums: &'a [LeafMinimum]) -> RowStats<'a> {
        let Summary { totals, most, least_hessian, is_complete } = self.summary;
        let (fewest_rows, minimums) = match (minimums, &self.repeats) {
            // Equal hessians count the rows.
            ([LeafMinimum::Rows { minimum }, others @ ..], None) => {
                (*minimum, if most[1] <= least_hessian { others } else { minimums })
            }
            _ => (1, minimums),
        };
        RowStats {
            n_rows: self.pairs.len(),
            values: Values::Gradients { pairs: &self.pairs, negative: &self.negative },
            repeats: self.repeats.as_deref(),
            minimums,
            is_complete,
            fewest_rows,
            least_row_hessian: least_hessian,
            total_hessian: totals[1],
            steepest: self.largest_step.min(most[0] / least_hessian),
            penalty: self.penalty,
        }
    }

    pub fn fixed(&self) -> FixedPoint {
        let [sizes, hessians] = self.summary.totals;
        self.stats(&[]).fixed_for_gradients(sizes, hessians)
    }
}
