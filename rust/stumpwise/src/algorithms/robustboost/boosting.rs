//! A clock runs from 0 to 1. Each round takes the step that moves it furthest while the rows' mean
//! potential stays at the error goal.

use std::f64::consts::{E, FRAC_2_SQRT_PI};
use std::iter::zip;
use std::sync::Arc;

use super::goal_search::largest_goal;
use super::potential::{weight_and_potential, width};
use crate::algorithms::algorithm::{Algorithm, Outcome, majority_leaf, wrong_and_right};
use crate::algorithms::spec::{Setting, Setup, Spec};
use crate::data::{Dataset, Task};
use crate::model::{Leaf, Round, StopReason};
use crate::options::{Options, check_fraction};
use crate::split::{ClassWeights, TreeTarget};
use crate::tree::{Fit, LeafRows};
use crate::util::{BLOCK, Result, TIE, blocks, exp, ln, parallel, sum, vectorized};

/// Without a goal it takes the largest worth trying.
pub fn spec(goal: Option<f64>) -> Spec {
    Spec {
        tasks: &[Task::Binary],
        defaults: Options { n_estimators: 500, ..Options::default() },
        settings: &[Setting::Criterion],
        validity: goal.map_or(Ok(()), |goal| check_fraction("error_goal", goal)),
        has_alpha: true,
        ..Spec::new("RobustBoost", move |setup| RobustBoost::new(setup, goal))
    }
}

/// The rows' totals after a trial step.
#[derive(Clone, Copy)]
struct Totals {
    potential: f64,
    /// Σ y·h·w, which is zero at the best step, and its rate of fall as the step grows.
    edge: f64,
    edge_fall: f64,
    /// The rise in potential as more time passes.
    potential_rise: f64,
}

struct RobustBoost {
    data: Arc<Dataset>,
    weights: ClassWeights,
    margins: Vec<f64>,
    /// y·h of the latest learner.
    agreements: Vec<f64>,
    time: f64,
    goal: f64,
    /// Twice the paper's ρ.
    drift: f64,
    /// The last round's step and time, from which the next one's search starts.
    last_step: [f64; 2],
    may_flip: bool,
}

impl RobustBoost {
    fn new(&Setup { options, data, .. }: &Setup, goal: Option<f64>) -> Self {
        let goal = goal.unwrap_or_else(|| largest_goal(data));
        // Every row starts at the z whose potential is the goal.
        let halve = |[low, high]: [f64; 2], _| {
            let middle = low.midpoint(high);
            if weight_and_potential(middle)[1] > goal { [middle, high] } else { [low, middle] }
        };
        let start = (0..64).fold([0.0, 7.0], halve)[1];
        Self {
            data: data.clone(),
            weights: ClassWeights::of(data),
            margins: vec![0.0; data.n_rows()],
            agreements: vec![0.0; data.n_rows()],
            time: 0.0,
            goal,
            drift: width(0.0) * start / (E - 1.0),
            last_step: [0.0; 2],
            may_flip: !options.is_monotonic(),
        }
    }

    fn centre(&self, time: f64) -> f64 {
        self.drift * (1.0 - exp(1.0 - time))
    }

    fn record_agreements(&mut self, fit: &Fit) {
        let n_rows = self.agreements.len();
        let blocks = blocks(n_rows).zip(self.agreements.chunks_mut(BLOCK));
        parallel::map(blocks, n_rows, |(rows, agreements)| {
            vectorized!(|| {
                agreements.fill(0.0);
                fit.add_values(1.0, agreements, rows.start);
                for (agreement, &class) in agreements.iter_mut().zip(&self.data.classes[rows]) {
                    *agreement *= 2.0 * f64::from(class) - 1.0;
                }
            });
        });
    }

    fn totals(&self, step: f64, elapsed: f64) -> Totals {
        let (time, decay) = (self.time + elapsed, exp(-elapsed));
        let (centre, width, starts) = (self.centre(time), width(time), &*self.data.weights);
        let parts = parallel::map(blocks(self.margins.len()), 2 * self.margins.len(), |block| {
            const TILE: usize = 256;
            let (mut sums, mut terms, sharpness) = ([0.0; 5], [[0.0; TILE]; 5], 1.0 / width);
            vectorized!(|| {
                for first in block.clone().step_by(TILE) {
                    let margins = &self.margins[first..block.end.min(first + TILE)];
                    let rows = zip(margins, &self.agreements[first..]).zip(&starts[first..]);
                    for (row, ((margin, agreement), start)) in zip(0..TILE, rows) {
                        let z = (margin * decay + agreement * step - centre) * sharpness;
                        let [weight, potential] = weight_and_potential(z);
                        let weight = start * weight;
                        (terms[0][row], terms[1][row]) = (start * potential, weight);
                        (terms[2][row], terms[3][row]) = (weight * agreement, weight * margin);
                        terms[4][row] = weight * z;
                    }
                    for (total, terms) in zip(&mut sums, &terms) {
                        *total += sum(&terms[..margins.len()]);
                    }
                }
            });
            sums
        });
        let [potential, weight, edge, margin, z] = [0, 1, 2, 3, 4]
            .map(|at| parts.iter().map(|part| part[at]).sum::<f64>() / self.data.total());
        // dz/dt = (−m·decay − centre′ − z·width′) / width, with centre′ = drift − centre.
        let rise =
            margin * decay + weight * (self.drift - centre) - z * (width * width + 1.0) / width;
        let (edge_fall, potential_rise) = (2.0 * z / width, FRAC_2_SQRT_PI * rise / width);
        Totals { potential, edge, edge_fall, potential_rise }
    }

    /// The step, from about `step` and of the same `sign`, with the least potential after `elapsed`.
    fn best_step(&self, mut step: f64, elapsed: f64, sign: f64) -> (f64, Totals) {
        let reach = width(self.time + elapsed);
        let ([mut low, mut high], mut previous) = ([0.0, 4.0 * reach], None::<[f64; 2]>);
        let mut lowest = f64::INFINITY;
        step = step.clamp(low, high);
        for tries in 0.. {
            let totals = self.totals(sign * step, elapsed);
            let edge = sign * totals.edge;
            // The potential is not convex. A step that has raised it is past the nearest minimum.
            let is_downhill = edge > 0.0 && totals.potential <= lowest;
            *(if is_downhill { &mut low } else { &mut high }) = step;
            lowest = if is_downhill { totals.potential } else { lowest };
            // Rows crossing z = 0 make the edge jump, which only the secant sees.
            let secant = previous.map(|[last, last_edge]| (last_edge - edge) / (step - last));
            let fall = secant.filter(|&fall| fall > 0.0).unwrap_or(totals.edge_fall);
            let fall = fall.max(totals.edge_fall / 8.0).max(f64::MIN_POSITIVE);
            let longest = step.max(0.02 * reach);
            let change = (edge / fall).clamp(-longest, longest);
            // Where the wrong rows have all been given up, the edge is nearly zero too.
            let is_minimum = change.abs() <= 1e-3 * step && totals.potential <= lowest * 1.001;
            if is_minimum || high - low <= 1e-3 * step || tries == 40 {
                return (step, totals);
            }
            previous = Some([step, edge]);
            let is_inside = low < step + change && step + change < high;
            let takes_newton = is_inside && totals.potential <= lowest * 1.001 && tries % 8 != 7;
            step = if takes_newton { step + change } else { low.midpoint(high) };
        }
        unreachable!("the tries are counted")
    }

    /// The step and the time that passes, which is the most that keeps the potential at the goal.
    fn solve(&self, sign: f64) -> [f64; 2] {
        let remaining = 1.0 - self.time;
        let ([mut low, mut high], [mut step, mut elapsed]) = ([0.0, f64::INFINITY], self.last_step);
        let mut best = None;
        elapsed = elapsed.min(remaining);
        for _ in 0..40 {
            let totals;
            (step, totals) = self.best_step(step, elapsed, sign);
            let slack = self.goal - totals.potential;
            best = if slack >= 0.0 { Some([step, elapsed]) } else { best };
            *(if slack >= 0.0 { &mut low } else { &mut high }) = elapsed;
            let newton =
                (elapsed + slack / totals.potential_rise.max(f64::MIN_POSITIVE)).min(remaining);
            if (newton - elapsed).abs() <= 1e-2 * elapsed
                && (newton < remaining || elapsed == remaining)
            {
                return [step, newton];
            } else if high - low <= 1e-4 * low || high < 1e-12 {
                break;
            }
            // A step that went too far may have passed the nearest minimum, so go back to the last good one.
            step = best.map_or(step, |[feasible, _]| step.min(feasible));
            let is_inside = low < newton && newton < high;
            elapsed = if is_inside { newton } else { low.midpoint(high.min(remaining)) };
        }
        best.unwrap_or_else(|| [self.best_step(0.0, 0.0, sign).0, 0.0])
    }
}

impl Algorithm for RobustBoost {
    fn target(&mut self, _: usize) -> TreeTarget<'_> {
        TreeTarget::Classes(&mut self.weights)
    }

    fn leaf(&self, part: &LeafRows, _: &Fit) -> Leaf {
        majority_leaf(part)
    }

    fn estimator_weight(&mut self, fits: &[Fit]) -> Outcome {
        let [error, right] = wrong_and_right(&fits[0]);
        if (right - error).abs() <= 2.0 * TIE || (right < error && !self.may_flip) {
            return Outcome::AtChance;
        }
        self.record_agreements(&fits[0]);
        let sign = (right - error).signum();
        let [step, elapsed] = self.solve(sign);
        let round = Round { decay: exp(-elapsed), ..Round::new(2.0 * sign * step, error) };
        match () {
            () if elapsed >= 1.0 - self.time => Outcome::Last(round, StopReason::GoalMet),
            () if step <= TIE && elapsed <= TIE => Outcome::AtChance,
            () => Outcome::Keep(round),
        }
    }

    fn reweight(&mut self, round: &mut Round, fits: &[Fit]) -> Result<()> {
        if fits[0].leaves[0].stats.class_weights().is_empty() {
            // A replayed round has not been through `estimator_weight`.
            self.record_agreements(&fits[0]);
        }
        let (step, decay) = (round.weight / 2.0, round.decay);
        self.last_step = [step.abs(), -ln(decay)];
        self.time = (self.time - ln(decay)).min(1.0);
        let (centre, width) = (self.centre(self.time), width(self.time));
        let mut weights = self.data.weights.to_vec();
        let (n_rows, agreements) = (weights.len(), self.agreements.chunks(BLOCK));
        let blocks = zip(self.margins.chunks_mut(BLOCK), agreements).zip(weights.chunks_mut(BLOCK));
        let potentials = parallel::map(blocks, 2 * n_rows, |((margins, agreements), weights)| {
            vectorized!(|| {
                let potentials = &mut [0.0; BLOCK][..margins.len()];
                let rows = zip(margins, agreements).zip(weights).zip(&mut *potentials);
                for (((margin, agreement), weight), potential) in rows {
                    *margin = *margin * decay + agreement * step;
                    let terms = weight_and_potential((*margin - centre) / width);
                    (*potential, *weight) = (*weight * terms[1], *weight * terms[0]);
                }
                sum(potentials)
            })
        });
        round.loss = potentials.iter().sum::<f64>() / self.data.total();
        self.weights = self.weights.with_weights(weights);
        Ok(())
    }

    fn class_weights(&self, _: usize) -> Option<&ClassWeights> {
        Some(&self.weights)
    }

    fn row_weights(&self) -> Vec<f64> {
        self.weights.to_vec()
    }
}
