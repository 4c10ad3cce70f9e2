//! Grows one tree: a level at a time, or best split first under a cap on leaves.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::distributed::Peers;
use super::draft::Draft;
use super::fit::{Fit, LeafRows};
use super::frontier::{Open, Ready, Settled};
use super::limits::{GrowthLimits, Place, leaf_minimums};
use super::monotonic::narrow_ranges;
use crate::binning::{BinnedTable, Evidence};
use crate::data::{Dataset, Feature, RowSet};
use crate::model::{Role, Tree, Vote};
use crate::options::TreeOptions;
use crate::split::{LeafMinimum, RowStats, Rules, Siblings, SplitFinder, TreeTarget, best_of};
use crate::util::{Growth, Result, checkpoint, parallel};

/// About what a node takes while its tree grows.
const BYTES_PER_OPEN_NODE: usize = 250;

pub struct Grower<'a> {
    finder: SplitFinder<'a>,
    pub peers: Peers<'a>,
    limits: GrowthLimits,
    minimums: Vec<LeafMinimum>,
    directions: Vec<i8>,
    /// The starting weights, if they are not all equal, with their sum and how many are positive.
    unequal_weights: Option<(Arc<[f64]>, f64, usize)>,
    growth: Growth,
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
        let minimums = leaf_minimums(options, data, total);
        let directions = options.directions.clone();
        let rules = Rules {
            impurity: options.impurity,
            min_weight_share: if options.fits_gradients {
                0.0
            } else {
                options.min_weight_fraction_leaf
            },
            directions: directions.get(peers.own.clone()).unwrap_or_default().to_vec(),
            has_raw_hessians: options.has_raw_hessians,
            evidence,
        };
        let limits = GrowthLimits::new(options, data, n_features, peers.own.clone());
        let are_unequal = weights.iter().any(|&weight| weight != weights[0]);
        let unequal_weights = are_unequal.then(|| (weights.clone(), total, n_present));
        let finder = SplitFinder::new(table, rules, n_trees);
        Self {
            finder,
            peers,
            limits,
            minimums,
            directions,
            unequal_weights,
            growth: Growth::default(),
        }
    }

    pub fn data(&self) -> &BinnedTable<'a> {
        &self.finder.data
    }

    /// Whether a node may be shown only some of the features.
    pub fn draws_features(&self) -> bool {
        self.limits.max_features < self.limits.n_features
    }

    /// Grows a round's tree number `output`. Its leaves have no values yet.
    pub fn grow(&mut self, mut target: TreeTarget, output: usize, seed: u64) -> Result<Fit> {
        let place = Place::default();
        let node = self.finder.root(&mut target, &self.minimums, output, |root, stats| {
            self.limits.prepare(root, stats, &place, 1, seed)
        });
        let root = self.settle(vec![Open { place, node }], &target, seed)?.remove(0);
        let mut draft = Draft::new(root);
        match self.limits.max_leaves {
            None => self.grow_by_levels(&mut draft, &target, seed)?,
            Some(most) => self.grow_best_first(&mut draft, most, &target, seed)?,
        }
        let Draft { nodes, mut frontier, mut leaves } = draft;
        leaves.extend(frontier.take_all().into_iter().map(|ready| ready.open));
        Ok(self.finish(Tree { output, nodes }, leaves, &target.stats(&self.minimums)))
    }

    fn grow_by_levels(&mut self, draft: &mut Draft, target: &TreeTarget, seed: u64) -> Result<()> {
        while let mut level = draft.frontier.take_all()
            && !level.is_empty()
        {
            self.expand(level.iter_mut().collect(), draft.nodes.len(), target, seed)?;
            level.into_iter().for_each(|ready| draft.split(ready));
        }
        Ok(())
    }

    /// A step of one node has too little work to share, so those that are likely to be split soon are
    /// expanded along with the best. They still wait for their turn.
    fn grow_best_first(
        &mut self,
        draft: &mut Draft,
        most: usize,
        target: &TreeTarget,
        seed: u64,
    ) -> Result<()> {
        // A node's draw of features depends on its index, which is only known in its turn.
        let looks_ahead =
            !self.draws_features() && (parallel::threads() > 1 || !self.peers.is_alone());
        while let room @ 1.. = most.saturating_sub(draft.n_leaves()) {
            if let Some(best) = draft.frontier.take_best() {
                draft.split(best);
                continue;
            }
            let upcoming = draft.frontier.upcoming(if looks_ahead { (room / 3).min(4) } else { 0 });
            if upcoming.is_empty() {
                break;
            }
            self.expand(upcoming, draft.nodes.len(), target, seed)?;
        }
        Ok(())
    }

    /// Gives nodes their children, and searches those. The tree has `n_nodes` so far.
    fn expand(
        &mut self,
        mut parents: Vec<&mut Ready>,
        n_nodes: usize,
        target: &TreeTarget,
        seed: u64,
    ) -> Result<()> {
        checkpoint();
        self.growth.check(BYTES_PER_OPEN_NODE * (n_nodes + 2 * parents.len()))?;
        let rules: Vec<_> =
            parents.iter().map(|own| (&own.open.node.rows, &own.best.question)).collect();
        let sides = self.peers.split(&self.finder.data, &rules)?;
        let (stats, n_leaves) = (target.stats(&self.minimums), n_nodes.div_ceil(2) + 1);
        let (mut pairs, mut places) =
            (Vec::with_capacity(sides.len()), Vec::with_capacity(2 * sides.len()));
        for (Ready { open, best, .. }, rows) in parents.iter_mut().map(|own| &mut **own).zip(sides)
        {
            let mut siblings = open.node.children(&best.left, rows);
            narrow_ranges(&mut siblings.nodes, &best.question, &self.directions, &stats);
            for child in &mut siblings.nodes {
                let place = self.limits.place_below(
                    &open.place,
                    best.question.feature,
                    n_nodes + places.len(),
                );
                self.limits.prepare(child, &stats, places.push_mut(place), n_leaves, seed);
            }
            pairs.push(siblings);
        }
        let searched = self.search_level(target, pairs, places);
        let mut settled = self.settle(searched, target, seed)?.into_iter();
        for parent in parents {
            parent.children = settled.next().zip(settled.next()).map(Into::into);
        }
        Ok(())
    }

    /// `places` has an entry for each node of `pairs`.
    fn search_level(
        &mut self,
        target: &TreeTarget,
        mut pairs: Vec<Siblings>,
        places: Vec<Place>,
    ) -> Vec<Open> {
        self.finder.level(target, &self.minimums, &mut pairs);
        let nodes = pairs.into_iter().flat_map(|siblings| siblings.nodes);
        places.into_iter().zip(nodes).map(|(place, node)| Open { place, node }).collect()
    }

    /// Chooses each searched node's split. Where a draw of features has none, twice as many are tried.
    fn settle(
        &mut self,
        mut searched: Vec<Open>,
        target: &TreeTarget,
        seed: u64,
    ) -> Result<Vec<Settled>> {
        let mut settled = Vec::with_capacity(searched.len());
        settled
            .extend(searched.extract_if(.., |open| !open.node.is_wanted).map(|open| (open, None)));
        let mut n_features = self.limits.max_features;
        while !searched.is_empty() {
            let stats = target.stats(&self.minimums);
            searched.iter_mut().for_each(|open| self.finder.review(&mut open.node, &stats));
            let pooled =
                self.peers.pool_candidates(searched.iter_mut().map(|open| &mut open.node))?;
            let (mut pairs, mut places) = (Vec::new(), Vec::new());
            let has_tried_all = n_features >= self.limits.n_features;
            n_features = n_features.saturating_mul(2);
            for (mut open, best) in searched.into_iter().zip(pooled.into_iter().map(best_of)) {
                let is_settled = best.is_some() || has_tried_all;
                let best = best.filter(|best| self.limits.gains_enough(best, &stats));
                if best.is_none() {
                    self.finder.release(&mut open.node);
                }
                if is_settled {
                    settled.push((open, best));
                } else {
                    self.limits.draw_features(&mut open.node, &open.place, n_features, seed);
                    places.push(open.place);
                    pairs.push(Siblings::alone(open.node));
                }
            }
            searched = self.search_level(target, pairs, places);
        }
        settled.sort_unstable_by_key(|(open, _)| open.place.index);
        Ok(settled)
    }

    /// Records what each node saw, and hands the leaves' rows to the algorithm.
    fn finish(&self, mut tree: Tree, mut leaves: Vec<Open>, stats: &RowStats) -> Fit {
        leaves.sort_unstable_by_key(|leaf| leaf.place.index);
        let covers = self.covers(&leaves);
        let mut fitted = Vec::with_capacity(leaves.len());
        for (Open { place: Place { index, .. }, node }, (cover, rows)) in
            leaves.into_iter().zip(covers)
        {
            let sums = node.stats(stats);
            let own = &mut tree.nodes[index];
            (own.cover, own.weight, own.rows) = (cover, sums.weight(), rows);
            let leaf = LeafRows::new(index, node.rows, Vote::Class(0));
            fitted.push(LeafRows { stats: sums, range: node.range, ..leaf });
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
        let n_rows = self.finder.data.n_rows();
        let Some((weights, total, n_present)) = &self.unequal_weights else {
            let counts = leaves.iter().map(|leaf| leaf.node.rows.len());
            return counts.map(|count| (count as f64 / n_rows as f64, count)).collect();
        };
        let measure = |rows: &RowSet| {
            let (mut weight, mut count) = (0.0, 0);
            rows.for_each(|row| {
                (weight, count) = (weight + weights[row], count + usize::from(weights[row] > 0.0))
            });
            (weight / total, count)
        };
        // The largest leaf is found by subtraction, unless that would lose precision.
        let largest =
            (0..leaves.len()).max_by_key(|&leaf| leaves[leaf].node.rows.len()).unwrap_or(0);
        let work = if leaves.len() > 2 { n_rows / 2 } else { 0 };
        let mut covers = parallel::map(0..leaves.len(), work, |leaf| {
            if leaf == largest { (0.0, 0) } else { measure(&leaves[leaf].node.rows) }
        });
        let rest = covers.iter().fold((1.0, *n_present), |rest, c| (rest.0 - c.0, rest.1 - c.1));
        covers[largest] = if rest.0 > 1e-3 { rest } else { measure(&leaves[largest].node.rows) };
        covers
    }

    /// Sends the training rows through a tree of an earlier fit.
    pub fn replay(&mut self, tree: &Tree, features: &[Feature]) -> Result<Fit> {
        let (mut leaves, mut level) =
            (Vec::new(), vec![(0, RowSet::all(self.finder.data.n_rows()))]);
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
            let rules: Vec<_> = splits.iter().map(|(rows, question, _)| (rows, question)).collect();
            let sides = self.peers.split(&self.finder.data, &rules)?;
            level =
                splits.iter().flat_map(|split| split.2).zip(sides.into_iter().flatten()).collect();
        }
    }
}

/// Puts the nodes in scikit-learn's order, and returns each one's new index.
fn order_depth_first(tree: &mut Tree) -> Vec<usize> {
    let (mut renumbered, mut pending, mut next) = (vec![0; tree.nodes.len()], vec![0], 0..);
    while let (Some(index), Some(number)) = (pending.pop(), next.next()) {
        renumbered[index] = number;
        pending.extend(tree.nodes[index].split().iter().flat_map(|own| own.children).rev());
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
