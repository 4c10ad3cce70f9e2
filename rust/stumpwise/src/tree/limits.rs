//! Which nodes are searched, with which features, and which of their splits are kept.

use std::ops::Range;

use super::interactions::InteractionRules;
use crate::data::Dataset;
use crate::options::{Amount, TreeOptions};
use crate::split::{Candidate, LeafMinimum, RowStats, SearchNode, scale_for, to_fixed};
use crate::util::{Purpose, Random, TIE};

/// Where a node is in its tree.
#[derive(Clone, Default)]
pub struct Place {
    pub index: usize,
    pub depth: usize,
    /// The distinct features above it, if their interactions are limited.
    pub path: Vec<usize>,
}

pub struct GrowthLimits {
    max_depth: usize,
    pub max_leaves: Option<usize>,
    pub n_features: usize,
    pub max_features: usize,
    own_features: Range<usize>,
    interactions: Option<InteractionRules>,
    min_samples_split: usize,
    min_impurity_decrease: f64,
    /// The weight that each tree sees, where its hessians are not weights.
    tree_weight: Option<f64>,
}

impl GrowthLimits {
    pub fn new(
        options: &TreeOptions,
        data: &Dataset,
        n_features: usize,
        own_features: Range<usize>,
    ) -> Self {
        let count = |amount: Amount| amount.of(n_features, f64::floor);
        Self {
            max_depth: options.max_depth,
            max_leaves: options.max_leaves,
            n_features,
            max_features: options.max_features.map_or(n_features, count),
            own_features,
            interactions: options
                .interactions
                .as_ref()
                .map(|own| InteractionRules::new(own, n_features)),
            min_samples_split: options.min_samples_split.of(data.n_present_rows(), f64::ceil),
            min_impurity_decrease: options.min_impurity_decrease,
            tree_weight: options.fits_gradients.then(|| options.subsample * data.total()),
        }
    }

    /// The place of a child of `parent`, which is split on `feature`.
    pub fn place_below(&self, parent: &Place, feature: usize, index: usize) -> Place {
        let mut path = parent.path.clone();
        if self.interactions.is_some() && !path.contains(&feature) {
            path.push(feature);
        }
        Place { index, depth: parent.depth + 1, path }
    }

    pub fn prepare(
        &self,
        node: &mut SearchNode,
        stats: &RowStats,
        place: &Place,
        n_leaves: usize,
        seed: u64,
    ) {
        let has_room = |levels: usize| {
            place.depth + levels <= self.max_depth
                && n_leaves + levels <= self.max_leaves.unwrap_or(usize::MAX)
        };
        node.is_wanted = has_room(1) && node.can_split(stats) && self.has_enough_rows(node, stats);
        node.has_future = has_room(2);
        if node.is_wanted {
            self.draw_features(node, place, self.max_features, seed);
        }
    }

    fn has_enough_rows(&self, node: &SearchNode, stats: &RowStats) -> bool {
        if self.min_samples_split <= 2 {
            return true;
        } else if stats.is_complete && stats.repeats.is_none() {
            return node.rows.len() >= self.min_samples_split;
        }
        let mut count = 0;
        node.rows.for_each(|row| {
            count += usize::from(stats.has_weight(row))
                * stats.repeats.map_or(1, |all| all[row] as usize)
        });
        count >= self.min_samples_split
    }

    /// Lets the node use `count` of the features or, where it may use only some, that share of those.
    pub fn draw_features(&self, node: &mut SearchNode, place: &Place, count: usize, seed: u64) {
        let mut usable =
            self.interactions.as_ref().and_then(|rules| rules.usable_after(&place.path));
        if count < self.n_features {
            // Each node has its own stream, so that what happens in others cannot shift it.
            let mut random = Random::new(seed ^ count as u64, Purpose::Features, place.index);
            match &mut usable {
                None => usable = Some(random.choose(count, self.n_features)),
                Some(usable) => {
                    let usable = Vec::from_iter(usable.iter_mut().filter(|is_usable| **is_usable));
                    let drawn = random
                        .choose((count * usable.len()).div_ceil(self.n_features), usable.len());
                    usable
                        .into_iter()
                        .zip(drawn)
                        .for_each(|(is_usable, is_drawn)| *is_usable = is_drawn);
                }
            }
        }
        node.features = usable.map(|all| all[self.own_features.clone()].to_vec());
    }

    pub fn gains_enough(&self, split: &Candidate, stats: &RowStats) -> bool {
        // Class weights sum to 1.
        let weight = self.tree_weight.unwrap_or(if stats.has_gradients() {
            stats.total_hessian
        } else {
            1.0
        });
        split.gain + split.tolerance >= self.min_impurity_decrease * weight
    }
}

pub fn leaf_minimums(options: &TreeOptions, data: &Dataset, total: f64) -> Vec<LeafMinimum> {
    let minimum = options.min_samples_leaf.of(data.n_present_rows(), f64::ceil) as u64;
    let mut minimums = Vec::from_iter((minimum > 1).then_some(LeafMinimum::Rows { minimum }));
    if options.min_weight_fraction_leaf > 0.0 && options.fits_gradients {
        // A hessian is not a weight, so the weights need a slot of their own.
        let fixed = |weight: f64| to_fixed(weight, scale_for(total));
        let least = options.min_weight_fraction_leaf * options.subsample * total * (1.0 - TIE);
        let amounts = data.weights.iter().map(|&weight| fixed(weight)).collect();
        minimums.push(LeafMinimum::Weight { amounts, minimum: fixed(least) });
    }
    minimums
}
