//! Boosts the curves, and then the pairs, until the held-out loss no longer falls.

use std::iter::zip;
use std::rc::Rc;

use super::bins::Binned;
use super::curve::{self, deviation, keep_monotonic};
use super::folds::{Cells, Folds};
use super::lanes::{FOLDS, Lanes};
use super::pair::PairSolver;
use super::scorecard::{Curve, distil};
use crate::data::{Dataset, Table};
use crate::model::{Bins, Ensemble, Term};
use crate::options::{Loss, Pairs};
use crate::util::{BLOCK, Result, blocks, check_memory, checkpoint, parallel, vectorized};

/// By then the penalty on a curve's jumps has all but vanished.
const MOST_ROUNDS: usize = 300;
const PATIENCE: usize = 12;
/// The curves go from coarse to fine.
const PENALTY_DECAY: f64 = 0.9;
const PAIRS_PER_FEATURE: usize = 5;
const MOST_AUTO_PAIRS: usize = 500;
/// Pairs are sought among at least so many of the strongest features.
const STRONG_FEATURES: usize = 32;

/// A term while it is fitted.
struct Learner {
    columns: Vec<Rc<Binned>>,
    cells: Cells,
    /// Each fold's scores, for each score's cells in turn.
    scores: Vec<Lanes>,
    direction: i8,
}

impl Learner {
    fn new(columns: Vec<Rc<Binned>>, n_scores: usize, direction: i8) -> Self {
        let second = columns.get(1).map(|own| (own.codes.clone(), own.n_cells() as u16));
        let count = columns.iter().map(|own| own.n_cells()).product();
        let cells = Cells { first: columns[0].codes.clone(), second, count };
        Self { columns, cells, scores: vec![Lanes::ZERO; count * n_scores], direction }
    }
}

struct Boosting<'a> {
    data: &'a Dataset,
    folds: Folds<'a>,
    /// A typical row's hessian at the start.
    unit: f32,
    first_penalty: f64,
    solver: PairSolver,
    n_rounds: usize,
    report: &'a mut dyn FnMut(usize, f64) -> Result<()>,
}

/// Gives `model`, which has its features and first scores, its terms. `table` is coded by those features.
///
/// `report` gets the number of rounds so far, and the held-out loss.
pub fn fit(
    model: &mut Ensemble,
    loss: Loss,
    (table, all): (&Table, &Dataset),
    report: &mut dyn FnMut(usize, f64) -> Result<()>,
) -> Result<()> {
    let present =
        Vec::from_iter((0..all.n_rows() as u32).filter(|&row| all.weights[row as usize] > 0.0));
    let selected = (present.len() < all.n_rows()).then(|| all.select(&present));
    let (data, table, n_scores) =
        (selected.as_ref().unwrap_or(all), table.by_columns(), all.n_scores());
    let columns = parallel::map(
        model.features.iter().enumerate(),
        20 * table.n_columns() * data.n_rows(),
        |(index, feature)| {
            let mut values = vec![0.0; all.n_rows()];
            table.read(index, 0, &mut values);
            let mut weights = all.weights.iter();
            values.retain(|_| weights.next() > Some(&0.0));
            Binned::new(index, feature, &values)
        },
    );
    check_room(columns.iter().map(Binned::n_cells).sum(), n_scores)?;
    let direction = |column: usize| model.options.monotonic_cst.get(column).copied().unwrap_or(0);
    let curve = |(index, column)| Learner::new(vec![Rc::new(column)], n_scores, direction(index));
    let mut curves = Vec::from_iter(columns.into_iter().enumerate().map(curve));

    let mut folds = Folds::new(data, loss, &model.intercept, model.options.seed);
    let hessian: f64 = folds.sum(&curves[0].cells).iter().map(|own| own.hessian.mean()).sum();
    let hessian = (hessian * FOLDS as f64 / (FOLDS - 1) as f64 / n_scores as f64).max(1e-6);
    let n_varying = curves.iter().filter(|curve| curve.columns[0].varies()).count();
    let mut boosting = Boosting {
        data,
        folds,
        unit: (hessian / data.n_rows() as f64) as f32,
        first_penalty: 0.1 * hessian * (n_varying as f64).sqrt(),
        solver: PairSolver::default(),
        n_rounds: 0,
        report,
    };
    boosting.run(&mut curves)?;
    if let Some(card) = model.options.method.card() {
        let smooth = Vec::from_iter(curves.iter().map(|own| Curve {
            column: &own.columns[0],
            scores: own.scores.iter().map(|score| score.mean()).collect(),
            direction: own.direction,
        }));
        (model.terms, model.attempts) =
            (distil(&card, data, &smooth, &mut model.intercept[0]), boosting.n_rounds);
        return Ok(());
    }
    let mut pairs = boosting.choose_pairs(&curves, &model.options.interactions)?;
    if !boosting.run(&mut pairs)? && model.options.interactions == Pairs::Auto {
        pairs.clear();
    }
    model.terms = curves
        .into_iter()
        .chain(pairs)
        .map(|learner| boosting.finish(learner, &mut model.intercept))
        .collect();
    model.attempts = boosting.n_rounds;
    Ok(())
}

/// Each cell has its folds' scores twice over, and then its place in the model.
fn check_room(n_cells: usize, n_scores: usize) -> Result<()> {
    check_memory(n_cells.saturating_mul(n_scores * (2 * size_of::<Lanes>() + 16) + 8))
}

impl Boosting<'_> {
    /// Cycles through the learners, and keeps the round of least held-out loss. Returns whether any helped.
    fn run(&mut self, learners: &mut [Learner]) -> Result<bool> {
        let Some(any) = learners.iter().map(|own| &own.cells).min_by_key(|own| own.count).cloned()
        else {
            return Ok(false);
        };
        let (mut least, mut best_round) = (self.folds.held_out_loss(&any), 0);
        let mut kept = (
            self.folds.states.clone(),
            Vec::from_iter(learners.iter().map(|own| own.scores.clone())),
        );
        let (mut penalty, mut steps) = (self.first_penalty, Vec::new());
        for round in 1..=MOST_ROUNDS {
            for learner in
                learners.iter_mut().filter(|own| own.columns.iter().all(|column| column.varies()))
            {
                self.step(learner, penalty as f32, &mut steps);
            }
            penalty *= PENALTY_DECAY;
            let loss = self.folds.held_out_loss(&any);
            (self.report)(self.n_rounds + round, loss)?;
            if loss < least * (1.0 - 1e-5) {
                (least, best_round) = (loss, round);
                kept.0.copy_from_slice(&self.folds.states);
                zip(&mut kept.1, &*learners)
                    .for_each(|(kept, own)| kept.copy_from_slice(&own.scores));
            } else if round > best_round + PATIENCE {
                break;
            }
        }
        (self.folds.states, self.n_rounds) = (kept.0, self.n_rounds + best_round);
        zip(learners, kept.1).for_each(|(own, kept)| own.scores = kept);
        Ok(best_round > 0)
    }

    fn step(
        &mut self,
        Learner { columns, cells, scores, direction }: &mut Learner,
        penalty: f32,
        steps: &mut Vec<Lanes>,
    ) {
        checkpoint();
        steps.resize(scores.len(), Lanes::ZERO);
        let sums = self.folds.sum(cells).chunks_mut(cells.count);
        for ((sums, scores), steps) in
            sums.zip(scores.chunks(cells.count)).zip(steps.chunks_mut(cells.count))
        {
            match &columns[..] {
                [first, second] => self.solver.step([first, second], sums, self.unit, steps),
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
        self.folds.add(cells, steps);
    }

    fn choose_pairs(&mut self, curves: &[Learner], wanted: &Pairs) -> Result<Vec<Learner>> {
        let n_scores = self.data.n_scores();
        let mut coarse = vec![None; curves.len()];
        let mut side = |feature: usize| {
            let Learner { columns, scores, .. } = &curves[feature];
            let make = || {
                Rc::new(columns[0].for_pairs(&Vec::from_iter(scores.iter().map(|own| own.mean()))))
            };
            Rc::clone(coarse[feature].get_or_insert_with(make))
        };
        let count = match *wanted {
            Pairs::Auto => (PAIRS_PER_FEATURE * curves.len()).min(MOST_AUTO_PAIRS),
            Pairs::Count(count) => count,
            Pairs::Listed(_) => 0,
        };
        // Features without a curve can still interact. So many take about ten rounds' work to rank.
        let n_strong =
            if count == 0 { 0 } else { STRONG_FEATURES.max(count.saturating_mul(20).isqrt()) };
        let strength = |curve: &Learner| {
            let by_score = curve.scores.chunks(curve.cells.count);
            by_score.map(|scores| deviation(scores, &curve.columns[0].rows).mean()).sum::<f64>()
        };
        // A pair could undo a monotonic constraint.
        let free = curves
            .iter()
            .enumerate()
            .filter(|(_, own)| own.direction == 0 && own.columns[0].varies());
        let mut strong = Vec::from_iter(free.map(|(feature, curve)| (strength(curve), feature)));
        strong.sort_by(|a, b| b.0.total_cmp(&a.0));
        strong.truncate(n_strong);
        let mut ranked = Vec::new();
        for (index, &(_, a)) in strong.iter().enumerate() {
            for &(_, b) in &strong[..index] {
                checkpoint();
                let features = [a.min(b), a.max(b)];
                let Learner { columns, cells, .. } =
                    Learner::new(features.map(&mut side).into(), 0, 0);
                let by_score = self.folds.sum(&cells).chunks(cells.count);
                let gain: f64 = by_score
                    .map(|sums| self.solver.gain([&columns[0], &columns[1]], sums, self.unit))
                    .sum();
                ranked.push((gain, features));
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let best = Vec::from_iter(ranked.into_iter().take(count).map(|own| own.1));
        let chosen = if let Pairs::Listed(listed) = wanted { listed } else { &best };
        let columns = Vec::from_iter(chosen.iter().map(|pair| pair.map(&mut side)));
        check_room(columns.iter().map(|[a, b]| a.n_cells() * b.n_cells()).sum(), n_scores)?;
        Ok(columns.into_iter().map(|pair| Learner::new(pair.into(), n_scores, 0)).collect())
    }

    /// Averages the folds, and moves the term's mean into the `intercept`.
    fn finish(
        &self,
        Learner { columns, cells, scores, direction }: Learner,
        intercept: &mut [f64],
    ) -> Term {
        let (mut rows, mut weights, mut buffer) =
            (vec![0; cells.count], vec![0.0; cells.count], [0; BLOCK]);
        for block in blocks(self.data.n_rows()) {
            for (&cell, weight) in
                zip(cells.read(block.clone(), &mut buffer), &self.data.weights[block])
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
        let (n_scores, unit) = (intercept.len(), self.folds.unit);
        let [mut values, mut spread] = [(); 2].map(|()| vec![0.0; kept.len() * n_scores]);
        for (score, own) in scores.chunks(cells.count).enumerate() {
            let mean_of = |fold: usize| {
                kept.iter()
                    .map(|&cell| f64::from(own[cell].0[fold]) * (weights[cell] / total))
                    .sum()
            };
            let means: [f64; FOLDS] = std::array::from_fn(mean_of);
            intercept[score] += unit * means.iter().sum::<f64>() / FOLDS as f64;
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
        if n_scores > 1 {
            values.chunks_mut(n_scores).for_each(crate::util::centre);
        }
        // Rounding in single precision can leave a flat stretch just out of order.
        for step in (2..=columns[0].n_ordered).filter(|_| direction != 0) {
            if (values[step] - values[step - 1]) * f64::from(direction) < 0.0 {
                values[step] = values[step - 1];
            }
        }
        Term {
            axes: columns.iter().map(|own| own.axis.clone()).collect(),
            scores: values,
            rows: kept.iter().map(|&cell| rows[cell]).collect(),
            spread: if columns.len() == 1 { spread } else { Vec::new() },
            event_rates: Vec::new(),
        }
    }
}
