//! Every row's scores in each of eight fits. Each fit holds out an eighth of the rows, so every row also validates.
//!
//! Apart from squared error, a row's *states* are exponentials of its scores. A step then multiplies
//! them by a factor that is worked out once for each cell, and no row needs an exponential.

use std::iter::zip;
use std::ops::Range;
use std::sync::Arc;

use super::lanes::{FOLDS, Lanes, Sums};
use crate::data::{Dataset, Task};
use crate::objective::{self, Formula, softmax};
use crate::options::Loss;
use crate::util::{BLOCK, Purpose, Random, blocks, exp, inlined, ln, parallel, vectorized};

/// A state stays this far inside the range of single precision, so that products of a few do too.
const LIMIT: f32 = 1e12;

#[derive(Clone, Copy, PartialEq)]
enum Family {
    /// The state is the residual, in standard deviations.
    Gaussian,
    /// It is the odds.
    Logistic,
    /// They are μ^(1−p) and μ^(2−p), with μ in units of the mean target.
    Tweedie(f32),
    /// They are each class's odds.
    Softmax,
}

#[derive(Clone, Copy)]
struct Row {
    weight: f32,
    target: f32,
    fold: u8,
}

/// Each row's cell in one term.
#[derive(Clone)]
pub struct Cells {
    pub first: Arc<[u16]>,
    /// A pair's second feature, and its number of cells.
    pub second: Option<(Arc<[u16]>, u16)>,
    pub count: usize,
}

impl Cells {
    #[inline(always)]
    pub fn read<'a>(&'a self, rows: Range<usize>, buffer: &'a mut [u16; BLOCK]) -> &'a [u16] {
        let Some((second, n_second)) = &self.second else { return &self.first[rows] };
        for (cell, (first, second)) in
            zip(&mut *buffer, zip(&self.first[rows.clone()], &second[rows.clone()]))
        {
            *cell = first * n_second + second;
        }
        &buffer[..rows.len()]
    }
}

pub struct Folds<'a> {
    data: &'a Dataset,
    formula: Box<dyn Formula>,
    least_loss: f64,
    family: Family,
    /// What a score of 1 stands for.
    pub unit: f64,
    /// The mean target, with a Tweedie loss.
    mean: f64,
    rows: Vec<Row>,
    pub states: Vec<Lanes>,
    /// The last step, which the next pass applies: for each cell, what it does to each state.
    pending: Option<Cells>,
    changes: Vec<Lanes>,
    /// A histogram for each part of the rows.
    parts: Vec<Vec<Sums>>,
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
        let (least_loss, pending, changes, parts) =
            (formula.least_loss(data), None, Vec::new(), Vec::new());
        Self {
            data,
            formula,
            least_loss,
            family,
            unit,
            mean,
            rows,
            states,
            pending,
            changes,
            parts,
        }
    }

    /// Adds `steps`, which lie within ±1, to the rows' scores. They have each score's cells in turn.
    pub fn add(&mut self, cells: &Cells, steps: &[Lanes]) {
        let (family, width) = (self.family, n_states(self.family, self.data));
        self.changes.resize(cells.count * width, Lanes::ZERO);
        let changes = &mut self.changes[..];
        vectorized!(|| for (cell, changes) in changes.chunks_exact_mut(width).enumerate() {
            for (state, change) in changes.iter_mut().enumerate() {
                *change = match family {
                    Family::Gaussian => steps[cell],
                    Family::Tweedie(power) => {
                        (steps[cell] * (1.0 + state as f32 - power)).exp_of_step()
                    }
                    Family::Logistic | Family::Softmax => {
                        steps[state * cells.count + cell].exp_of_step()
                    }
                };
            }
        });
        self.pending = Some(cells.clone());
    }

    /// Each fold's sums of its training rows, for each score's cells in turn. The same pass applies the last step.
    pub fn sum(&mut self, cells: &Cells) -> &mut [Sums] {
        let (n_rows, width, n_sums) =
            (self.rows.len(), n_states(self.family, self.data), cells.count * self.data.n_scores());
        // The parts depend on the data alone, so the sums are the same on any number of threads.
        let n_parts =
            (1 << (n_rows / (16 * cells.count).max(4096)).clamp(1, 8).ilog2()).max(n_rows >> 18);
        let step = n_rows.div_ceil(n_parts);
        self.parts.resize_with(n_parts.max(self.parts.len()), Vec::new);
        let nothing = [Lanes::from(f32::from(self.family != Family::Gaussian))].repeat(width);
        let (last, family) = (self.pending.take(), self.family);
        let changes = if last.is_some() { &self.changes } else { &nothing };
        let tasks =
            zip(self.states.chunks_mut(step * width), &mut self.parts).zip((0..).step_by(step));
        let n_parts = parallel::map(tasks, n_rows * width, |((states, sums), first)| {
            sums.clear();
            sums.resize(n_sums, Sums::default());
            let mut buffers = [[0; BLOCK]; 2];
            for (states, first) in states.chunks_mut(BLOCK * width).zip((first..).step_by(BLOCK)) {
                let (rows, [for_last, for_next]) =
                    (first..first + states.len() / width, &mut buffers);
                let (sums, own) = (&mut sums[..], &self.rows[rows.clone()]);
                let last = last.as_ref();
                vectorized!(move || {
                    let last = match last {
                        Some(last) => last.read(rows.clone(), for_last),
                        None => &[0; BLOCK],
                    };
                    sweep(family, own, states, (last, changes), (cells.read(rows, for_next), sums))
                });
            }
        })
        .len();
        let (total, others) = self.parts[..n_parts].split_first_mut().expect("there are rows");
        let sums = &mut total[..];
        vectorized!(|| for other in others {
            zip(&mut *sums, other)
                .for_each(inlined!(|(sum, other): (&mut Sums, &mut Sums)| *sum = *sum + *other));
        });
        total
    }

    /// The mean loss of every row, by the fit that holds it out. `any` are some term's cells.
    pub fn held_out_loss(&mut self, any: &Cells) -> f64 {
        self.sum(any);
        let (data, width) = (self.data, n_states(self.family, self.data));
        let losses = parallel::map(blocks(data.n_rows()), 4 * self.states.len(), |rows| {
            let held = |state: usize| {
                let own = zip(
                    self.states[rows.start * width + state..].iter().step_by(width),
                    &self.rows[rows.clone()],
                );
                own.map(|(states, row)| f64::from(states.0[usize::from(row.fold) % FOLDS]))
            };
            let mut scores: Vec<f64> = match self.family {
                Family::Gaussian => zip(held(0), &data.values[rows.clone()])
                    .map(|(error, value)| value - error * self.unit)
                    .collect(),
                Family::Tweedie(_) => {
                    zip(held(1), held(0)).map(|(b, a)| b / a * self.mean).collect()
                }
                Family::Logistic | Family::Softmax => (0..width).flat_map(held).collect(),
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

/// Applies one term's `changes` to some rows' `states`, and adds their derivatives to the next term's `sums`.
#[inline(always)]
fn sweep(
    family: Family,
    rows: &[Row],
    states: &mut [Lanes],
    (last, changes): (&[u16], &[Lanes]),
    (next, sums): (&[u16], &mut [Sums]),
) {
    const TRAINS: [Lanes; FOLDS] = {
        let (mut all, mut fold) = ([Lanes([1.0; FOLDS]); FOLDS], 0);
        while fold < FOLDS {
            all[fold].0[fold] = 0.0;
            fold += 1;
        }
        all
    };
    let width = states.len() / rows.len();
    let n_cells = if family == Family::Softmax { sums.len() / width } else { sums.len() };
    let mut add = inlined!(|cell: usize, row: &Row, residual: Lanes, hessian: Lanes| {
        sums[cell] = sums[cell]
            + Sums { residual, hessian } * (TRAINS[usize::from(row.fold) % FOLDS] * row.weight);
    });
    let changed = inlined!(|state: &mut Lanes, change: usize| {
        *state = (*state * changes[change]).within(1.0 / LIMIT, LIMIT);
        *state
    });
    let inputs = zip(rows, zip(last, next)).map(inlined!(|(row, (&last, &next))| (
        row,
        usize::from(last),
        usize::from(next)
    )));
    match family {
        Family::Gaussian => {
            for ((row, last, next), error) in zip(inputs, states) {
                *error = *error - changes[last];
                add(next, row, *error, 1.0.into());
            }
        }
        Family::Logistic => {
            for ((row, last, next), state) in zip(inputs, states) {
                let odds = changed(state, last);
                let against = (odds + 1.0).reciprocal();
                add(
                    next,
                    row,
                    (odds * (row.target - 1.0) + row.target) * against,
                    odds * against * against,
                );
            }
        }
        Family::Tweedie(_) => {
            for ((row, last, next), [a, b]) in zip(inputs, states.as_chunks_mut().0) {
                let (a, b) = (changed(a, 2 * last) * row.target, changed(b, 2 * last + 1));
                add(next, row, a - b, (a + b) * 0.5);
            }
        }
        Family::Softmax => {
            let factor = softmax::multiclass_factor(width) as f32;
            for ((row, last, next), states) in zip(inputs, states.chunks_exact_mut(width)) {
                let mut total = Lanes::ZERO;
                for (class, state) in states.iter_mut().enumerate() {
                    total += changed(state, last * width + class);
                }
                let share = total.reciprocal();
                for (class, state) in states.iter_mut().enumerate() {
                    // Only their ratios count, and this keeps them from drifting together.
                    *state = *state * share;
                    let is_own = Lanes::from(f32::from(class as f32 == row.target));
                    add(
                        class * n_cells + next,
                        row,
                        is_own - *state,
                        (*state - *state * *state) * factor,
                    );
                }
            }
        }
    }
}
