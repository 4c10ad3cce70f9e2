//! Path-dependent Shapley values of one tree, for a tile of rows at once.
//!
//! Take a leaf with value `v`. For each feature `j` on its path, let `z_j` be the share of the cover
//! that passes the path's conditions on `j`, and `o_j` be 1 if the row passes them, else 0. The
//! Shapley weights are Beta integrals, so with `f_j(t) = z_j (1 - t) + o_j t` the leaf gives feature `i`
//!
//! ```text
//! v ∫ (o_i - z_i) / f_i(t) · Π_j f_j(t) dt     over [0, 1].
//! ```
//!
//! With `d` features on the path the integrand is a polynomial of degree `d - 1`, so `d / 2` Gauss
//! points give it exactly. At each point, one pass down the tree forms the products, and one pass up
//! sums them over each node's leaves. A branch then credits its feature with that sum times
//! `(o - z) / f`, less the same ratio at the last branch on that feature, whose credit it replaces.
//!
//! Every row takes the same steps, so they run in vectors, and nothing divides by a cover.

use std::collections::{BTreeMap, BTreeSet};
use std::hint::select_unpredictable;
use std::iter::zip;

use super::cover::{ScaledTree, fractions};
use crate::data::Question;
use crate::model::{Role, Vote};
use crate::predict::Model;
use crate::util::vectorized;

/// Rows explained together.
pub const TILE: usize = 32;

/// A number for each row of a tile.
pub type Tile = [f64; TILE];

/// How a row stands at a node, with the feature that the node's parent splits on: it fails at this
/// branch, or has passed them all. At 0 it failed higher up.
const FAILS_HERE: u8 = 1;
const PASSES: u8 = 2;

struct Fork<'a> {
    node: usize,
    children: [usize; 2],
    fractions: [f64; 2],
    question: &'a Question,
    n_levels: usize,
    /// Its feature's place among the inputs.
    input: usize,
    /// The node that the path's last split on this feature led to, or else the root.
    earlier: usize,
    /// The feature's `z` before this fork.
    share: f64,
}

/// A tree, laid out to be explained.
pub struct ShapTree<'a> {
    /// Parents come first.
    forks: Vec<Fork<'a>>,
    leaves: Vec<(usize, &'a Vote)>,
    /// The scores that some leaf votes on.
    scores: BTreeSet<usize>,
    n_scores: usize,
    output: usize,
    weight: f64,
    /// How many Gauss points make it exact.
    pub n_points: usize,
}

/// One task's working space, with an entry for each node.
pub struct Scratch {
    states: Vec<[u8; TILE]>,
    products: Vec<Tile>,
    sums: Vec<Tile>,
}

impl Scratch {
    pub fn new(n_nodes: usize) -> Self {
        // The root's state and product never change.
        Self {
            states: vec![[PASSES; TILE]; n_nodes],
            products: vec![[1.0; TILE]; n_nodes],
            sums: vec![[0.0; TILE]; n_nodes],
        }
    }
}

impl<'a> ShapTree<'a> {
    /// `inputs` are ascending columns, among them all that the tree reads.
    pub fn new(model: &Model, (weight, tree): ScaledTree<'a>, inputs: &[usize]) -> Self {
        let (n_scores, output) = (model.n_scores(), tree.output);
        let (mut forks, mut leaves, mut scores) = (Vec::new(), Vec::new(), BTreeSet::new());
        // For each feature on the current path: `earlier` and `share` for its next fork.
        let mut path = BTreeMap::<usize, (usize, f64)>::new();
        let mut most_features = 0;
        // An entry sets one feature's place in `path`, and then visits a node, if it has one.
        let mut pending = vec![(0, None, Some(0))];
        while let Some((feature, last, node)) = pending.pop() {
            match last {
                Some(last) => path.insert(feature, last),
                None => path.remove(&feature),
            };
            let Some(node) = node else { continue };
            match &tree.nodes[node].role {
                Role::Leaf(leaf) => {
                    leaves.push((node, &leaf.vote));
                    leaf.vote.for_each(output, n_scores, |score, _| _ = scores.insert(score));
                    most_features = most_features.max(path.len());
                }
                Role::Split(split) => {
                    let (question, children) = (&split.question, split.children);
                    let (feature, fractions) = (question.feature, fractions(tree, split));
                    let last = path.get(&feature).copied();
                    let (earlier, share) = last.unwrap_or((0, 1.0));
                    pending.push((feature, last, None));
                    for (child, fraction) in children.into_iter().zip(fractions) {
                        pending.push((feature, Some((child, share * fraction)), Some(child)));
                    }
                    forks.push(Fork {
                        node,
                        children,
                        fractions,
                        question,
                        n_levels: model.features[feature].levels.len(),
                        input: inputs.partition_point(|&column| column < feature),
                        earlier,
                        share,
                    });
                }
            }
        }
        Self {
            forks,
            leaves,
            scores,
            n_scores,
            output,
            weight,
            n_points: most_features.div_ceil(2),
        }
    }

    pub fn n_nodes(&self) -> usize {
        self.forks.len() + self.leaves.len()
    }

    /// Adds the tree's Shapley values to `totals`, which has a tile for each input and score.
    pub fn add(
        &self,
        rule: &[(f64, f64)],
        values: &[Tile],
        scratch: &mut Scratch,
        totals: &mut [Tile],
    ) {
        vectorized!(|| {
            for fork in &self.forks {
                fork.set_states(&values[fork.input], &mut scratch.states);
            }
            for &(t, weight) in rule {
                for fork in &self.forks {
                    fork.descend(t, scratch);
                }
                for &score in &self.scores {
                    self.vote(score, weight * self.weight, scratch);
                    for fork in self.forks.iter().rev() {
                        fork.ascend(t, scratch, &mut totals[fork.input * self.n_scores + score]);
                    }
                }
            }
        });
    }

    /// Starts each leaf's sum at its product times its vote on `score`.
    #[inline(always)]
    fn vote(&self, score: usize, weight: f64, scratch: &mut Scratch) {
        for &(node, vote) in &self.leaves {
            let mut amount = 0.0;
            match vote {
                Vote::Scores(amounts) => amount = amounts[score],
                _ => vote.for_each(self.output, self.n_scores, |voted, given| {
                    amount = if voted == score { given } else { 0.0 }
                }),
            }
            for (sum, product) in scratch.sums[node].iter_mut().zip(&scratch.products[node]) {
                *sum = weight * amount * product;
            }
        }
    }
}

impl Fork<'_> {
    #[inline(always)]
    fn set_states(&self, values: &Tile, states: &mut [[u8; TILE]]) {
        let (question, earlier) = (self.question, states[self.earlier]);
        let mut goes_left = [false; TILE];
        let rows = goes_left.iter_mut().zip(values);
        if let Some(limit) = question.test.threshold() {
            for (is_left, &value) in rows {
                *is_left = (value <= limit) | (value.is_nan() & question.missing_left);
            }
        } else {
            rows.for_each(|(is_left, &code)| *is_left = question.goes_left(code, self.n_levels));
        }
        for (child, side) in self.children.into_iter().zip([true, false]) {
            for ((state, earlier), is_left) in zip(&mut states[child], &earlier).zip(&goes_left) {
                *state = u8::from(*earlier == PASSES) * (FAILS_HERE + u8::from(*is_left == side));
            }
        }
    }

    /// Gives each child its parent's product, with this feature's `f` brought up to date.
    #[inline(always)]
    fn descend(&self, t: f64, scratch: &mut Scratch) {
        let (parent, before) = (scratch.products[self.node], 1.0 / (self.share * (1.0 - t) + t));
        for (child, fraction) in self.children.into_iter().zip(self.fractions) {
            let failing = self.share * fraction * (1.0 - t);
            let ratios = [fraction, failing * before, (failing + t) * before];
            let rows = scratch.products[child].iter_mut().zip(&parent).zip(&scratch.states[child]);
            for ((product, parent), &state) in rows {
                *product = parent * by_state(state, ratios);
            }
        }
    }

    /// Sums the children, and credits this feature for both branches.
    #[inline(always)]
    fn ascend(&self, t: f64, scratch: &mut Scratch, totals: &mut Tile) {
        let passing = |share: f64| (1.0 - share) / (share * (1.0 - t) + t);
        let (failing, before) = (-1.0 / (1.0 - t), passing(self.share));
        let mut both = [0.0; TILE];
        for (child, fraction) in self.children.into_iter().zip(self.fractions) {
            let credits = [0.0, failing - before, passing(self.share * fraction) - before];
            let (sums, states) = (&scratch.sums[child], &scratch.states[child]);
            for row in 0..TILE {
                totals[row] += sums[row] * by_state(states[row], credits);
                both[row] += sums[row];
            }
        }
        scratch.sums[self.node] = both;
    }
}

/// `choices[state]`, in a form that vector instructions can follow.
#[inline(always)]
fn by_state(state: u8, choices: [f64; 3]) -> f64 {
    let failing = select_unpredictable(state == FAILS_HERE, choices[1], choices[0]);
    select_unpredictable(state == PASSES, choices[2], failing)
}
