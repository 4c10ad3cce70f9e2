//! What the AdaBoosts with real-valued leaves share. Each supplies its weights and its leaf's vote.
//!
//! A leaf sums its weights by *slot*: a class, or one side of a class against the rest. Each such
//! two-sided problem has its own *plane* of row weights.

use std::iter::zip;

use super::algorithm::{Algorithm, Outcome, leaf_with_shares};
use super::spec::{Importance, Setting, Setup, Spec};
use crate::data::Dataset;
use crate::model::{Leaf, Round, StopReason, Vote};
use crate::split::{ClassWeights, Factors, TreeTarget};
use crate::tree::{Fit, LeafRows};
use crate::util::{Result, TIE, exp, heaviest};

/// A leaf's vote from its weight in each slot. The second argument is what to smooth each by.
pub type LeafVote = fn(&[f64], f64) -> Vote;

/// `weights` gives the starting weights of each tree of a round.
pub fn spec(
    name: &'static str,
    n_classes: usize,
    weights: fn(&Dataset) -> Vec<ClassWeights>,
    vote: LeafVote,
) -> Spec {
    Spec {
        settings: &[Setting::LearningRate, Setting::Criterion, Setting::Sampling],
        importance: Importance::FallInLoss { per_gain: 2.0 },
        loss_bounds_error: n_classes <= 2,
        ..Spec::new(name, move |setup| RealVotes::new(setup, weights(setup.data), vote))
    }
}

struct RealVotes {
    /// One for each tree of a round.
    weights: Vec<ClassWeights>,
    log_bounds: Vec<f64>,
    vote: LeafVote,
    /// Half of one row's share of the starting weight.
    smoothing: f64,
    learning_rate: f64,
    n_rows: usize,
    /// Whether a leaf's slots are the classes, and not pairs of one class and the rest.
    are_classes: bool,
    /// Whether each class has weight.
    is_present: Vec<bool>,
}

impl RealVotes {
    fn new(setup: &Setup, weights: Vec<ClassWeights>, vote: LeafVote) -> Self {
        let data = setup.data;
        Self {
            log_bounds: vec![0.0; weights.len()],
            smoothing: 0.5 / data.size() / weights[0].stats(&[]).n_planes() as f64,
            learning_rate: setup.options.learning_rate,
            n_rows: data.n_rows(),
            are_classes: weights.len() == 1 && weights[0].stats(&[]).n_planes() == 1,
            is_present: data.groups.iter().map(|class| class.1 > 0).collect(),
            weights,
            vote,
        }
    }
}

/// Weights for telling each of `classes` from the rest: a plane of two slots for each.
pub fn against_the_rest(data: &Dataset, classes: std::ops::Range<usize>) -> ClassWeights {
    let plane = |(plane, class): (usize, usize)| {
        data.classes.iter().map(move |&own| 2 * plane as u16 + u16::from(usize::from(own) == class))
    };
    let slots = classes.clone().enumerate().flat_map(plane).collect();
    ClassWeights::new(data.n_rows(), 2 * classes.len(), slots, data.weights.repeat(classes.len()))
}

/// How much a vote favours the rows of each slot: their weights are multiplied by e to minus that.
fn margins(vote: &Vote, n_slots: usize) -> Vec<f64> {
    let both_sides = |score: &f64| [-score / 2.0, score / 2.0];
    match vote {
        Vote::Scores(scores) if scores.len() == n_slots => {
            scores.iter().map(|score| score / (n_slots - 1) as f64).collect()
        }
        Vote::Scores(scores) => scores.iter().flat_map(both_sides).collect(),
        _ => both_sides(&vote.value()).into_iter().cycle().take(n_slots).collect(),
    }
}

impl Algorithm for RealVotes {
    fn target(&mut self, output: usize) -> TreeTarget<'_> {
        TreeTarget::Classes(&mut self.weights[output])
    }

    fn leaf(&self, part: &LeafRows, _: &Fit) -> Leaf {
        let weights = part.stats.class_weights();
        let vote = (self.vote)(weights, self.smoothing);
        if self.are_classes { leaf_with_shares(vote, weights) } else { vote.into() }
    }

    fn estimator_weight(&mut self, fits: &[Fit]) -> Outcome {
        let (mut wrong, mut total, mut largest) = (0.0, 0.0, 0.0f64);
        let width = fits[0].leaves[0].sums().len() / self.weights[0].stats(&[]).n_planes();
        for (tree, fit) in fits.iter().enumerate() {
            for part in &fit.leaves {
                part.leaf.vote.for_each(0, 1, |_, value| largest = largest.max(value.abs()));
                let planes =
                    zip(part.stats.class_weights().chunks(width), part.sums().chunks(width));
                for (class, (seen, sums)) in zip(tree.., planes) {
                    // A class without rows is trivially right, and would flatter the error.
                    if self.are_classes || self.is_present[class] {
                        let (before, after) = sums.split_at(heaviest(seen));
                        wrong += before.iter().chain(&after[1..]).sum::<f64>();
                        total += sums.iter().sum::<f64>();
                    }
                }
            }
        }
        let mut round = Round::new(self.learning_rate, wrong / total);
        let n_present = self.is_present.iter().filter(|&&is_present| is_present).count();
        if self.are_classes && n_present < self.is_present.len() {
            round.edge = Some(1.0 - 1.0 / n_present as f64 - round.error);
        }
        if largest <= TIE {
            Outcome::AtChance
        } else if wrong == 0.0 && self.log_bounds.iter().all(|&bound| bound == 0.0) {
            // A first round without a mistake would only be repeated.
            Outcome::Last(round, StopReason::PerfectFit)
        } else {
            Outcome::Keep(round)
        }
    }

    fn reweight(&mut self, round: &mut Round, fits: &[Fit]) -> Result<()> {
        for ((weights, log_bound), fit) in zip(&mut self.weights, &mut self.log_bounds).zip(fits) {
            let leaves = fit.leaves.iter().map(|part| {
                let margins = margins(&part.leaf.vote, part.sums().len());
                let logs = margins.iter().map(|margin| -round.weight * margin).collect();
                Factors { rows: &part.rows, sums: part.sums(), logs }
            });
            *log_bound += weights.reweight(&leaves.collect::<Vec<_>>());
        }
        round.loss = self.log_bounds.iter().map(|&bound| exp(bound) / fits.len() as f64).sum();
        Ok(())
    }

    fn class_weights(&self, output: usize) -> Option<&ClassWeights> {
        self.weights.get(output)
    }

    fn row_weights(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.n_rows];
        for (at, weight) in self.weights.iter().flat_map(ClassWeights::to_vec).enumerate() {
            totals[at % self.n_rows] += weight;
        }
        totals
    }
}
