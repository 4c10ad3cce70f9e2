//! Two-class AdaBoost the plain way: sort each column once, then scan every cut in every round.
//!
//! Columns are sorted and scanned in parallel, as the crate's are.

use rayon::prelude::*;
use stumpwise::Impurity;

/// A column's rows in ascending order, each with whether a cut may follow it.
struct Sorted {
    rows: Vec<u32>,
    ends_run: Vec<bool>,
}

impl Sorted {
    fn new<'a>(values: impl Iterator<Item = &'a f32>) -> Self {
        let mut pairs: Vec<(f32, u32)> = values.copied().zip(0..).collect();
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let ends_run = pairs.windows(2).map(|pair| pair[0].0 < pair[1].0).collect();
        Self { rows: pairs.iter().map(|pair| pair.1).collect(), ends_run }
    }

    /// The best cut's merit, and the number of rows on its left.
    fn scan(&self, signed: &[f64], merit: impl Fn(f64, f64) -> f64) -> (f64, usize) {
        let (mut weight, mut lead, mut best) = (0.0, 0.0, (f64::MIN, 0));
        for (at, (&row, &ends_run)) in self.rows.iter().zip(&self.ends_run).enumerate() {
            weight += signed[row as usize].abs();
            lead += signed[row as usize];
            let merit = merit(weight, lead);
            if merit > best.0 && ends_run {
                best = (merit, at + 1);
            }
        }
        best
    }
}

/// Returns each round's weighted error.
pub fn fit(x: &[f32], classes: &[u32], criterion: Impurity, n_rounds: usize) -> Vec<f64> {
    let n_columns = x.len() / classes.len();
    let sort = |column: usize| Sorted::new(x[column..].iter().step_by(n_columns));
    let columns: Vec<Sorted> = (0..n_columns).into_par_iter().map(sort).collect();
    // Each row's weight, negative for class 0. Their sizes sum to 1.
    let start = |&class: &u32| (2.0 * f64::from(class) - 1.0) / classes.len() as f64;
    let mut signed: Vec<f64> = classes.iter().map(start).collect();
    let round = |_| {
        let total: f64 = signed.iter().sum();
        let scan = |column: &Sorted| match criterion {
            Impurity::Error => column.scan(&signed, |_, lead| lead.abs() + (total - lead).abs()),
            Impurity::Gini => column.scan(&signed, |weight, lead| {
                (lead - total * weight).powi(2) / (weight * (1.0 - weight))
            }),
            Impurity::Entropy => unimplemented!("the benchmarks do not use entropy"),
        };
        let cuts = columns.par_iter().map(|column| (scan(column), column));
        let ((_, n_left), column) = cuts.max_by(|a, b| a.0.0.total_cmp(&b.0.0)).unwrap();
        let sides = [&column.rows[..n_left], &column.rows[n_left..]];
        let leads = sides.map(|rows| rows.iter().map(|&row| signed[row as usize]).sum::<f64>());
        let error = (1.0 - leads[0].abs() - leads[1].abs()) / 2.0;
        let factors = [0.5 / error, 0.5 / (1.0 - error)];
        for (rows, lead) in sides.into_iter().zip(leads) {
            for &row in rows {
                let weight = &mut signed[row as usize];
                *weight *= factors[usize::from((*weight > 0.0) == (lead > 0.0))];
            }
        }
        error
    };
    (0..n_rounds).map(round).collect()
}
