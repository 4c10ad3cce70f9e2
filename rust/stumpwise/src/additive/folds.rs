//! Every row's scores in each of eight fits. Each fit holds out an eighth of the rows, so every row also validates.

use std::iter::zip;
use std::ops::Range;

use super::lanes::{FOLDS, Lanes, Sums};
use super::slot::{Cells, Slot};
use super::sweep::{Family, LIMIT, Row, sweep};
use crate::data::{Dataset, Task};
use crate::objective::{self, Formula, softmax};
use crate::options::Loss;
use crate::util::{BLOCK, Purpose, Random, blocks, exp, inlined, ln, parallel, vectorized};

/// The most terms that share a pass.
pub const TOGETHER: usize = 2;

pub struct Folds<'a> {
    pub data: &'a Dataset,
    formula: Box<dyn Formula>,
    least_loss: f64,
    family: Family,
    /// What a score of 1 stands for.
    pub unit: f64,
    /// The mean target, with a Tweedie loss.
    mean: f64,
    rows: Vec<Row>,
    pub states: Vec<Lanes>,
    slots: [Slot; TOGETHER],
}

impl<'a> Folds<'a> {
    /// Every row of `data` must have some weight.
    pub fn new(data: &'a Dataset, loss: Loss, intercept: &[f64], seed: u64) -> Self {
        let family = match (data.task(), loss.power()) {
            (Task::Binary, _) => Family::Logistic,
            (Task::Multiclass, _) => Family::Softmax,
            (Task::Regression, None) => Family::Gaussian,
            (Task::Regression, Some(power)) => Family::Tweedie(power as f32),
        };
        let start = |row: usize, score: usize| intercept[score] + data.offset_of(row, score);
        let error = |row: usize| data.values[row] - start(row, 0);
        let (mut unit, mut mean) = (1.0, 1.0);
        match family {
            Family::Gaussian => {
                unit = data.weighted_mean(|row| error(row) * error(row)).sqrt().max(1e-200)
            }
            Family::Tweedie(_) => mean = data.weighted_mean(|row| data.values[row]),
            Family::Logistic | Family::Softmax => {}
        }
        let mut states = Vec::with_capacity(data.n_rows() * n_states(family, data));
        for row in 0..data.n_rows() {
            let mut push = |state: f64| {
                states.push(Lanes::from(state.clamp(-f64::from(LIMIT), LIMIT.into()) as f32))
            };
            let mut push_exp = |score: f64| push(exp(score).max(1.0 / f64::from(LIMIT)));
            match family {
                Family::Gaussian => push(error(row) / unit),
                Family::Logistic => push_exp(start(row, 0)),
                Family::Tweedie(power) => [1.0, 2.0]
                    .map(|own| f64::from(own - power) * (start(row, 0) - ln(mean)))
                    .into_iter()
                    .for_each(push_exp),
                Family::Softmax => {
                    let scores = (0..data.n_classes).map(|score| start(row, score));
                    let top = scores.clone().fold(f64::MIN, f64::max);
                    scores.for_each(|score| push_exp(score - top));
                }
            }
        }
        let row = |(row, fold): (usize, u8)| Row {
            weight: (data.weights[row] / data.total() * data.n_rows() as f64).max(1e-20) as f32,
            target: data
                .values
                .get(row)
                .map_or(data.group(row) as f64, |value| (value / mean).min(LIMIT.into()))
                as f32,
            fold,
        };
        let rows = deal_folds(data, seed).into_iter().enumerate().map(row).collect();
        let formula = objective::of(loss);
        let least_loss = formula.least_loss(data);
        let slots = std::array::from_fn(|_| Slot::new(family, n_states(family, data)));
        Self { data, formula, least_loss, family, unit, mean, rows, states, slots }
    }

    /// Applies the last steps, and sums the rows by the cells of each of `terms`. Returns their slots.
    pub fn pass(&mut self, terms: &[&Cells]) -> &mut [Slot] {
        match *terms {
            [only] if self.slots[1].pending.is_none() => self.pass_with([only]),
            _ => self.pass_with([terms[0], terms[terms.len() - 1]]),
        }
        &mut self.slots[..terms.len()]
    }

    fn pass_with<const N: usize>(&mut self, terms: [&Cells; N]) {
        let (family, all_rows, n_scores) = (self.family, &self.rows, self.data.n_scores());
        let (n_rows, width) = (all_rows.len(), n_states(family, self.data));
        // The parts depend on the data alone, so the sums are the same on any number of threads.
        let least_rows = terms.iter().map(|term| 8 * term.count).fold(4096, usize::max);
        let n_parts = 1 << (2 * n_rows / least_rows).isqrt().clamp(1, 8).ilog2();
        let step = n_rows.div_ceil(usize::max(n_parts, n_rows >> 18));
        let mut slots = self.slots.iter_mut();
        let mut slots = [(); N].map(|()| slots.next().expect("each term has a slot"));
        for slot in &mut slots {
            slot.n_parts = n_rows.div_ceil(step);
            slot.parts.resize_with(slot.n_parts.max(slot.parts.len()), Vec::new);
            if slot.pending.is_none() {
                slot.set_changes(1, |_, _| Lanes::ZERO);
            }
        }
        let mut last = Vec::with_capacity(N);
        let mut parts = slots.map(|Slot { parts, pending, changes, .. }| {
            last.push((pending.take(), &changes[..]));
            parts.iter_mut()
        });
        let tasks = self.states.chunks_mut(step * width).zip((0..).step_by(step));
        let tasks =
            tasks.map(|task| (task, parts.each_mut().map(|own| own.next().expect("it was made"))));
        parallel::map(tasks, n_rows * width, |((states, first), mut sums)| {
            for (sums, term) in zip(&mut sums, terms) {
                sums.clear();
                sums.resize(term.count * n_scores, Sums::default());
            }
            // Warms this core's cache by reading the changes in order, before the random look-ups.
            for (_, changes) in &last {
                std::hint::black_box(
                    changes.iter().step_by(2).fold(0, |bits, own| bits ^ own.0[0].to_bits()),
                );
            }
            let [mut for_last, mut for_next] = [[[0; BLOCK]; N]; 2];
            for (states, first) in states.chunks_mut(BLOCK * width).zip((first..).step_by(BLOCK)) {
                let rows = first..first + states.len() / width;
                let (mut last, mut next) = (zip(&last, &mut for_last), zip(terms, &mut for_next));
                let last = [(); N].map(|()| match last.next().expect("there are as many") {
                    ((Some(cells), changes), buffer) => {
                        (cells.read(rows.clone(), buffer), *changes)
                    }
                    ((None, changes), _) => (&[0; BLOCK][..], *changes),
                });
                let next = sums.each_mut().map(|sums| {
                    let (cells, buffer) = next.next().expect("there are as many");
                    (cells.read(rows.clone(), buffer), &mut sums[..])
                });
                let rows = &all_rows[rows];
                vectorized!(move || sweep(family, rows, states, last, next));
            }
        });
    }

    /// One state of each of some rows, in the fit that holds the row out.
    pub fn held_out(&self, rows: Range<usize>, state: usize) -> impl Iterator<Item = f64> {
        let width = n_states(self.family, self.data);
        let states = self.states[rows.start * width + state..].iter().step_by(width);
        zip(states, &self.rows[rows])
            .map(|(states, row)| f64::from(states.0[usize::from(row.fold) % FOLDS]))
    }

    /// What to add to every score for the least held-out loss, with a Tweedie loss.
    ///
    /// Curves follow the many small targets more closely than the few large ones, which leaves totals too low.
    pub fn shortfall(&self) -> f64 {
        let Family::Tweedie(_) = self.family else { return 0.0 };
        let total = |state, times: fn(&Row) -> f32| {
            let rows = zip(self.held_out(0..self.rows.len(), state), &self.rows);
            rows.map(|(state, row)| state * f64::from(row.weight) * f64::from(times(row)))
                .sum::<f64>()
        };
        ln((total(0, |row| row.target) / total(1, |_| 1.0)).clamp(0.5, 2.0))
    }

    /// The mean loss of every row, by the fit that holds it out.
    ///
    /// A pass first applies the pending steps. `any` are the cells of any term, whose sums are discarded.
    pub fn held_out_loss(&mut self, any: &Cells) -> f64 {
        self.pass(&[any]);
        let (data, width) = (self.data, n_states(self.family, self.data));
        let losses = parallel::map(blocks(data.n_rows()), 4 * self.states.len(), |rows| {
            let held = |state| self.held_out(rows.clone(), state);
            let mut scores: Vec<f64> = match self.family {
                Family::Gaussian => zip(held(0), &data.values[rows.clone()])
                    .map(|(error, value)| value - error * self.unit)
                    .collect(),
                Family::Tweedie(_) => {
                    zip(held(1), held(0)).map(|(b, a)| b / a * self.mean).collect()
                }
                Family::Logistic | Family::Softmax => {
                    let mut all = Vec::with_capacity(width * rows.len());
                    (0..width).for_each(|state| all.extend(held(state)));
                    all
                }
            };
            if self.family != Family::Gaussian {
                let all = &mut scores[..];
                vectorized!(|| all
                    .iter_mut()
                    .for_each(inlined!(|score: &mut f64| *score = ln(*score))));
            }
            match self.family {
                Family::Softmax => vectorized!(|| softmax::probabilities(
                    data,
                    rows.clone(),
                    &scores,
                    &mut scores.clone()
                )),
                _ => {
                    self.formula.apply(data, rows.clone(), &scores, &mut vec![[0.0; 2]; rows.len()])
                }
            }
        });
        (losses.iter().sum::<f64>() / data.total() - self.least_loss).abs()
    }
}

fn n_states(family: Family, data: &Dataset) -> usize {
    if let Family::Tweedie(_) = family { 2 } else { data.n_scores() }
}

/// Each row's fold. Every fold gets an equal share of each class, or of the targets that are zero.
fn deal_folds(data: &Dataset, seed: u64) -> Vec<u8> {
    let (mut random, mut order) =
        (Random::new(seed, Purpose::Validation, 0), Vec::from_iter(0..data.n_rows() as u32));
    (1..order.len()).for_each(|at| order.swap(at, random.below(at + 1)));
    order.sort_by_key(|&row| {
        data.group(row as usize) + usize::from(data.values.get(row as usize) == Some(&0.0))
    });
    let mut folds = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &row)| folds[row as usize] = (place % FOLDS) as u8);
    folds
}
