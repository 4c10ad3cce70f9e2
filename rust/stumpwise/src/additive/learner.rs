//! A term in all its folds, from its first step to its place in the model.

use std::iter::zip;
use std::sync::Arc;

use super::bins::Binned;
use super::curve::{self, keep_monotonic};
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

/// Each cell has its folds' scores twice over, and then its place in the model.
pub fn check_room(n_cells: usize, n_scores: usize) -> Result<()> {
    check_memory(n_cells.saturating_mul(n_scores * (2 * size_of::<Lanes>() + 16) + 8))
}

/// A term while it is fitted.
pub struct Learner {
    pub columns: Vec<Arc<Binned>>,
    pub cells: Cells,
    /// Each fold's scores, for each score's cells in turn.
    pub scores: Vec<Lanes>,
    pub direction: i8,
}

impl Learner {
    pub fn new(columns: Vec<Arc<Binned>>, n_scores: usize, direction: i8) -> Self {
        let second = columns.get(1).map(|own| (own.codes.clone(), own.n_cells() as u16));
        let count = columns.iter().map(|own| own.n_cells()).product();
        let cells = Cells { first: columns[0].codes.clone(), second, count };
        Self { columns, cells, scores: vec![Lanes::ZERO; count * n_scores], direction }
    }

    /// Takes a step from the sums in `slot`. A curve has a `penalty`, and a pair the hessian of a typical row.
    pub fn step(
        &mut self,
        slot: &mut Slot,
        [penalty, unit]: [f32; 2],
        Workspace { solver, steps }: &mut Workspace,
    ) {
        let Self { columns, cells, scores, direction } = self;
        steps.resize(scores.len(), Lanes::ZERO);
        let sums = slot.sums().chunks_mut(cells.count);
        for ((sums, scores), steps) in
            sums.zip(scores.chunks(cells.count)).zip(steps.chunks_mut(cells.count))
        {
            match &columns[..] {
                [first, second] => solver.step([first, second], sums, unit, steps),
                _ => curve::step(&columns[0], sums, scores, penalty, steps),
            }
            if *direction != 0 {
                keep_monotonic(&columns[0], f32::from(*direction), scores, steps);
            }
        }
        let all = zip(scores, &*steps);
        vectorized!(|| for (score, &step) in all {
            *score += step;
        });
        slot.add(cells, steps);
    }

    /// Averages the folds, and returns the term less its mean, and that mean.
    ///
    /// `unit` is what a score of 1 stands for.
    pub fn finish(self, data: &Dataset, unit: f64) -> (Term, Vec<f64>) {
        let Self { columns, cells, scores, direction } = self;
        let (mut rows, mut weights, mut buffer) =
            (vec![0; cells.count], vec![0.0; cells.count], [0; BLOCK]);
        for block in blocks(data.n_rows()) {
            for (&cell, weight) in zip(cells.read(block.clone(), &mut buffer), &data.weights[block])
            {
                rows[usize::from(cell)] += 1;
                weights[usize::from(cell)] += weight;
            }
        }
        // The model has no cell for the levels that it does not keep.
        let steps_of = |cell: usize| {
            let n_last = columns[columns.len() - 1].n_cells();
            zip(columns.iter().rev(), [cell % n_last, cell / n_last])
        };
        let kept = Vec::from_iter(
            (0..cells.count)
                .filter(|&cell| steps_of(cell).all(|(own, step)| step + 1 < own.n_cells())),
        );
        // An ordered level that training never saw still lies between its neighbours.
        let is_known = |cell: usize| {
            let is_placed = |own: &Binned, step| {
                matches!(own.axis.bins, Bins::Levels(_)) && (1..=own.n_ordered).contains(&step)
            };
            steps_of(cell).all(|(own, step)| own.rows[step] > 0 || is_placed(own, step))
        };
        let total = kept.iter().map(|&cell| weights[cell]).sum::<f64>().max(f64::MIN_POSITIVE);
        let (n_scores, mut term_means) = (data.n_scores(), Vec::new());
        let [mut values, mut spread] = [(); 2].map(|()| vec![0.0; kept.len() * n_scores]);
        for (score, own) in scores.chunks(cells.count).enumerate() {
            let mean_of = |fold: usize| {
                kept.iter()
                    .map(|&cell| f64::from(own[cell].0[fold]) * (weights[cell] / total))
                    .sum()
            };
            let means: [f64; FOLDS] = std::array::from_fn(mean_of);
            term_means.push(unit * means.iter().sum::<f64>() / FOLDS as f64);
            for (place, &cell) in kept.iter().enumerate().filter(|(_, cell)| is_known(**cell)) {
                let centred =
                    || zip(own[cell].0, means).map(|(value, mean)| f64::from(value) - mean);
                let mean = centred().sum::<f64>() / FOLDS as f64;
                let variance = centred().map(|value| (value - mean) * (value - mean)).sum::<f64>()
                    / FOLDS as f64;
                (values[place * n_scores + score], spread[place * n_scores + score]) =
                    (unit * mean, unit * variance.sqrt());
            }
        }
        values.chunks_mut(n_scores).for_each(centre);
        // Rounding in single precision can leave a flat stretch just out of order.
        for step in (2..=columns[0].n_ordered).filter(|_| direction != 0) {
            if (values[step] - values[step - 1]) * f64::from(direction) < 0.0 {
                values[step] = values[step - 1];
            }
        }
        let term = Term {
            axes: columns.iter().map(|own| own.axis.clone()).collect(),
            scores: values,
            rows: kept.iter().map(|&cell| rows[cell]).collect(),
            spread: if columns.len() == 1 { spread } else { Vec::new() },
            event_rates: Vec::new(),
        };
        (term, term_means)
    }
}
