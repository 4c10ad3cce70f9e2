//! Checks an ensemble from outside, so that no later use of it can panic, hang or give NaN.

use std::collections::BTreeSet;

use crate::algorithms::Spec;
use crate::data::{Label, Task, n_scores};
use crate::model::{Axis, Bins, Combine, Ensemble, Leaf, Role, Round, Term, Tree, Vote};
use crate::predict::Model;
use crate::util::{Error, MAX_CLASSES, MAX_COLUMNS, MAX_LEVELS, MAX_ROWS, Result};

type Check = Result<(), String>;

fn need(holds: bool, fault: &str) -> Check {
    if holds { Ok(()) } else { Err(fault.into()) }
}

/// The limit is far beyond any fitted score, and far enough below overflow for what is done with one.
fn is_size(value: f64) -> bool {
    (0.0..=1e250).contains(&value)
}

fn is_score(value: f64) -> bool {
    is_size(value.abs())
}

impl Model {
    /// Checks an ensemble that was built or changed by hand. Tallies that no longer suit its features are dropped.
    pub fn new(mut ensemble: Ensemble) -> Result<Self> {
        ensemble.tallies.retain(|tally| tally.suits(&ensemble.features));
        check_model(&ensemble).map_err(Error::Format)?;
        Ok(Self::trusted(ensemble))
    }
}

fn check_model(model: &Ensemble) -> Check {
    model.options.check().map_err(|cause| format!("its option {cause}"))?;
    let (n_features, n_classes) = (model.features.len(), model.classes.len());
    let spec = crate::algorithms::spec(model.options.method, n_classes);
    let needs_features = model.is_native() && !model.rounds.is_empty();
    let allowed = usize::from(needs_features)..=MAX_COLUMNS;
    need(allowed.contains(&n_features), "it has no features, or too many")?;
    for (index, feature) in model.features.iter().enumerate() {
        let is_plain = feature.levels.is_empty() && !feature.ordered;
        let are_valid = feature.levels.len() <= MAX_LEVELS && Label::are_distinct(&feature.levels);
        if !(is_plain || (feature.is_category() && are_valid)) {
            let column = feature.title(index);
            return Err(format!("{column} has repeated levels, or more than its kind allows"));
        }
    }
    let n_directions = model.options.monotonic_cst.len();
    need([0, n_features].contains(&n_directions), "monotonic_cst lacks an entry for each feature")?;
    let sources = &model.source_columns;
    let are_valid = [0, n_features].contains(&sources.len()) && sources.is_sorted_by(|a, b| a < b);
    need(
        are_valid && sources.iter().all(|&column| column < MAX_COLUMNS),
        "its source columns do not suit its features",
    )?;
    let are_valid = n_classes <= MAX_CLASSES && Label::are_distinct(&model.classes);
    need(are_valid, "its classes are repeated or too many")?;
    need(spec.tasks.contains(&Task::of(n_classes)), "its classes do not suit the method")?;
    need(model.combine == spec.combine, "its way to combine rounds does not suit the method")?;
    need(model.n_scores() == n_scores(n_classes), "its intercept does not suit its classes")?;
    need(model.intercept.iter().all(|&score| is_score(score)), "its intercept is out of range")?;
    let scale = model.probability_scale;
    need((1e-20..=1e20).contains(&scale), "its probability scale is out of range")?;
    let is_fraction = |goal: f64| goal > 0.0 && goal < 1.0;
    need(model.error_goal.is_none_or(is_fraction), "its error goal is out of range")?;
    let has_other_parts = if model.options.method.is_additive() {
        !model.rounds.is_empty()
    } else {
        !model.terms.is_empty()
    };
    need(!has_other_parts, "its rounds or terms do not suit the method")?;
    for (index, term) in model.terms.iter().enumerate() {
        check_term(model, term).map_err(|fault| format!("term {index} {fault}"))?;
    }
    let mut next_attempt = 0;
    for (index, round) in model.rounds.iter().enumerate() {
        let is_in_order = (next_attempt..model.attempts).contains(&round.attempt);
        need(is_in_order, "has its attempt number out of order")
            .and_then(|()| check_round(model, &spec, round))
            .map_err(|fault| format!("round {index} {fault}"))?;
        next_attempt = round.attempt + 1;
    }
    let decay: f64 = model.rounds.iter().map(|round| round.decay).product();
    need(decay >= 1e-20, "its decays leave nothing of its first rounds")?;
    need(is_size(model.largest_score()), "its leaf values are so large that a score would overflow")
}

fn check_term(model: &Ensemble, term: &Term) -> Check {
    let suits = |axis: &Axis| match (model.features.get(axis.feature), &axis.bins) {
        (Some(feature), Bins::Levels(steps)) => {
            let is_step = |&step: &u16| (1..=steps.len()).contains(&step.into());
            feature.is_category()
                && steps.len() == feature.levels.len() + usize::from(axis.has_others)
                && steps.iter().all(is_step)
        }
        (Some(feature), Bins::Intervals { thresholds, range }) => {
            let are_finite = thresholds.iter().chain(range).all(|value| value.is_finite());
            !(feature.is_category() || axis.has_others)
                && are_finite
                && thresholds.len() < MAX_LEVELS
                && thresholds.is_sorted_by(|a, b| a < b)
                && range.is_sorted()
        }
        (None, _) => false,
    };
    need(
        matches!(term.axes.len(), 1 | 2) && term.axes.iter().all(suits),
        "has steps that do not suit its features",
    )?;
    let n_cells: usize = term.axes.iter().map(Axis::n_steps).product();
    let is_whole = term.rows.len() == n_cells
        && term.scores.len() == n_cells * model.n_scores()
        && [0, term.scores.len()].contains(&term.spread.len())
        && [0, n_cells].contains(&term.event_rates.len());
    need(is_whole, "lacks a value for each of its steps")?;
    need(term.rows.iter().all(|&rows| rows <= MAX_ROWS), "has too many rows")?;
    let is_grouped = |axis: &Axis| match &axis.bins {
        Bins::Levels(steps) => BTreeSet::from_iter(steps).len() + 1 == n_cells,
        Bins::Intervals { .. } => true,
    };
    let suits_card =
        matches!(&term.axes[..], [axis] if is_grouped(axis)) && !term.event_rates.is_empty();
    need(
        if model.options.method.card().is_some() {
            suits_card
        } else {
            term.event_rates.is_empty()
        },
        "does not suit the method: a scorecard's, and no other, is a curve with an event rate and a member in each bin",
    )?;
    let mut sizes = term.scores.iter().map(|score| score.abs()).chain(term.spread.iter().copied());
    let are_rates = term.event_rates.iter().all(|rate| (0.0..=1.0).contains(rate));
    need(are_rates && sizes.all(is_size), "has a number that is out of range")
}

fn check_round(model: &Ensemble, spec: &Spec, round: &Round) -> Check {
    let figures = [round.weight, round.error, round.loss].into_iter();
    let mut figures = figures.chain(round.validation_loss).chain(round.edge);
    need(figures.all(f64::is_finite), "has a figure that is not finite")?;
    let suits_median = round.weight > 0.0 && round.decay == 1.0;
    need(model.combine == Combine::Sum || suits_median, "has a weight that a median cannot use")?;
    need(round.decay > 0.0 && round.decay <= 1.0, "has a decay outside (0, 1]")?;
    let n_trees = if model.rounds[0].trees.is_empty() { 0 } else { spec.n_trees(model.n_scores()) };
    need(round.trees.len() == n_trees, "has a number of trees that does not suit the method")?;
    for (output, tree) in round.trees.iter().enumerate() {
        need(tree.output == output, "has a tree for the wrong score")?;
        check_tree(model, tree)?;
    }
    Ok(())
}

fn check_tree(model: &Ensemble, tree: &Tree) -> Check {
    let mut has_parent = vec![false; tree.nodes.len()];
    need(!tree.nodes.is_empty(), "has a tree without nodes")?;
    for (index, node) in tree.nodes.iter().enumerate() {
        need(has_parent[index] || index == 0, "has a node that no split leads to")?;
        let are_sizes = is_size(node.cover) && is_size(node.weight);
        need(are_sizes, "has a negative or huge cover or weight")?;
        match &node.role {
            Role::Leaf(leaf) => check_leaf(model, leaf)?,
            Role::Split(split) => {
                for child in split.children {
                    need(child > index, "has a cycle: a child does not come after its parent")?;
                    need(child < has_parent.len(), "has a child that does not exist")?;
                    need(!has_parent[child], "has a node with two parents")?;
                    has_parent[child] = true;
                }
                need(split.gain.is_finite() && split.gain >= 0.0, "has a negative gain")?;
                need(split.digits.is_none_or(|digits| digits <= 17), "has too many digits")?;
                split.question.check(&model.features)?;
            }
        }
    }
    Ok(())
}

fn check_leaf(model: &Ensemble, leaf: &Leaf) -> Check {
    let is_class = |class: u32| (class as usize) < model.classes.len();
    let suits = match &leaf.vote {
        Vote::Class(class) => is_class(*class),
        Vote::Score(value) => is_score(*value),
        Vote::Scores(values) => {
            values.len() == model.n_scores() && values.iter().copied().all(is_score)
        }
    };
    need(suits, "has a vote for a class or score that does not exist, or one out of range")?;
    let are_proportions =
        leaf.shares.iter().all(|&(class, share)| is_class(class) && is_size(share));
    need(are_proportions, "has a leaf with impossible class proportions")?;
    need(leaf.variance.is_none_or(is_size), "has a leaf with an impossible variance")
}
