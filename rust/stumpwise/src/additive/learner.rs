//! A term in all its folds, from its first step to its place in the model.

use std::iter::zip;
use std::sync::Arc;

use super::bins::Binned;
use super::curve::{self, Prior, keep_monotonic};
use super::lanes::{FOLDS, Lanes};
use super::pair::PairSolver;
use super::slot::{Cells, Slot};
use crate::data::Dataset;
use crate::model::{Bins, Term};
use crate::util::{BLOCK, Result, blocks, centre, check_memory, vectorized};

/// Buffers that one step after another reuses.
#[derive(Default)]
pub struct Workspace {
    pub solver: PairSolver,
    steps: Vec<Lanes>,
}

/// Each cell has its folds' scores up to three times over, and then its place in the model.
pub fn check_room(n_cells: usize, n_scores: usize) -> Result<()> {
    check_memory(n_cells.saturating_mul(n_scores * (3 * size_of::<Lanes>() + 16) + 8))
}

/// Has each score follow the one before it in `direction`, unless that is 0.
pub fn force_order(scores: &mut [f64], direction: f64) {
    for at in 1..scores.len() {
        if (scores[at] - scores[at - 1]) * direction < 0.0 {
            scores[at] = scores[at - 1];
        }
    }
}

/// A term while it is fitted.
pub struct TermFit {
    pub columns: Vec<Arc<Binned>>,
    pub cells: Cells,
    /// Each fold's scores, for each score's cells in turn.
    pub scores: Vec<Lanes>,
    pub direction: i8,
    /// 1 in the folds that fit it, and otherwise 0.
    pub folds: Lanes,
}

impl TermFit {
    pub fn new(columns: Vec<Arc<Binned>>, n_scores: usize, direction: i8) -> Self {
        let second = columns.get(1).map(|own| (own.codes.clone(), own.n_cells() as u16));
        let count = columns.iter().map(|own| own.n_cells()).product();
        let cells = Cells { first: columns[0].codes.clone(), second, count };
        Self {
            columns,
            cells,
            scores: vec![Lanes::ZERO; count * n_scores],
            direction,
            folds: 1.0.into(),
        }
    }

    /// Takes a step from the sums in `slot`. A curve follows the `prior`, and a pair a typical row's hessian.
    pub fn step(
        &mut self,
        slot: &mut Slot,
        (prior, row_hessian): (Prior, f32),
        Workspace { solver, steps }: &mut Workspace,
    ) {
        let Self { columns, cells, scores, direction, folds } = self;
        steps.resize(scores.len(), Lanes::ZERO);
        let sums = slot.sums().chunks_mut(cells.count);
        for ((sums, scores), steps) in
            sums.zip(scores.chunks(cells.count)).zip(steps.chunks_mut(cells.count))
        {
            let hessians =
                (*direction != 0).then(|| Vec::from_iter(sums.iter().map(|own| own.hessian)));
            match &columns[..] {
                [first, second] => solver.step([first, second], sums, row_hessian, steps),
                _ => curve::step(&columns[0], sums, scores, prior, steps),
            }
            if let Some(hessians) = hessians {
                keep_monotonic(&columns[0], f32::from(*direction), &hessians, scores, steps);
            }
        }
        let (all, folds) = (zip(scores, &mut *steps), *folds);
        vectorized!(|| for (score, step) in all {
            *step = *step * folds;
            *score += *step;
        });
        slot.add(cells, steps);
    }

    /// Averages the folds, and returns the term less its mean, and that mean.
    ///
    /// `unit` is what a score of 1 stands for.
    pub fn finish(self, data: &Dataset, unit: f64) -> (Term, Vec<f64>) {
        let Self { columns, cells, scores, direction, .. } = self;
        let (mut rows, mut weights, mut buffer) =
            (vec![0; cells.count], vec![0.0; cells.count], [0; BLOCK]);
        for block in blocks(data.n_rows()) {
            for (&cell, weight) in zip(cells.read(block.clone(), &mut buffer), &data.weights[block])
            {
                rows[usize::from(cell)] += 1;
                weights[usize::from(cell)] += weight;
            }
        }
        let steps_of = |cell: usize| {
            let n_last = columns[columns.len() - 1].n_cells();
            zip(columns.iter().rev(), [cell % n_last, cell / n_last])
        };
        // An ordered level that training never saw still lies between its neighbours.
        let is_known = |cell: usize| {
            let is_placed = |own: &Binned, step| {
                matches!(own.axis.bins, Bins::Levels(_)) && (1..=own.n_ordered).contains(&step)
            };
            steps_of(cell).all(|(own, step)| own.rows[step] > 0 || is_placed(own, step))
        };
        let total = weights.iter().sum::<f64>();
        let (n_scores, mut term_means) = (data.n_scores(), Vec::new());
        let [mut values, mut spread] = [(); 2].map(|()| vec![0.0; scores.len()]);
        for (score, own) in scores.chunks(cells.count).enumerate() {
            let mean_of = |fold: usize| {
                zip(own, &weights)
                    .map(|(own, weight)| f64::from(own.0[fold]) * (weight / total))
                    .sum()
            };
            let means: [f64; FOLDS] = std::array::from_fn(mean_of);
            term_means.push(unit * means.iter().sum::<f64>() / FOLDS as f64);
            for cell in (0..cells.count).filter(|&cell| is_known(cell)) {
                let centred =
                    || zip(own[cell].0, means).map(|(value, mean)| f64::from(value) - mean);
                let mean = centred().sum::<f64>() / FOLDS as f64;
                let variance = centred().map(|value| (value - mean) * (value - mean)).sum::<f64>()
                    / FOLDS as f64;
                (values[cell * n_scores + score], spread[cell * n_scores + score]) =
                    (unit * mean, unit * variance.sqrt());
            }
        }
        values.chunks_mut(n_scores).for_each(centre);
        // Rounding in single precision can leave a flat stretch just out of order.
        force_order(&mut values[1..=columns[0].n_ordered], direction.into());
        let term = Term {
            axes: columns.iter().map(|own| own.axis.clone()).collect(),
            scores: values,
            rows,
            spread: if columns.len() == 1 { spread } else { Vec::new() },
            event_rates: Vec::new(),
        };
        (term, term_means)
    }
}
