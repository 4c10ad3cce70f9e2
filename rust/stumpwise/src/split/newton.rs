//! The second-order gain of gradient boosting and of regression trees, and its bound.
//!
//! The components are G⁺, H⁺, G⁻ and H⁻: residuals' sizes and hessians, by the residual's sign. Both
//! signs share a fixed-point scale, so all the work is in its units, and only the gain is scaled to the node.

use super::cuts::{Cuts, Directions, ILLEGAL, LINES, TILE, cuts_in};
use super::ratios::Limits;
use crate::util::{LANES, larger, smaller, to_float, vectorized};

/// A way to part a node, real or at a corner of a bin's polygon.
#[derive(Clone, Copy)]
struct Point {
    /// The right side's lead in value over the left, times both `sides`.
    rise: f64,
    /// Each side's hessian, with the penalty.
    sides: [f64; 2],
}

#[derive(Clone, Copy)]
pub struct Newton {
    g: i64,
    h: u64,
    penalty: f64,
    /// The least hessian of each side.
    least: u64,
    /// The sum of any point's two `sides`.
    both_sides: f64,
    /// The values that monotonic constraints leave to this node's leaves.
    range: Option<[f64; 2]>,
    /// For each sign: the least ratio, and the hessian that must come with each unit of residual beyond it.
    slopes: [[f64; 2]; 2],
    /// Whether the ratios have an upper limit.
    is_capped: bool,
    unsplit: f64,
    /// Turns a gain in steps into a share of the node.
    scale: f64,
}

impl Newton {
    /// `units` turn a step of G and of H into shares of the node. The penalty and the range are in
    /// those shares, and the ratios in steps.
    pub fn new(
        totals: &[u64],
        units: [f64; 2],
        penalty: f64,
        range: Option<[f64; 2]>,
        ratios: [Limits; 2],
        least: u64,
    ) -> Self {
        let (g, h) = (totals[0] as i64 - totals[2] as i64, totals[1] + totals[3]);
        let (penalty, to_steps) = (penalty / units[1], units[1] / units[0]);
        let slope = |[least, most]: Limits| [least, 1.0 / (most - least)];
        let newton = Self {
            g,
            h,
            penalty,
            least,
            both_sides: h as f64 + 2.0 * penalty,
            range: range.map(|range| range.map(|limit| limit * to_steps)),
            slopes: ratios.map(slope),
            is_capped: ratios.iter().any(|[_, most]| most.is_finite()),
            unsplit: 0.0,
            scale: units[0] / to_steps,
        };
        let (g, whole) = (g as f64, h as f64 + penalty);
        let unsplit = match newton.range {
            Some(range) => score(g, whole, range),
            // Free gains leave out what two sides of equal value score.
            None => g * g * penalty / (whole * newton.both_sides),
        };
        Self { unsplit, ..newton }
    }

    /// Writes each cut's gain, or [`ILLEGAL`] if a side has less than `min_weight` of the node.
    pub fn gains(
        self,
        cuts: Cuts,
        directions: &Directions,
        min_weight: f64,
        out: &mut [f64; TILE],
    ) {
        let least = (min_weight / cuts.units[1]).ceil() as u64;
        let least = least.max(self.least);
        self.specialized(
            #[inline(always)]
            move |newton| {
                let [gp, hp, gn, hn] = parts(cuts);
                for i in cuts.indices() {
                    let h = hp[i].wrapping_add(hn[i]);
                    let point = newton.point(gp[i].wrapping_sub(gn[i]), h);
                    let gain = newton.share(newton.gain(point, directions[i]));
                    out[i] = if h.min(newton.h.wrapping_sub(h)) >= least { gain } else { ILLEGAL };
                }
            },
        );
    }

    /// Writes at least the gain of every cut from each edge `before` a bin to the one `after` it.
    ///
    /// A bin's rows of one sign add up to what two bundles would: a *steep* one with the most ratio,
    /// and a flat one with the least. Its cuts therefore stay inside an octagon, whose corners take
    /// these bundles to the left:
    ///
    /// ```text
    /// none (first) -> steep⁺ -> both⁺ (positive) -> all but steep⁻ -> all (last)
    /// none (first) -> steep⁻ -> both⁻ (negative) -> all but steep⁺ -> all (last)
    /// ```
    ///
    /// Bins that a much cheaper box puts below `cutoff` get [`ILLEGAL`]. If all are, this writes
    /// nothing and returns false.
    pub fn bounds(
        self,
        before: Cuts,
        after: Cuts,
        cutoff: f64,
        directions: &Directions,
        out: &mut [f64; TILE],
    ) -> bool {
        let reaches = &self.boxes_reaching(before, after, cutoff);
        let lines = reaches.as_chunks::<LANES>().0.iter().rev();
        let lines = lines.fold(0, |bits, &line| bits << 1 | u16::from(line != [0; LANES]));
        if lines == 0 {
            return false;
        }
        out.fill(ILLEGAL);
        self.specialized(
            #[inline(always)]
            move |newton| {
                let ([gp0, hp0, gn0, hn0], [gp1, hp1, gn1, hn1]) = (parts(before), parts(after));
                let point = |gp: u64, gn: u64, hp: u64, hn: u64| {
                    newton.point(gp.wrapping_sub(gn), hp.wrapping_add(hn))
                };
                // The remainder changes nothing, but lets the compiler drop the index checks.
                for line in cuts_in(lines.into()).map(|line| line % LINES) {
                    // Hiding the count keeps this a loop, which vectorises where unrolled code does not.
                    for i in line * LANES..line * LANES + std::hint::black_box(LANES).min(LANES) {
                        let first = point(gp0[i], gn0[i], hp0[i], hn0[i]);
                        let last = point(gp1[i], gn1[i], hp1[i], hn1[i]);
                        let positive = point(gp1[i], gn0[i], hp1[i], hn0[i]);
                        let negative = point(gp0[i], gn1[i], hp0[i], hn1[i]);
                        let own = |before: u64, after: u64| after.wrapping_sub(before);
                        let up = newton.steepest(0, own(gp0[i], gp1[i]), own(hp0[i], hp1[i]));
                        let down = newton.steepest(1, own(gn0[i], gn1[i]), own(hn0[i], hn1[i]));
                        let direction = directions[i];
                        let early = newton.around(first, [up, down], 1.0, direction);
                        let late = newton.around(last, [up, down], -1.0, direction);
                        let middle = larger(
                            newton.gain(positive, direction),
                            newton.gain(negative, direction),
                        );
                        let bound = newton.share(larger(larger(early, late), middle));
                        out[i] = if reaches[i] != 0 { bound } else { ILLEGAL };
                    }
                }
            },
        );
        true
    }

    /// 1 for each bin where the box around its octagon reaches `cutoff` with a legal hessian.
    ///
    /// The box's largest rise is compared with its least product of sides, so nothing is divided.
    fn boxes_reaching(self, before: Cuts, after: Cuts, cutoff: f64) -> [u8; TILE] {
        /// Sums drop this many bits, and then fit a float's mantissa as they are.
        const DROPPED: u32 = 7;
        /// Covers those bits, and all rounding here, in the coarser units.
        const SLACK: f64 = 16.0;
        const OFFSET: f64 = (1u64 << 52) as f64;
        let coarse = |value: f64| value / f64::from(1 << DROPPED);
        let [g, h, penalty, whole] =
            [self.g as f64, self.h as f64, self.penalty, self.both_sides].map(coarse);
        let need = (cutoff / self.scale + self.unsplit) * self.both_sides * (1.0 - 1e-9);
        // The box knows nothing of monotonic constraints, so under them every bin passes.
        let need = if self.range.is_some() { 0.0 } else { 4.0 * coarse(coarse(need.max(0.0))) };
        let least = self.least.min(self.h) as i64;
        let (latest, shortest) = (self.h as i64 - least, coarse(least as f64));
        vectorized!(move || {
            let shifted = |sum: u64| f64::from_bits(sum >> DROPPED | OFFSET.to_bits());
            let ([gp0, hp0, gn0, hn0], [gp1, hp1, gn1, hn1]) = (parts(before), parts(after));
            let mut reaches = [0; TILE];
            for i in after.indices() {
                let (h0, h1) = (hp0[i].wrapping_add(hn0[i]), hp1[i].wrapping_add(hn1[i]));
                let (left0, left1) = (shifted(h0) - OFFSET, shifted(h1) - OFFSET);
                let (most, fewest) =
                    (shifted(gp1[i]) - shifted(gn0[i]), shifted(gp0[i]) - shifted(gn1[i]));
                // Twice the rise at the box's centre, and twice the most that a corner adds.
                let centre = g * (left0 + left1 + 2.0 * penalty) - (most + fewest) * whole;
                let corner = g.abs() * (left1 - left0 + SLACK) + (most - fewest + SLACK) * whole;
                let rise = centre.abs() + corner;
                // A product of sides is least where one of them is.
                let side = larger(smaller(left0, h - left1), shortest) + (penalty - SLACK);
                let is_high = rise * rise >= need * side * (whole - SLACK - side);
                reaches[i] = u8::from(is_high & (h1 as i64 >= least) & (h0 as i64 <= latest));
            }
            reaches
        })
    }

    #[inline(always)]
    fn specialized(self, body: impl FnOnce(Self)) {
        macro_rules! compile_for {
            ($range:expr, $is_capped:literal) => {
                vectorized!(move || body(Self { range: $range, is_capped: $is_capped, ..self }))
            };
        }
        match (self.range, self.is_capped) {
            (None, false) => compile_for!(None, false),
            (None, true) => compile_for!(None, true),
            // A range makes the sign of the rise matter, which the shortcut without a cap drops.
            (Some(range), _) => compile_for!(Some(range), true),
        }
    }

    /// The point with these sums on its left. Subtracting integers cannot cancel to a wrong zero.
    #[inline(always)]
    fn point(self, g: u64, h: u64) -> Point {
        let (g, rest) = (g as i64, self.g.wrapping_sub(g as i64));
        let sides = [h as f64 + self.penalty, self.h.wrapping_sub(h) as f64 + self.penalty];
        Point { rise: to_float(rest) * sides[0] - to_float(g) * sides[1], sides }
    }

    /// The change in rise and in hessian as the steep bundle of one sign goes left.
    #[inline(always)]
    fn steepest(self, sign: usize, size: u64, hessian: u64) -> [f64; 2] {
        let ([least, per_excess], hessian) = (self.slopes[sign], hessian as f64);
        let excess = larger(size as f64 - least * hessian, 0.0);
        let per_residual = if sign == 0 { -self.both_sides } else { self.both_sides };
        if !self.is_capped {
            return [excess * per_residual, 0.0];
        }
        let h = smaller(excess * per_excess, hessian);
        [self.g as f64 * h + (excess + least * h) * per_residual, h]
    }

    /// The best of an edge, and of the two corners where a steep bundle goes left (`way` 1) or right (-1).
    #[inline(always)]
    fn around(self, edge: Point, [up, down]: [[f64; 2]; 2], way: f64, direction: f64) -> f64 {
        let (up, down) = (edge.moved(up, way), edge.moved(down, way));
        if !self.is_capped {
            // Residual then needs no hessian, so the three differ in their rise alone.
            return self
                .gain(Point { rise: larger(up.rise.abs(), down.rise.abs()), ..edge }, direction);
        }
        let corners = larger(self.gain(up, direction), self.gain(down, direction));
        larger(self.gain(edge, direction), corners)
    }

    /// Twice the fall in loss, in steps, before [`Self::share`].
    #[inline(always)]
    fn gain(self, Point { rise, sides }: Point, direction: f64) -> f64 {
        let [left, right] = [larger(sides[0], 1e-40), larger(sides[1], 1e-40)];
        let Some(range) = self.range else { return rise * rise / (left * right) };
        let (g, whole) = (self.g as f64, self.both_sides);
        let both = score((g * left - rise) / whole, left, range)
            + score((g * right + rise) / whole, right, range);
        if rise * direction >= 0.0 { both * whole } else { f64::NEG_INFINITY }
    }

    #[inline(always)]
    fn share(self, gain: f64) -> f64 {
        larger(gain * (self.scale / self.both_sides) - self.unsplit * self.scale, ILLEGAL)
    }
}

impl Point {
    #[inline(always)]
    fn moved(self, [rise, h]: [f64; 2], way: f64) -> Self {
        let sides = [self.sides[0] + way * h, self.sides[1] - way * h];
        Self { rise: self.rise + way * rise, sides }
    }
}

/// Twice the fall in loss from a leaf's best value within `range`.
#[inline(always)]
fn score(g: f64, h: f64, [low, high]: [f64; 2]) -> f64 {
    let value = smaller(larger(g / h, low), high);
    value * (g + g - h * value)
}

#[inline(always)]
fn parts(cuts: Cuts<'_>) -> [&[u64; TILE]; 4] {
    [cuts.left(0), cuts.left(1), cuts.left(2), cuts.left(3)]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::data::row_set::RowSet;
    use crate::split::bounds::FREE;
    use crate::split::cuts::{Sums, accumulate};
    use crate::split::entries::Entries;
    use crate::split::gradients::Gradients;
    use crate::split::ratios::Ratios;

    /// A sign, and the powers of ten of a weight and of a ratio.
    fn rows() -> impl Strategy<Value = Vec<(bool, f64, f64)>> {
        let power = || prop_oneof![Just(0.0), 0.0..1.0, 0.0..18.0];
        prop::collection::vec((any::<bool>(), power(), power()), 2..12)
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(3000))]
        #[test]
        fn a_bound_covers_its_cuts_however_rows_round(
            rows in rows(),
            ends in any::<[prop::sample::Index; 2]>(),
            penalty in prop_oneof![Just(0.0), Just(1e-9), Just(0.5)],
            least_share in prop_oneof![Just(0.0), 0.0..0.5],
        ) {
            let (n, mut gradients) = (rows.len(), Gradients::new(rows.len(), 0.0));
            gradients.fill(|_, residuals, hessians| {
                for (row, &(is_negative, weight, ratio)) in rows.iter().enumerate() {
                    residuals[row] = 0.1f64.powf(weight) * if is_negative { -1.0 } else { 1.0 };
                    hessians[row] = 0.1f64.powf(weight + ratio);
                }
            });
            let (stats, fixed, all) = (gradients.stats(&[]), gradients.fixed(), RowSet::all(n));
            let (mut entries, mut sums, mut totals) = (Entries::default(), [Sums([0; _]); 4], [0; 4]);
            stats.collect((&all, 0..n), 0, &fixed, &mut entries);
            (0..4).for_each(|component| entries.spread(2, component, &mut sums[component].0[1..]));
            accumulate(&mut sums, n + 1, &mut totals);

            let units = [0, 1, 0, 1].map(|at| 1.0 / (totals[at] + totals[at + 2]) as f64);
            let ratios = Ratios::measure(&stats, &all).in_fixed_point(&fixed);
            let least = 1 + (least_share / units[1]) as u64;
            let newton = Newton::new(&totals, [units[0], units[1]], penalty, None, ratios, least);
            let cuts = |sums, len| Cuts { sums, totals: &totals, units: &units, first: 0, len };
            let first = ends[0].index(n);
            let last = first + 1 + ends[1].index(n - first);
            let [before, after] = [first, last].map(|cut| sums.map(|sums| Sums([sums.0[cut]; _])));
            let (mut gains, mut bounds) = ([0.0; TILE], [0.0; TILE]);
            newton.gains(cuts(&sums, n + 1), &FREE, 0.0, &mut gains);
            for &gain in &gains[first..=last] {
                let cutoff = gain - 1e-13 * gain.max(1.0);
                bounds[0] = ILLEGAL;
                newton.bounds(cuts(&before, 1), cuts(&after, 1), cutoff, &FREE, &mut bounds);
                prop_assert!(gain - bounds[0] <= 1e-13 * gain.max(1.0), "{gain} over {}", bounds[0]);
            }
        }
    }
}
