//! A smaller model with the same predictions.

use std::collections::HashMap;
use std::iter::zip;

use crate::data::{Question, Test};
use crate::model::{Combine, Leaf, Node, Role, Round, Tree, Vote};
use crate::options::{Calibration, Interactions};
use crate::predict::Model;
use crate::util::{Result, ensure};

impl Model {
    /// A model that takes only the [`used_features`](crate::Ensemble::used_features), in that order.
    /// In a sum of stumps, those that share a split become one.
    ///
    /// Its predictions are the same, to rounding. It cannot be fitted further.
    ///
    /// ```
    /// # use stumpwise::{Options, Table, Target};
    /// let table = Table::from_rows(&[7.0, 1.0, 7.0, 2.0, 7.0, 3.0, 7.0, 4.0, 7.0, 5.0], 2)?;
    /// let model = stumpwise::fit(&Options::default(), &table, Target::Classes(&[0, 1, 1, 0, 1]))?;
    /// let small = model.compact()?;
    /// assert!(small.rounds.len() < 10 && small.source_columns == [1]);
    /// let column = Table::from_rows(&[1.0, 2.0, 3.0, 4.0, 5.0], 1)?;
    /// assert_eq!(small.predict_proba(&column)?, model.predict_proba(&table)?);
    /// # Ok::<(), stumpwise::Error>(())
    /// ```
    pub fn compact(&self) -> Result<Self> {
        self.check_input(self.features.len())?;
        ensure!(
            !self.options.method.is_additive(),
            Unsupported,
            "an additive model has no stumps to merge; use drop_terms"
        );
        self.check_room_to_copy()?;
        let mut rounds = self.rounds.clone();
        // Merging loses what importances are made from, so each gain becomes the split's importance.
        for (round, worth) in zip(&mut rounds, self.worth_of_gains()) {
            round.trees.iter_mut().flat_map(Tree::splits_mut).for_each(|split| split.gain *= worth);
        }
        let are_stumps = rounds.iter().flat_map(|round| &round.trees).all(|tree| !tree.is_deep());
        if are_stumps && self.combine == Combine::Sum {
            rounds = self.merged(rounds);
        }
        // A table needs a column, even if the model reads none.
        let used = Some(self.used_features()).filter(|used| !used.is_empty()).unwrap_or(vec![0]);
        let place = |column: &usize| used.binary_search(column).ok();
        for split in rounds.iter_mut().flat_map(|round| &mut round.trees).flat_map(Tree::splits_mut)
        {
            split.question.feature = place(&split.question.feature).unwrap_or(0);
        }
        let mut small = self.with_rounds(rounds);
        small.features = used.iter().map(|&column| self.features[column].clone()).collect();
        small.tallies.retain_mut(|own| place(&own.feature).map(|at| own.feature = at).is_some());
        small.source_columns =
            used.iter().map(|&at| *self.source_columns.get(at).unwrap_or(&at)).collect();
        let directions = &self.options.monotonic_cst;
        small.options.monotonic_cst =
            used.iter().filter_map(|&at| directions.get(at).copied()).collect();
        if let Some(Interactions::Groups(groups)) = &mut small.options.interaction_cst {
            groups.iter_mut().for_each(|group| *group = group.iter().filter_map(place).collect());
        }
        Self::new(small)
    }

    /// Rounds whose leaves hold their final values. Each keeps the figures of the round that began it.
    fn merged(&self, rounds: Vec<Round>) -> Vec<Round> {
        let n_trees = rounds.first().map_or(0, |round| round.trees.len());
        let (mut merged, mut sizes) = (Vec::<Round>::new(), Vec::new());
        let mut places = vec![HashMap::new(); n_trees];
        for (index, mut round) in rounds.into_iter().enumerate() {
            for (tree, places) in zip(std::mem::take(&mut round.trees), &mut places) {
                let (tree, next) = (self.with_final_values(tree, index, n_trees), places.len());
                let rule = tree.nodes[0].split().map(|split| key(&split.question));
                let (place, output) = (*places.entry(rule).or_insert(next), tree.output);
                if place == merged.len() {
                    let trees = (0..n_trees).map(adding_nothing).collect();
                    merged.push(Round { weight: 1.0, decay: 1.0, trees, ..round.clone() });
                    sizes.push(0.0);
                }
                sizes[place] += round.weight.abs();
                let own = &mut merged[place].trees[output];
                if place == next { *own = tree } else { add(own, &tree) }
            }
        }
        if self.options.calibration == Calibration::Sklearn {
            // Those scores are divided by the sum of the weights.
            for (round, size) in zip(&mut merged, sizes).filter(|(_, size)| *size > 0.0) {
                round.weight = size;
                round.trees.iter_mut().flat_map(values).for_each(|value| *value /= size);
            }
        }
        merged
    }

    fn with_final_values(&self, mut tree: Tree, round: usize, n_trees: usize) -> Tree {
        // Each of several trees has one score of its own.
        let width = self.n_scores() / n_trees;
        for node in &mut tree.nodes {
            let Role::Leaf(leaf) = &mut node.role else { continue };
            let mut values = vec![0.0; width];
            leaf.vote
                .for_each(0, width, |score, value| values[score] = self.final_value(round, value));
            *leaf = if width == 1 { Vote::Score(values[0]) } else { Vote::Scores(values) }.into();
        }
        tree
    }
}

/// Equal for split rules that send every value the same way.
fn key(question: &Question) -> (usize, bool, Option<u64>, Vec<u32>) {
    let levels = if let Test::In(levels) = &question.test { levels.clone() } else { Vec::new() };
    (question.feature, question.missing_left, question.test.threshold().map(f64::to_bits), levels)
}

/// Fills the place of a score that has fewer distinct stumps than another.
fn adding_nothing(output: usize) -> Tree {
    let role = Role::Leaf(Vote::Score(0.0).into());
    Tree { output, nodes: vec![Node { cover: 1.0, weight: 0.0, rows: 0, role }] }
}

/// The leaf values of a tree that has its final ones, from the left.
fn values(tree: &mut Tree) -> impl Iterator<Item = &mut f64> {
    let is_reversed = tree.nodes[0].split().is_some_and(|split| split.children[0] == 2);
    let mut nodes: Vec<_> = tree.nodes.iter_mut().collect();
    if is_reversed {
        nodes.reverse();
    }
    nodes.into_iter().flat_map(|node| match &mut node.role {
        Role::Leaf(Leaf { vote: Vote::Score(value), .. }) => std::slice::from_mut(value),
        Role::Leaf(Leaf { vote: Vote::Scores(values), .. }) => values,
        _ => &mut [],
    })
}

fn add(total: &mut Tree, tree: &Tree) {
    zip(values(total), values(&mut tree.clone())).for_each(|(total, value)| *total += *value);
    for (total, split) in zip(total.splits_mut(), tree.splits()) {
        (total.gain, total.digits) = (total.gain + split.gain, total.digits.max(split.digits));
    }
}
