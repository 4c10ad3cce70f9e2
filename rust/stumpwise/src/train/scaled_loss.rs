//! The log loss of scaled scores, and the scale that minimises it.

use std::ops::Range;

use crate::data::Dataset;
use crate::util::{BLOCK, exp, larger, ln, parallel, sum, vectorized};

/// On pure noise the best scale is zero, and on a perfect fit it can be infinite.
const SCALE_RANGE: [f64; 2] = [1e-9, 1e9];
/// Rows whose terms are kept on the stack at once.
const TILE: usize = 256;

pub struct ScaledLoss<'a> {
    scores: &'a [f64],
    data: &'a Dataset,
    /// For each class, the share of a row's target that goes to each other class.
    spill: Vec<f64>,
}

impl<'a> ScaledLoss<'a> {
    /// Against the labels as they are.
    pub fn plain(scores: &'a [f64], data: &'a Dataset) -> Self {
        Self { scores, data, spill: vec![0.0; data.n_classes] }
    }

    /// Against Platt's smoothed targets, which keep a perfect fit from claiming certainty.
    pub fn smoothed(scores: &'a [f64], data: &'a Dataset, n_given: f64) -> Self {
        // About `n_given` rows of each class are relabelled as the others. They get the weight of a row of
        // the lightest class, so that they cannot swamp it.
        let row_weight = |&(weight, rows): &(f64, usize)| (weight / rows as f64).min(1.0);
        let lightest = data.groups.iter().map(row_weight).fold(1.0, f64::min);
        let spill = |class: &(f64, usize)| {
            let n_rows = class.0.max(class.1 as f64);
            n_given * lightest / row_weight(class) / (n_rows + 2.0) / (data.n_classes - 1) as f64
        };
        Self { scores, data, spill: data.groups.iter().map(spill).collect() }
    }

    /// The mean loss at `scale`, and its first and second derivative by the scale.
    pub fn at(&self, scale: f64) -> [f64; 3] {
        let n_rows = self.data.n_rows();
        let step = BLOCK.div_ceil(self.data.n_scores()).next_multiple_of(TILE);
        let parts = parallel::map((0..n_rows).step_by(step), 2 * self.scores.len(), |first| {
            let (mut totals, mut terms, mut buffer) = ([0.0; 3], [[0.0; TILE]; 3], Vec::new());
            vectorized!(|| {
                for start in (first..n_rows.min(first + step)).step_by(TILE) {
                    let rows = start..n_rows.min(start + TILE);
                    match self.data.n_scores() {
                        1 => self.two_classes(rows.clone(), scale, &mut terms),
                        _ => self.many_classes(rows.clone(), scale, &mut terms, &mut buffer),
                    }
                    (0..3).for_each(|order| totals[order] += sum(&terms[order][..rows.len()]));
                }
            });
            totals
        });
        [0, 1, 2].map(|order| parts.iter().map(|part| part[order]).sum::<f64>() / self.data.total())
    }

    #[inline(always)]
    fn two_classes(
        &self,
        rows: Range<usize>,
        scale: f64,
        [losses, slopes, hessians]: &mut [[f64; TILE]; 3],
    ) {
        let (classes, weights) =
            (&self.data.classes[rows.clone()], &self.data.weights[rows.clone()]);
        let spill = [self.spill[0], self.spill[1]];
        let terms = losses.iter_mut().zip(slopes).zip(hessians);
        for (((loss, slope), hessian), ((&score, &class), &weight)) in
            terms.zip(self.scores[rows].iter().zip(classes).zip(weights))
        {
            let own_spill = if class == 1 { spill[1] } else { spill[0] };
            // The target and probability of the class that the score speaks against.
            let target = if (class == 1) == (score > 0.0) { own_spill } else { 1.0 - own_spill };
            let (size, odds) = (score.abs(), exp(-scale * score.abs()));
            let p = odds / (1.0 + odds);
            *loss = weight * (target * scale * size + ln(1.0 + odds));
            *slope = weight * (target - p) * size;
            *hessian = weight * p * (1.0 - p) * size * size;
        }
    }

    #[inline(always)]
    fn many_classes(
        &self,
        rows: Range<usize>,
        scale: f64,
        terms: &mut [[f64; TILE]; 3],
        buffer: &mut Vec<f64>,
    ) {
        // Class by class across the tile's rows, so that every loop is a vector loop.
        let (width, n_rows) = (self.data.n_classes, rows.len());
        let scores = &self.scores[rows.start * width..rows.end * width];
        buffer.resize(width * TILE, 0.0);
        let by_class = buffer.as_chunks_mut::<TILE>().0;
        for (row, scores) in scores.chunks_exact(width).enumerate() {
            by_class.iter_mut().zip(scores).for_each(|(column, &score)| column[row] = score);
        }
        let mut top = [f64::MIN; TILE];
        for column in &*by_class {
            (0..n_rows).for_each(|row| top[row] = larger(column[row], top[row]));
        }
        let [mut all, mut mass, mut first, mut second] = [[0.0; TILE]; 4];
        for column in &*by_class {
            for row in 0..n_rows.min(TILE) {
                let score = column[row] - top[row];
                let odds = exp(scale * score);
                (all[row], mass[row]) = (all[row] + score, mass[row] + odds);
                (first[row], second[row]) =
                    (first[row] + odds * score, second[row] + odds * score * score);
            }
        }
        for (index, row) in rows.enumerate() {
            let (class, weight) = (self.data.group(row), self.data.weights[row]);
            let own = by_class[class][index] - top[index];
            let target = own + self.spill[class] * (all[index] - width as f64 * own);
            let mean = first[index] / mass[index];
            terms[0][index] = weight * (ln(mass[index]) - scale * target);
            terms[1][index] = weight * (mean - target);
            terms[2][index] = weight * (second[index] / mass[index] - mean * mean);
        }
    }

    /// The best scale and the loss there, by Newton's method from `start` inside a shrinking bracket.
    pub fn best_scale(&self, start: f64, precision: f64) -> (f64, f64) {
        let ([mut low, mut high], mut scale) =
            (SCALE_RANGE, start.clamp(SCALE_RANGE[0], SCALE_RANGE[1]));
        loop {
            let [loss, slope, hessian] = self.at(scale);
            if slope == 0.0 || !slope.is_finite() {
                return (scale, loss);
            }
            *(if slope < 0.0 { &mut low } else { &mut high }) = scale;
            let newton = scale - slope / hessian;
            if (newton - scale).abs() <= precision * scale {
                return (newton, loss + slope * (newton - scale) / 2.0);
            } else if high <= low * (1.0 + precision) {
                return (scale, loss);
            }
            // Far from the optimum the loss is nearly flat, and Newton's step is wild.
            let (least, most) = (low.max(scale / 8.0), high.min(scale * 8.0));
            scale = if least < newton && newton < most { newton } else { (least * most).sqrt() };
        }
    }
}
