//! The oracle: sort a node's rows by each feature, and work out the gain of every cut.

use stumpwise::{Impurity, Kind};

use crate::data::Data;

/// What some rows add up to.
#[derive(Clone)]
pub struct Sums {
    /// A weight for each class of each problem, or a residual and a hessian.
    pub parts: Vec<f64>,
    pub rows: usize,
    /// What `min_weight_fraction_leaf` measures.
    pub weight: f64,
}

impl Sums {
    fn plus(mut self, other: &Self) -> Self {
        self.parts.iter_mut().zip(&other.parts).for_each(|(sum, part)| *sum += part);
        Self { rows: self.rows + other.rows, weight: self.weight + other.weight, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Criterion {
    /// One problem of `n_classes` classes or, for AdaBoost.MH, several side by side.
    Classes {
        impurity: Impurity,
        n_classes: usize,
    },
    Newton {
        penalty: f64,
    },
}

#[derive(Debug)]
pub struct Cut {
    pub feature: usize,
    /// `None` for a category.
    pub threshold: Option<f64>,
    /// `None` where the node has no missing value to learn from.
    pub missing_left: Option<bool>,
    pub gain: f64,
}

pub struct FullScan<'a> {
    pub data: &'a Data,
    /// Each row's own sums in this round.
    pub by_row: Vec<Sums>,
    pub criterion: Criterion,
    pub min_rows: usize,
    pub min_weight: f64,
}

fn impurity_times_weight(impurity: Impurity, weights: &[f64]) -> f64 {
    let total: f64 = weights.iter().sum();
    let present = weights.iter().filter(|&&weight| weight > 0.0);
    match impurity {
        Impurity::Gini => present.map(|weight| weight * (1.0 - weight / total)).sum(),
        Impurity::Entropy => present.map(|weight| -weight * (weight / total).log2()).sum(),
        Impurity::Error => total - weights.iter().copied().fold(0.0, f64::max),
    }
}

impl FullScan<'_> {
    pub fn sums(&self, rows: &[usize]) -> Sums {
        let zero = Sums { parts: vec![0.0; self.by_row[0].parts.len()], rows: 0, weight: 0.0 };
        rows.iter().fold(zero, |sums, &row| sums.plus(&self.by_row[row]))
    }

    fn cost(&self, Sums { parts, .. }: &Sums) -> f64 {
        match self.criterion {
            Criterion::Classes { impurity, n_classes } => parts
                .chunks(n_classes)
                .map(|problem| impurity_times_weight(impurity, problem))
                .sum(),
            Criterion::Newton { penalty } => -parts[0] * parts[0] / (parts[1] + penalty),
        }
    }

    /// The size of a node's gains, to which rounding errors are relative.
    pub fn scale(&self, rows: &[usize]) -> f64 {
        let sums = self.sums(rows);
        match self.criterion {
            Criterion::Classes { .. } => sums.parts.iter().sum(),
            Criterion::Newton { penalty } => {
                let size: f64 = rows.iter().map(|&row| self.by_row[row].parts[0].abs()).sum();
                size * size / (sums.parts[1] + penalty)
            }
        }
    }

    /// `None` if a side is too small.
    pub fn gain(&self, whole: &Sums, sides: [&Sums; 2]) -> Option<f64> {
        let is_legal = |side: &&Sums| side.rows >= self.min_rows && side.weight >= self.min_weight;
        let gain = || self.cost(whole) - self.cost(sides[0]) - self.cost(sides[1]);
        sides.iter().all(is_legal).then(gain)
    }

    /// The gain of the cut after each of `groups` but the last.
    fn prefix_gains(&self, groups: &[&Sums]) -> Vec<Option<f64>> {
        // Each side is summed from its own end, so that a light one keeps its precision.
        let mut rights = vec![self.sums(&[])];
        for group in groups.iter().rev() {
            rights.push(rights[rights.len() - 1].clone().plus(group));
        }
        let (whole, mut left, mut gains) = (rights.pop().unwrap(), self.sums(&[]), Vec::new());
        for (group, right) in groups.iter().zip(rights[1..].iter().rev()) {
            left = left.plus(group);
            gains.push(self.gain(&whole, [&left, right]));
        }
        gains
    }

    /// Every legal cut of `rows`, in the order in which ties are won.
    pub fn cuts(&self, rows: &[usize]) -> Vec<Cut> {
        let mut cuts = Vec::new();
        for (feature, x) in self.data.x.columns().into_iter().enumerate() {
            let (missing, mut present): (Vec<usize>, Vec<usize>) =
                rows.iter().partition(|&&row| x[row].is_nan());
            present.sort_by(|&a, &b| x[a].total_cmp(&x[b]));
            let runs = present.chunk_by(|&a, &b| x[a] == x[b]);
            let (values, groups): (Vec<f64>, Vec<Sums>) =
                runs.map(|run| (x[run[0]], self.sums(run))).unzip();
            let missing = (!missing.is_empty()).then(|| self.sums(&missing));
            if self.data.features[feature].kind == Kind::Category {
                let levels = missing.iter().chain(&groups).collect();
                let cut = |gain| Cut { feature, threshold: None, missing_left: None, gain };
                cuts.extend(self.category_gains(levels, &self.sums(rows)).into_iter().map(cut));
                continue;
            }
            let if_left = self.prefix_gains(&missing.iter().chain(&groups).collect::<Vec<_>>());
            let if_right = self.prefix_gains(&groups.iter().chain(&missing).collect::<Vec<_>>());
            for (at, &gain) in if_right.iter().enumerate() {
                let threshold = Some(midpoint(values[at], values.get(at + 1)));
                let mut add = |missing_left, gain: Option<f64>| {
                    cuts.extend(gain.map(|gain| Cut { feature, threshold, missing_left, gain }));
                };
                if missing.is_some() {
                    add(Some(true), if_left.get(at + 1).copied().flatten());
                }
                add(missing.as_ref().map(|_| false), gain);
            }
        }
        cuts
    }

    /// Levels are ordered by each class's share in turn, or by their mean residual.
    fn category_gains(&self, levels: Vec<&Sums>, whole: &Sums) -> Vec<f64> {
        let width = whole.parts.len();
        let ratios: Vec<_> = match self.criterion {
            Criterion::Newton { .. } => vec![(0, 1..2)],
            Criterion::Classes { n_classes: 2, .. } => {
                (0..width).step_by(2).map(|first| (first + 1, first..first + 2)).collect()
            }
            Criterion::Classes { .. } => {
                let present = (0..width).filter(|&class| whole.parts[class] > 0.0);
                let mirrored = usize::from(present.clone().count() == 2);
                present.skip(mirrored).map(|class| (class, 0..width)).collect()
            }
        };
        let gains = ratios.into_iter().flat_map(|(above, below)| {
            // Equal ratios must keep their order, whatever their last bits.
            let key = |level: &Sums| {
                (level.parts[above] / level.parts[below.clone()].iter().sum::<f64>() * 1e11).round()
            };
            let mut order = levels.clone();
            order.sort_by(|a, b| key(a).partial_cmp(&key(b)).unwrap());
            self.prefix_gains(&order)
        });
        gains.flatten().collect()
    }
}

/// After the highest value comes the cut that parts the missing values from the rest.
fn midpoint(low: f64, high: Option<&f64>) -> f64 {
    match high {
        None => f64::INFINITY,
        Some(high) if low.is_infinite() && high.is_infinite() => 0.0,
        Some(high) => (low / 2.0 + high / 2.0).clamp(f64::MIN, f64::MAX),
    }
}
