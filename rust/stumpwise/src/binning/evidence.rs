//! How much the levels of a large category say about the target, beyond what chance would give.

use std::collections::BTreeMap;

use crate::data::{Dataset, Feature, Table, level_of};
use crate::util::{BLOCK, blocks, ln, parallel};

/// A column with at most this many levels is taken as it is. Larger ones can fit noise.
pub const FEW_LEVELS: usize = 32;

/// What is known of a category with many levels before the first round.
#[derive(Clone)]
pub struct Evidence {
    /// A low estimate of the share of the target's variance that lies between its levels.
    pub explained: f64,
    /// The levels whose mean target stands out on its own, strongest first.
    pub telling_levels: Vec<usize>,
}

impl Evidence {
    /// For each unordered column of over [`FEW_LEVELS`] levels.
    pub fn of_large_categories(
        table: &Table,
        features: &[Feature],
        data: &Dataset,
    ) -> BTreeMap<usize, Self> {
        let is_large =
            |(_, own): &(_, &Feature)| own.is_unordered() && own.levels.len() > FEW_LEVELS;
        let large: Vec<_> = features.iter().enumerate().filter(is_large).collect();
        let measure = |&(column, own): &(usize, &Feature)| {
            (column, Self::measure(table, column, own.levels.len(), data))
        };
        parallel::map(&large, 4 * large.len() * table.n_rows(), measure).into_iter().collect()
    }

    fn measure(table: &Table, column: usize, n_levels: usize, data: &Dataset) -> Self {
        let scores = squared_z_scores(table, column, n_levels, data);
        // If the levels explained everything, the squared z-scores would add up to the rows.
        let (spread, chance) = (scores.iter().sum::<f64>(), chance_spread(n_levels));
        let most = (data.n_present_rows() as f64 - chance).max(1.0);
        Self {
            explained: ((spread - chance) / most).clamp(0.0, 1.0),
            telling_levels: strongest(scores.into_iter().enumerate(), n_levels),
        }
    }
}

/// The most that chance is expected to make of a sum of squared z-scores: its mean, and three
/// standard deviations.
pub fn chance_spread(n_terms: usize) -> f64 {
    n_terms as f64 + 3.0 * (2.0 * n_terms as f64).sqrt()
}

/// The squared z-score that the best of so many unrelated levels passes about once in a hundred.
pub fn chance_peak(n_levels: usize) -> f64 {
    2.0 * ln(n_levels as f64) + 6.0
}

/// Up to [`FEW_LEVELS`] of the (level, squared z-score) pairs that pass [`chance_peak`].
pub fn strongest(scores: impl Iterator<Item = (usize, f64)>, n_levels: usize) -> Vec<usize> {
    let peak = chance_peak(n_levels);
    let mut passed: Vec<_> = scores.filter(|score| score.1 > peak).collect();
    passed.sort_by(|a, b| b.1.total_cmp(&a.1));
    passed.into_iter().take(FEW_LEVELS).map(|score| score.0).collect()
}

/// A level's variance for its z-score. The part that its own rows show keeps one heavy or rare row
/// from counting as evidence, as in Bernstein's inequality.
pub fn level_variance(expected: f64, own: f64) -> f64 {
    (2.0 * expected + own) / 3.0
}

/// For each level, the squared z-score of its mean target against the table's.
pub fn squared_z_scores(
    table: &Table,
    column: usize,
    n_levels: usize,
    Dataset { n_classes, classes, values, weights, .. }: &Dataset,
) -> Vec<f64> {
    // A class is a one-hot vector, so each row has one amount in one of `width` places.
    let (width, total) = (1.max(*n_classes), weights.iter().sum::<f64>());
    let target = |row: usize| {
        classes.get(row).map_or_else(|| (0, values[row] - values[0]), |&class| (class.into(), 1.0))
    };
    let mut means = vec![0.0; width];
    for (row, weight) in weights.iter().enumerate() {
        let (place, amount) = target(row);
        means[place] += weight / total * amount;
    }
    let mean_square: f64 = means.iter().map(|mean| mean * mean).sum();

    // For each level and then for the missing rows: Σw, Σw² and Σ(w·deviation)².
    let mut moments = vec![[0.0; 3]; n_levels + 1];
    let mut sums = vec![0.0; (n_levels + 1) * width];
    let mut codes = vec![0.0; BLOCK];
    for block in blocks(table.n_rows()) {
        table.read(column, block.start, &mut codes[..block.len()]);
        for (row, &code) in block.zip(&codes) {
            let level = level_of(code, n_levels).unwrap_or(n_levels);
            let ((place, amount), weight) = (target(row), weights[row] / total);
            let mean = means[place];
            let deviation = (amount - mean) * (amount - mean) + (mean_square - mean * mean);
            let [mass, squares, own] = moments[level];
            moments[level] =
                [mass + weight, squares + weight * weight, own + weight * weight * deviation];
            sums[level * width + place] += weight * amount;
        }
    }
    let [squares, own] = [1, 2].map(|at| moments.iter().map(|level| level[at]).sum::<f64>());
    let variance = own / squares;
    let score = |(&[mass, squares, own], sums): (&[f64; 3], &[f64])| {
        let gaps = sums.iter().zip(&means).map(|(sum, mean)| sum - mass * mean);
        gaps.map(|gap| gap * gap).sum::<f64>()
            / level_variance(squares * variance, own).max(f64::MIN_POSITIVE)
    };
    moments[..n_levels].iter().zip(sums.chunks(width)).map(score).collect()
}
