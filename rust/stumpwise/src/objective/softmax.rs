//! The log loss of more than two classes. A block's scores are laid out class by class.

use std::ops::Range;

use super::log_loss::derivatives;
use crate::data::Dataset;
use crate::util::{exp, larger, ln, sum};

/// All the classes step at once, so each hessian is multiplied by K / (K − 1).
pub fn multiclass_factor(n_classes: usize) -> f64 {
    n_classes as f64 / (n_classes - 1) as f64
}

/// Writes the rows' probabilities, and returns their weighted loss.
#[inline(always)]
pub fn probabilities(data: &Dataset, rows: Range<usize>, scores: &[f64], out: &mut [f64]) -> f64 {
    let n_rows = rows.len();
    let (mut top, mut total) = (vec![f64::MIN; n_rows], vec![0.0; n_rows]);
    for scores in scores.chunks(n_rows) {
        top.iter_mut().zip(scores).for_each(|(top, &score)| *top = larger(score, *top));
    }
    for (scores, out) in scores.chunks(n_rows).zip(out.chunks_mut(n_rows)) {
        for (((odds, score), top), total) in out.iter_mut().zip(scores).zip(&top).zip(&mut total) {
            *odds = exp(score - top);
            *total += *odds;
        }
    }
    for out in out.chunks_mut(n_rows) {
        out.iter_mut().zip(&total).for_each(|(odds, total)| *odds /= total);
    }
    for (index, row) in rows.enumerate() {
        let own = scores[data.group(row) * n_rows + index];
        total[index] = data.weights[row] * (ln(total[index]) + top[index] - own);
    }
    sum(&total)
}

/// Writes the weighted residuals and hessians of one class, from its probabilities.
#[inline(always)]
pub fn one_class(
    data: &Dataset,
    rows: Range<usize>,
    class: usize,
    probabilities: &[f64],
    pairs: &mut [[f64; 2]],
) {
    let factor = multiclass_factor(data.n_classes);
    let inputs = probabilities.iter().zip(&data.classes[rows.clone()]).zip(&data.weights[rows]);
    for (pair, ((&p, &own), weight)) in pairs.iter_mut().zip(inputs) {
        let is_class = own == class as u16;
        let (hit, miss) = if is_class { (p, 1.0 - p) } else { (1.0 - p, p) };
        let terms = derivatives(is_class, hit, miss);
        *pair = [weight * terms[0], weight * terms[1] * factor];
    }
}
