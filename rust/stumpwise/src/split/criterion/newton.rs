//! The second-order gain of gradient boosting and of regression trees, and its bound.
//!
//! Residuals of both signs share a fixed-point scale, so all the work is in its steps, and only the
//! gain is scaled to the node.

use super::cuts::{Cuts, Directions, ILLEGAL, TILE};
use super::sieve::{Sieve, SquaredRise};
use crate::split::stats::{HESSIAN, NEGATIVE, POSITIVE};
use crate::util::{larger, smaller, to_float, vectorized};

#[derive(Clone, Copy)]
pub struct Newton {
    g: i64,
    h: u64,
    penalty: f64,
    /// The least hessian of each side.
    least: u64,
    /// The hessians of any cut's two sides, each with the penalty.
    both_sides: f64,
    /// The values that monotonic constraints leave to this node's leaves.
    range: Option<[f64; 2]>,
    /// No row's residual size over its hessian is larger.
    steepest: f64,
    unsplit: f64,
    /// Turns a gain in steps into a share of the node.
    scale: f64,
}

impl Newton {
    /// `units` turn a step of each component into a share of the node. The penalty and the range
    /// are in those shares, and the rest in steps.
    pub fn new(
        totals: &[u64],
        units: &[f64],
        penalty: f64,
        range: Option<[f64; 2]>,
        steepest: f64,
        least: u64,
    ) -> Self {
        let (g, h) = (totals[POSITIVE] as i64 - totals[NEGATIVE] as i64, totals[HESSIAN]);
        let (penalty, to_steps) = (penalty / units[HESSIAN], units[HESSIAN] / units[POSITIVE]);
        let range = range.map(|range| range.map(|limit| limit * to_steps));
        let (whole, both_sides) = (h as f64 + penalty, h as f64 + 2.0 * penalty);
        let unsplit = match range {
            Some(range) => best_score(g as f64, whole, range),
            // Without constraints, `gain` measures only how the sides differ. This is the rest: the cost of a
            // second L2 penalty.
            None => g as f64 * g as f64 * penalty / (whole * both_sides),
        };
        let scale = units[POSITIVE] / to_steps;
        Self { g, h, penalty, least, both_sides, range, steepest, unsplit, scale }
    }

    pub fn sieve(self, totals: &[u64]) -> Option<Sieve> {
        let sizes = (totals[POSITIVE] + totals[NEGATIVE]) as f64;
        let gain = SquaredRise {
            penalty: self.penalty / self.both_sides,
            least_side: (self.least as f64 + self.penalty) / self.both_sides,
            steepest: self.steepest * self.both_sides / sizes,
            factor: sizes * sizes / self.both_sides * self.scale,
            offset: self.unsplit * self.scale,
        };
        Sieve::for_gradients(totals, [1.0 / sizes, 1.0 / self.both_sides], gain)
    }

    pub fn gains(self, cuts: Cuts, directions: &Directions, out: &mut [f64; TILE]) {
        self.specialized(
            #[inline(always)]
            move |newton| {
                let [positive, h, negative] = parts(cuts);
                for i in cuts.indices() {
                    let gain = newton.gain(positive[i], h[i], negative[i], directions[i]);
                    let is_legal = h[i].min(newton.h.wrapping_sub(h[i])) >= newton.least;
                    out[i] = if is_legal { newton.share(gain) } else { ILLEGAL };
                }
            },
        );
    }

    /// Tries the four corners: all the residuals of one sign on the left, with the least hessian or the most.
    pub fn bounds(self, before: Cuts, directions: &Directions, out: &mut [f64; TILE]) {
        let least = self.least.min(self.h) as i64;
        let latest = self.h as i64 - least;
        self.specialized(
            #[inline(always)]
            move |newton| {
                let ([up0, h0, down0], [up1, h1, down1]) = (parts(before), parts(before.next()));
                for i in before.indices() {
                    let (low, high) = ((h0[i] as i64).max(least), (h1[i] as i64).min(latest));
                    let at = |h: i64| {
                        let rising = newton.gain(up1[i], h as u64, down0[i], directions[i]);
                        larger(rising, newton.gain(up0[i], h as u64, down1[i], directions[i]))
                    };
                    let bound = newton.share(larger(at(low), at(high)));
                    out[i] = if low <= high { bound } else { ILLEGAL };
                }
            },
        );
    }

    #[inline(always)]
    fn specialized(self, body: impl FnOnce(Self)) {
        match self.range {
            None => vectorized!(move || body(Self { range: None, ..self })),
            Some(range) => vectorized!(move || body(Self { range: Some(range), ..self })),
        }
    }

    /// Twice the fall in loss, in steps, with these sums on the left. [`Self::share`] finishes it.
    #[inline(always)]
    fn gain(self, positive: u64, h: u64, negative: u64, direction: f64) -> f64 {
        // Subtracting integers cannot cancel to a wrong zero.
        let g = positive.wrapping_sub(negative) as i64;
        let (g, rest) = (to_float(g), to_float(self.g.wrapping_sub(g)));
        let (left, right) = (h as f64 + self.penalty, self.h.wrapping_sub(h) as f64 + self.penalty);
        // The right side's lead in value over the left, times both hessians.
        let rise = rest * left - g * right;
        let (left, right) = (larger(left, 1e-40), larger(right, 1e-40));
        let Some(range) = self.range else { return rise * rise / (left * right) };
        let both = best_score(g, left, range) + best_score(rest, right, range);
        if rise * direction >= 0.0 { both * self.both_sides } else { f64::NEG_INFINITY }
    }

    #[inline(always)]
    fn share(self, gain: f64) -> f64 {
        larger(gain * (self.scale / self.both_sides) - self.unsplit * self.scale, ILLEGAL)
    }
}

/// Twice the fall in loss from a leaf's best value within `range`.
#[inline(always)]
pub fn best_score(g: f64, h: f64, [low, high]: [f64; 2]) -> f64 {
    let value = smaller(larger(g / h, low), high);
    value * (g + g - h * value)
}

#[inline(always)]
fn parts(cuts: Cuts<'_>) -> [&[u64; TILE]; 3] {
    [cuts.left(POSITIVE), cuts.left(HESSIAN), cuts.left(NEGATIVE)]
}
