//! Per-row residuals and hessians, which change wholly every round.

use std::ops::Range;

use fearless_simd::{f64x4, prelude::*, u64x4};

use super::fixed::{Extremes, FixedPoint, PerComponent, round_plain, scale_for};
use super::rows::{LeafMinimum, RowStats, Values};
use crate::data::{Mask, RowSet};
use crate::util::{BLOCK, inlined, larger, parallel, smaller, vectorized};

pub struct Gradients {
    /// Each row's residual, which is the negative gradient of its weighted loss, and its hessian.
    /// Both are zero for a row that takes no part.
    pairs: Vec<[f64; 2]>,
    negative: Mask,
    summary: Summary,
    /// Whether the summary's fixed-point totals hold. The scale seldom changes.
    has_totals: bool,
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
    extremes: Extremes,
    is_complete: bool,
    /// Each component's total in fixed point, at the scale of the fill before.
    fixed_totals: [u64; 3],
}

impl Summary {
    const EMPTY: Self = Self {
        totals: [0.0; 2],
        extremes: Extremes { least: [f64::MAX; 2], most: [0.0; 2] },
        is_complete: true,
        fixed_totals: [0; 3],
    };

    /// Also sets the bits of the rows with negative residuals.
    fn new(pairs: &[[f64; 2]], [residual, hessian]: [f64; 2], negative: &mut [u64]) -> Self {
        vectorized!(|simd| {
            let (zeros, none) = (f64x4::splat(simd, 0.0), u64x4::splat(simd, 0));
            let to_units = f64x4::load_array(simd, [residual, hessian, residual, hessian]);
            let (mut totals, mut most, mut least) = (zeros, zeros, zeros + f64::MAX);
            let (mut sizes, mut negative_sizes) = (none, none);
            let mut add = inlined!(|line: f64x4<_>| {
                let (size, is_negative) = (line.abs(), line.simd_lt(0.0));
                let amounts = round_plain(size * to_units);
                (totals, most) = (totals + size, most.max(size));
                sizes += amounts;
                negative_sizes += amounts & is_negative.to_vector().cast_unsigned();
                is_negative.to_bitmask()
            });
            negative.fill(0);
            for (half, pairs) in pairs.chunks(32).enumerate() {
                let ((lines, rest), mut signs) = (pairs.as_flattened().as_chunks::<4>(), 0);
                for (index, line) in lines.iter().enumerate() {
                    let line = f64x4::load_array_ref(simd, line);
                    (signs, least) = (signs | add(line) << (4 * index), least.min(line.abs()));
                }
                if let &[residual, hessian] = rest {
                    signs |= add(f64x4::load_array(simd, [residual, hessian, 0.0, 0.0]))
                        << (4 * lines.len());
                    least = least
                        .min(f64x4::load_array(simd, [residual, hessian, residual, hessian]).abs());
                }
                negative[half / 2] |= even_bits(signs) << (32 * (half % 2));
            }
            let [totals, most, least] = [totals.to_array(), most.to_array(), least.to_array()];
            let fixed = |lanes: u64x4<_>, part: usize| lanes[part].wrapping_add(lanes[part + 2]);
            let least = [smaller(least[0], least[2]), smaller(least[1], least[3])];
            let least_positive = inlined!(|at: usize| {
                // Less one, the bits of zero wrap round to the top. Integers vectorise best.
                let below =
                    |pair: &[f64; 2]| (pair[at].abs().to_bits() as i64).wrapping_sub(1) & i64::MAX;
                let bits = || pairs.iter().map(below).fold(f64::MAX.to_bits() as i64 - 1, i64::min);
                if least[at] > 0.0 { least[at] } else { f64::from_bits(bits() as u64 + 1) }
            });
            Self {
                totals: [totals[0] + totals[2], totals[1] + totals[3]],
                extremes: Extremes {
                    least: [least_positive(0), least_positive(1)],
                    most: [larger(most[0], most[2]), larger(most[1], most[3])],
                },
                is_complete: least[1] > 0.0,
                fixed_totals: [
                    fixed(sizes - negative_sizes, 0),
                    fixed(sizes, 1),
                    fixed(negative_sizes, 0),
                ],
            }
        })
    }

    fn join(self, other: Self) -> Self {
        Self {
            totals: [0, 1].map(|at| self.totals[at] + other.totals[at]),
            extremes: Extremes {
                least: [0, 1].map(|at| smaller(self.extremes.least[at], other.extremes.least[at])),
                most: [0, 1].map(|at| larger(self.extremes.most[at], other.extremes.most[at])),
            },
            is_complete: self.is_complete && other.is_complete,
            fixed_totals: [0, 1, 2]
                .map(|at| self.fixed_totals[at].wrapping_add(other.fixed_totals[at])),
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
            has_totals: false,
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
        let (n_rows, to_units) = (self.pairs.len(), self.summary.totals.map(scale_for));
        let outputs = self.pairs.chunks_mut(BLOCK).zip(self.negative.0.chunks_mut(BLOCK / 64));
        let blocks = parallel::blocks(n_rows).zip(states).zip(outputs);
        let parts = parallel::map(blocks, 2 * n_rows, |((rows, state), (pairs, negative))| {
            let result = write(state, rows, pairs);
            (Summary::new(pairs, to_units, negative), result)
        });
        self.summary = parts.iter().map(|part| part.0).fold(Summary::EMPTY, Summary::join);
        let Summary { totals, extremes, .. } = self.summary;
        self.has_totals = totals.map(scale_for) == to_units && extremes.are_plain(to_units);
        parts.into_iter().map(|part| part.1).collect()
    }

    /// Each row's residual and hessian.
    pub fn pairs(&self) -> &[[f64; 2]] {
        &self.pairs
    }

    pub fn residual_sizes(&self) -> Vec<f64> {
        self.pairs.iter().map(|[residual, _]| residual.abs()).collect()
    }

    pub fn stats<'a>(&'a self, minimums: &'a [LeafMinimum]) -> RowStats<'a> {
        let Summary { totals, extremes, is_complete, .. } = self.summary;
        let (fewest_rows, minimums) = match (minimums, &self.repeats) {
            // Equal hessians count the rows.
            ([LeafMinimum::Rows { minimum }, others @ ..], None) => {
                (*minimum, if extremes.have_equal_hessians() { others } else { minimums })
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
            extremes,
            total_hessian: totals[1],
            steepest: self.largest_step.min(extremes.most[0] / extremes.least[1]),
            common_hessian: None,
            penalty: self.penalty,
        }
    }

    /// The total of each component over `all` the rows, at the scale of [`Self::fixed`].
    pub fn totals(&self, stats: &RowStats, all: &RowSet) -> PerComponent<u64> {
        if self.has_totals {
            self.summary.fixed_totals.into_iter().chain(stats.minimum_totals(all)).collect()
        } else {
            stats.totals(all, &self.fixed())
        }
    }

    pub fn fixed(&self) -> FixedPoint {
        let [sizes, hessians] = self.summary.totals;
        self.stats(&[]).fixed_for_gradients(sizes, hessians)
    }
}
