//! Grows one tree: a level at a time, or best split first under a cap on leaves.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::distributed::Peers;
use super::fit::{Fit, LeafRows};
use super::frontier::{Frontier, Open};
use super::monotonic::narrow_ranges;
use crate::binning::{BinnedTable, Evidence};
use crate::data::{Dataset, Feature, RowSet};
use crate::model::{Role, Split, Tree, Vote, tree};
use crate::options::TreeOptions;
use crate::split::{
    Candidate, LeafMinimum, Node, RowStats, Rules, Search, Siblings, Target, best_of, scale_for,
    to_fixed,
};
use crate::util::{Purpose, Random, Result, parallel};

/// Which nodes are searched, and with which features.
struct Limits {
    max_depth: usize,
    max_leaves: Option<usize>,
    n_features: usize,
    max_features: usize,
    own_features: std::ops::Range<usize>,
}

impl Limits {
    fn prepare(
        &self,
        node: &mut Node,
        stats: &RowStats,
        (index, depth): (usize, usize),
        n_leaves: usize,
        seed: u64,
    ) {
        let has_room = |levels: usize| {
            depth + levels <= self.max_depth
                && n_leaves + levels <= self.max_leaves.unwrap_or(usize::MAX)
        };
        (node.is_wanted, node.has_future) = (has_room(1) && node.can_split(stats), has_room(2));
        if node.is_wanted {
            self.draw_features(node, index, self.max_features, seed);
        }
    }

    fn draw_features(&self, node: &mut Node, index: usize, count: usize, seed: u64) {
        // Each node has its own stream, so that what happens in others cannot shift it.
        let random = || Random::new(seed ^ count as u64, Purpose::Features, index);
        node.features = (count < self.n_features)
            .then(|| random().choose(count, self.n_features)[self.own_features.clone()].to_vec());
    }
}

pub struct Grower<'a> {
    search: Search<'a>,
    pub peers: Peers<'a>,
    limits: Limits,
    minimums: Vec<LeafMinimum>,
    directions: Vec<i8>,
    /// The starting weights, if they are not all equal, with their sum and how many are positive.
    unequal_weights: Option<(Arc<[f64]>, f64, usize)>,
}

impl<'a> Grower<'a> {
    /// `n_trees` is how many trees a round has.
    pub fn new(
        table: BinnedTable<'a>,
        peers: Peers<'a>,
        options: &TreeOptions,
        data: &Dataset,
        n_trees: usize,
        evidence: BTreeMap<usize, Evidence>,
    ) -> Self {
        let (weights, n_present, n_features) =
            (&data.weights, data.n_present_rows(), peers.n_features);
        let total = weights.iter().sum::<f64>();
        let mut minimums = Vec::new();
        let min_rows = options.min_samples_leaf.of(n_present, f64::ceil) as u64;
        minimums.extend((min_rows > 1).then_some(LeafMinimum::Rows { minimum: min_rows }));
        let share = options.min_weight_fraction_leaf;
        if share > 0.0 && options.fits_gradients {
            // A hessian is not a weight, so the weights need a slot of their own.
            let amounts =
                weights.iter().map(|&weight| to_fixed(weight, scale_for(total))).collect();
            let minimum = share * options.subsample * total * (1.0 - crate::util::TIE);
            minimums.push(LeafMinimum::Weight {
                amounts,
                minimum: to_fixed(minimum, scale_for(total)),
            });
        }
        let directions = options.directions.clone();
        let rules = Rules {
            impurity: options.impurity,
            min_weight_share: if options.fits_gradients { 0.0 } else { share },
            directions: directions.get(peers.own.clone()).unwrap_or_default().to_vec(),
            evidence,
        };
        let limits = Limits {
            max_depth: options.max_depth,
            max_leaves: options.max_leaves,
            n_features,
            max_features: options
                .max_features
                .map_or(n_features, |amount| amount.of(n_features, f64::floor)),
            own_features: peers.own.clone(),
        };
        let unequal_weights = weights
            .iter()
            .any(|&weight| weight != weights[0])
            .then(|| (weights.clone(), total, n_present));
        Self {
            search: Search::new(table, rules, n_trees),
            peers,
            limits,
            minimums,
            directions,
            unequal_weights,
        }
    }

    pub fn data(&self) -> &BinnedTable<'a> {
        &self.search.data
    }

    /// Whether a node may be shown only some of the features.
    pub fn draws_features(&self) -> bool {
        self.limits.max_features < self.limits.n_features
    }

    /// Grows a round's tree number `output`. Its leaves have no votes yet.
    pub fn grow(&mut self, mut target: Target, output: usize, seed: u64) -> Result<Fit> {
        let blank = || tree::Node {
            cover: 0.0,
            weight: 0.0,
            rows: 0,
            role: Role::Leaf(Vote::Class(0).into()),
        };
        let root = self.search.root(&mut target, &self.minimums, output, |root, stats| {
            self.limits.prepare(root, stats, (0, 0), 1, seed)
        });
        let (mut nodes, mut leaves, mut frontier) =
            (vec![blank()], Vec::new(), Frontier::default());
        let mut searched = vec![Open { index: 0, depth: 0, node: root }];
        loop {
            self.settle(searched, &target, seed, &mut frontier, &mut leaves)?;
            let turn = match self.limits.max_leaves {
                None => frontier.take_all(),
                Some(most) if nodes.len().div_ceil(2) < most => {
                    frontier.take_best().into_iter().collect()
                }
                Some(_) => Vec::new(),
            };
            if turn.is_empty() {
                break;
            }
            let asks: Vec<_> =
                turn.iter().map(|(open, best)| (&open.node.rows, &best.question)).collect();
            let sides = self.peers.split(&self.search.data, &asks)?;
            let (mut families, mut places) = (Vec::new(), Vec::new());
            for ((open, Candidate { question, gain, left, digits, .. }), rows) in
                turn.into_iter().zip(sides)
            {
                let children = [nodes.len(), nodes.len() + 1];
                nodes.extend([blank(), blank()]);
                let mut family = open.node.into_children(left, rows);
                narrow_ranges(&mut family.nodes, &question, &self.directions, &target);
                for (child, index) in family.nodes.iter_mut().zip(children) {
                    self.limits.prepare(
                        child,
                        &target.stats(&self.minimums),
                        (index, open.depth + 1),
                        nodes.len().div_ceil(2),
                        seed,
                    );
                }
                nodes[open.index].role = Role::Split(Split { question, gain, children, digits });
                places.extend(children.map(|index| (index, open.depth + 1)));
                families.push(family);
            }
            searched = self.search_level(&target, families, places);
        }
        leaves.extend(frontier.take_all().into_iter().map(|(open, _)| open));
        Ok(self.finish(Tree { output, nodes }, leaves, &target.stats(&self.minimums)))
    }

    /// `places` has the index and depth of each node of `families`.
    fn search_level(
        &mut self,
        target: &Target,
        mut families: Vec<Siblings>,
        places: Vec<(usize, usize)>,
    ) -> Vec<Open> {
        self.search.level(target, &self.minimums, &mut families);
        let nodes = families.into_iter().flat_map(|family| family.nodes);
        nodes.zip(places).map(|(node, (index, depth))| Open { index, depth, node }).collect()
    }

    /// Sends each searched node to the frontier or the leaves. Where a draw of features has no
    /// split, twice as many are tried.
    fn settle(
        &mut self,
        mut searched: Vec<Open>,
        target: &Target,
        seed: u64,
        frontier: &mut Frontier,
        leaves: &mut Vec<Open>,
    ) -> Result<()> {
        leaves.extend(searched.extract_if(.., |open| !open.node.is_wanted));
        let mut n_features = self.limits.max_features;
        while !searched.is_empty() {
            let pooled =
                self.peers.pool_candidates(searched.iter_mut().map(|open| &mut open.node))?;
            let (mut families, mut places) = (Vec::new(), Vec::new());
            n_features = n_features.saturating_mul(2);
            for (mut open, candidates) in searched.into_iter().zip(pooled) {
                if let Some(best) = best_of(candidates) {
                    frontier.push(open, best);
                    continue;
                }
                self.search.release(&mut open.node);
                if open.node.features.is_none() {
                    leaves.push(open);
                } else {
                    self.limits.draw_features(&mut open.node, open.index, n_features, seed);
                    places.push((open.index, open.depth));
                    families.push(Siblings::alone(open.node));
                }
            }
            searched = self.search_level(target, families, places);
        }
        Ok(())
    }

    /// Records what each node saw, and hands the leaves' rows to the algorithm.
    fn finish(&self, mut tree: Tree, mut leaves: Vec<Open>, stats: &RowStats) -> Fit {
        leaves.sort_unstable_by_key(|leaf| leaf.index);
        let covers = self.covers(&leaves);
        let mut fitted = Vec::with_capacity(leaves.len());
        for (Open { index, node, .. }, (cover, rows)) in leaves.into_iter().zip(covers) {
            let seen = node.sums(stats);
            let weight = seen.iter().skip(stats.span() - 1).step_by(stats.span()).sum();
            (tree.nodes[index].cover, tree.nodes[index].weight, tree.nodes[index].rows) =
                (cover, weight, rows);
            fitted.push(LeafRows {
                stats: seen,
                range: node.range,
                ..LeafRows::new(index, node.rows, Vote::Class(0))
            });
        }
        for index in (0..tree.nodes.len()).rev() {
            if let Role::Split(split) = &tree.nodes[index].role {
                let [left, right] = split.children.map(|child| &tree.nodes[child]);
                let totals =
                    (left.cover + right.cover, left.weight + right.weight, left.rows + right.rows);
                let node = &mut tree.nodes[index];
                (node.cover, node.weight, node.rows) = totals;
            }
        }
        if self.limits.max_leaves.is_none() {
            let renumbered = order_depth_first(&mut tree);
            fitted.iter_mut().for_each(|part| part.node = renumbered[part.node]);
        }
        Fit { tree, leaves: fitted, ..Fit::default() }
    }

    /// Each leaf's share of the starting weights, and its number of rows that have any.
    fn covers(&self, leaves: &[Open]) -> Vec<(f64, usize)> {
        let n_rows = self.search.data.n_rows();
        let Some((weights, total, n_present)) = &self.unequal_weights else {
            return leaves
                .iter()
                .map(|leaf| (leaf.node.rows.len() as f64 / n_rows as f64, leaf.node.rows.len()))
                .collect();
        };
        let measure = |rows: &RowSet| {
            let (mut weight, mut count) = (0.0, 0);
            rows.for_each(|row| {
                (weight, count) = (weight + weights[row], count + usize::from(weights[row] > 0.0))
            });
            (weight / total, count)
        };
        // The largest leaf has what the others leave, unless that is too little to be precise.
        let largest =
            (0..leaves.len()).max_by_key(|&leaf| leaves[leaf].node.rows.len()).unwrap_or(0);
        let work = if leaves.len() > 2 { n_rows / 2 } else { 0 };
        let mut covers = parallel::map(0..leaves.len(), work, |leaf| {
            if leaf == largest { (0.0, 0) } else { measure(&leaves[leaf].node.rows) }
        });
        let rest = covers
            .iter()
            .fold((1.0, *n_present), |rest, cover| (rest.0 - cover.0, rest.1 - cover.1));
        covers[largest] = if rest.0 > 1e-3 { rest } else { measure(&leaves[largest].node.rows) };
        covers
    }

    /// Sends the training rows through a tree of an earlier fit.
    pub fn replay(&mut self, tree: &Tree, features: &[Feature]) -> Result<Fit> {
        let (mut leaves, mut level) =
            (Vec::new(), vec![(0, RowSet::all(self.search.data.n_rows()))]);
        loop {
            let mut splits = Vec::new();
            for (index, rows) in level {
                match &tree.nodes[index].role {
                    Role::Leaf(leaf) => leaves.push(LeafRows::new(index, rows, leaf.vote.clone())),
                    Role::Split(split) => {
                        splits.push((rows, split.question.as_searched(features), split.children))
                    }
                }
            }
            if splits.is_empty() {
                return Ok(Fit { leaves, ..Fit::default() });
            }
            let asks: Vec<_> = splits.iter().map(|(rows, question, _)| (rows, question)).collect();
            let sides = self.peers.split(&self.search.data, &asks)?;
            level = splits
                .iter()
                .zip(sides)
                .flat_map(|((.., children), rows)| children.iter().copied().zip(rows))
                .collect();
        }
    }
}

/// Puts the nodes in scikit-learn's order, and returns each one's new index.
fn order_depth_first(tree: &mut Tree) -> Vec<usize> {
    let (mut renumbered, mut pending, mut next) = (vec![0; tree.nodes.len()], vec![0], 0..);
    while let (Some(index), Some(number)) = (pending.pop(), next.next()) {
        renumbered[index] = number;
        if let Role::Split(split) = &tree.nodes[index].role {
            pending.extend(split.children.iter().rev());
        }
    }
    let mut nodes: Vec<_> = renumbered.iter().zip(tree.nodes.drain(..)).collect();
    nodes.sort_unstable_by_key(|(number, _)| **number);
    for (_, mut node) in nodes {
        if let Role::Split(split) = &mut node.role {
            split.children = split.children.map(|child| renumbered[child]);
        }
        tree.nodes.push(node);
    }
    renumbered
}
