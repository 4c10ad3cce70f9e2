//! Branch-free `exp` and `ln`. Unlike the system's, they vectorise and agree on every platform.

use std::ops::{Add, Mul, Sub};

use fearless_simd::{f64x8, prelude::*};

/// The relative difference below which two weights or gains are a tie.
pub const TIE: f64 = 1e-12;

/// Adding this to a number from 0 to 2⁵² rounds it into the low bits, which vectorises where a cast does not.
pub const ROUNDER: f64 = (1u64 << 52) as f64;
/// The same for numbers of either sign, whose sizes are below 2⁵¹.
pub const SIGNED_ROUNDER: f64 = 1.5 * ROUNDER;

// ln 2 in two parts, the first so short that its product with an exponent is exact.
const LN_2_HIGH: f64 = 726_817.0 / 1_048_576.0;
const LN_2_LOW: f64 = 4.749_325_039_031_672_6e-7;

/// `f64::max` without its care for NaN, which makes it one instruction.
#[inline(always)]
pub fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// `f64::min` likewise.
#[inline(always)]
pub fn smaller<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

/// One float, or a vector of them.
pub trait Floats:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    fn within(self, low: f64, high: f64) -> Self;

    /// Two to the power of the integer that is in the low bits.
    fn as_exponent(self) -> Self;
}

impl Floats for f64 {
    #[inline(always)]
    fn within(self, low: f64, high: f64) -> Self {
        self.clamp(low, high)
    }

    #[inline(always)]
    fn as_exponent(self) -> Self {
        Self::from_bits(self.to_bits().wrapping_add(1023) << 52)
    }
}

impl<S: Simd> Floats for f64x8<S> {
    #[inline(always)]
    fn within(self, low: f64, high: f64) -> Self {
        self.max(low).min(high)
    }

    #[inline(always)]
    fn as_exponent(self) -> Self {
        Self::from_bits((self.to_bits() + 1023) << 52)
    }
}

/// The polynomial with the given coefficients, lowest power first. There must be at least five.
#[inline(always)]
pub fn polynomial<T: Floats, const N: usize>(x: T, coefficients: &[f64; N]) -> T {
    // Two short chains, for the odd and the even powers, run side by side.
    let (square, mut chains, mut power) = (x * x, [x; 2], N - 4);
    chains[(N - 1) % 2] = square * coefficients[N - 1] + coefficients[N - 3];
    chains[N % 2] = square * coefficients[N - 2] + coefficients[N - 4];
    while power > 1 {
        power -= 1;
        chains[power % 2] = chains[power % 2] * square + coefficients[power];
    }
    (chains[1] * x + chains[0] * square) + coefficients[0]
}

/// e^x, held inside the range of normal floats.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    power_of_two(x) * exp_of_rest(reduced(x))
}

/// Replaces each value by its [`exp`]. Short passes keep the CPU busy, where one long chain of steps would not.
#[inline(always)]
pub fn exp_all<S: Simd>(simd: S, values: &mut [f64]) {
    let (lines, rest) = values.as_chunks_mut::<8>();
    let mut powers = [f64x8::splat(simd, 0.0); 8];
    for lines in lines.chunks_mut(powers.len()) {
        for (line, power) in lines.iter_mut().zip(&mut powers) {
            let x = f64x8::load_array_ref(simd, line);
            (*line, *power) = (reduced(x).to_array(), power_of_two(x));
        }
        for (line, &power) in lines.iter_mut().zip(&powers) {
            *line = (power * exp_of_rest(f64x8::load_array_ref(simd, line))).to_array();
        }
    }
    rest.iter_mut().for_each(|value| *value = exp(*value));
}

/// The nearest whole number to x / ln 2, in the low bits.
#[inline(always)]
fn shifted<T: Floats>(x: T) -> T {
    x.within(-708.0, 709.0) * std::f64::consts::LOG2_E + SIGNED_ROUNDER
}

#[inline(always)]
fn power_of_two<T: Floats>(x: T) -> T {
    shifted(x).as_exponent()
}

/// What is left of x beyond that multiple of ln 2.
#[inline(always)]
fn reduced<T: Floats>(x: T) -> T {
    let exponent = shifted(x) - SIGNED_ROUNDER;
    x.within(-708.0, 709.0) - exponent * LN_2_HIGH - exponent * LN_2_LOW
}

#[inline(always)]
fn exp_of_rest<T: Floats>(rest: T) -> T {
    const TAYLOR: [f64; 13] = {
        let mut terms = [1.0; 13];
        let mut power = 1;
        while power < 13 {
            terms[power] = terms[power - 1] / power as f64;
            power += 1;
        }
        terms
    };
    polynomial(rest, &TAYLOR)
}

/// The natural logarithm of a normal positive `x`. Zero gives about -709, so `0 * ln(0)` is 0.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const ATANH: [f64; 10] = {
        let mut terms = [0.0; 10];
        let mut power = 0;
        while power < 10 {
            terms[power] = 2.0 / (2 * power + 1) as f64;
            power += 1;
        }
        terms
    };
    const LOWEST: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    let bits = x.to_bits().wrapping_add(1f64.to_bits() - LOWEST);
    let exponent =
        f64::from_bits(SIGNED_ROUNDER.to_bits() | (bits >> 52)) - (SIGNED_ROUNDER + 1023.0);
    let mantissa = f64::from_bits((bits & ((1 << 52) - 1)) + LOWEST);
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    exponent * LN_2_HIGH + (s * polynomial(s * s, &ATANH) + exponent * LN_2_LOW)
}

/// The probabilities of the first and second class at log-odds `score`, each to full precision.
#[inline(always)]
pub fn sigmoid(score: f64) -> [f64; 2] {
    sigmoid_with_odds(score, exp(-score.abs()))
}

/// The same, given the odds against the likelier class.
#[inline(always)]
pub fn sigmoid_with_odds(score: f64, odds: f64) -> [f64; 2] {
    let larger = 1.0 / (1.0 + odds);
    let smaller = odds * larger;
    if score > 0.0 { [smaller, larger] } else { [larger, smaller] }
}

/// ln(1 + e^x).
#[inline(always)]
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + ln(1.0 + exp(-x.abs()))
}

/// ln Σ e^term, or -∞ for no terms.
pub fn log_sum_exp(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = terms.clone().fold(f64::NEG_INFINITY, f64::max);
    if top.is_finite() { top + ln(terms.map(|term| exp(term - top)).sum()) } else { top }
}

/// An integer that sorts as `x` does. Applied to a result's bits, it gives those of `x` back.
#[inline(always)]
pub fn ordered_bits(x: f64) -> i64 {
    let bits = x.to_bits() as i64;
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

/// The smallest power of two above `x`, kept within 2^±900. Scaling by it loses nothing.
pub fn power_of_two_above(x: f64) -> f64 {
    let exponent = (x.abs().to_bits() >> 52) + 1;
    f64::from_bits(exponent.clamp(1023 - 900, 1023 + 900) << 52)
}

/// Rounds terms so that any sum of them is exact, and so the same in any order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rounding(f64);

impl Rounding {
    /// For terms whose magnitudes add up to at most `total`. The default rounds nothing.
    pub fn for_total(total: f64) -> Self {
        Self(3.0 * power_of_two_above(total))
    }

    #[inline(always)]
    pub fn apply(self, term: f64) -> f64 {
        (term + self.0) - self.0
    }
}

/// Centres the scores of many classes on zero, as a model's are.
pub fn centre(scores: &mut [f64]) {
    if scores.len() > 1 {
        let mean = scores.iter().sum::<f64>() / scores.len() as f64;
        scores.iter_mut().for_each(|score| *score -= mean);
    }
}

/// How far the class's score is ahead of the best other class's.
pub fn lead(scores: &[f64], class: usize) -> f64 {
    if let [score] = *scores {
        return if class == 1 { score } else { -score };
    }
    let others = scores.iter().enumerate().filter(|(other, _)| *other != class);
    scores[class] - others.fold(f64::MIN, |top, (_, &score)| top.max(score))
}

/// The first index whose value ties with the largest. Values are weights: none is negative.
pub fn heaviest(weights: &[f64]) -> usize {
    let top = weights.iter().copied().fold(0.0, f64::max);
    let least = top - TIE * weights.iter().sum::<f64>();
    weights.iter().position(|&weight| weight >= least).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_match_the_system() {
        for step in -70_000..70_000 {
            let x = f64::from(step) * 0.010_007;
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-15, "exp({x})");
            for y in [x.exp(), 1.0 + x * 1e-6] {
                assert!((ln(y) - y.ln()).abs() <= 1e-15 * y.ln().abs(), "ln({y})");
            }
        }
        assert_eq!((exp(0.0), ln(1.0), 0.0 * ln(0.0)), (1.0, 0.0, 0.0));
    }

    #[test]
    fn many_exponentials_have_the_bits_of_single_ones() {
        let inputs: Vec<f64> = (-5000..5003).map(|step| f64::from(step) * 0.150_001).collect();
        let mut outputs = inputs.clone();
        let values = &mut outputs[..];
        crate::util::vectorized!(|simd| exp_all(simd, values));
        assert_eq!(outputs, Vec::from_iter(inputs.into_iter().map(exp)));
    }

    #[test]
    fn rounded_terms_sum_alike_in_any_order() {
        let rounding = Rounding::for_total(8.0);
        let terms: Vec<f64> = (1..1000).map(|k| rounding.apply(1.0 / f64::from(k))).collect();
        assert_eq!(terms.iter().sum::<f64>(), terms.iter().rev().sum::<f64>());
    }
}
