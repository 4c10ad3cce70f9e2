//! Stumps, merged into one step function for each feature.

use std::collections::BTreeMap;
use std::ops::Range;

use ndarray::Array2;

use super::cover::{ScaledTree, bias, fractions, scaled_trees};
use crate::binning::{Edges, MISSING, left_ranks, rank_levels};
use crate::data::Feature;
use crate::model::Split;
use crate::predict::{Model, Steps, matrix};
use crate::util::{Result, centre, ensure};

/// A model of stumps as tables. A row's scores are the bias plus one step of each shape.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ShapeFunctions {
    /// The mean of each score over the training rows.
    pub bias: Vec<f64>,
    /// A shape for each feature that the model uses, in the order of the columns.
    pub shapes: Vec<Shape>,
}

/// What one feature contributes, at each of its values.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shape {
    /// The column's index.
    pub feature: usize,
    /// Where a number's intervals end, ascending; each holds its own end. A category has none.
    pub thresholds: Vec<f64>,
    /// A row of scores for each step: first for missing values and unknown levels, then for each
    /// interval or level.
    pub scores: Array2<f64>,
    /// Each step's training rows of positive weight, if the model has a [`Tally`](crate::Tally) of them.
    pub rows: Option<Vec<usize>>,
    /// A number's lowest and highest finite value in those rows.
    pub range: Option<[f64; 2]>,
}

impl Model {
    /// A model of stumps as a step function, or a table of levels, for each feature.
    ///
    /// Each step's scores are the [`contributions`](Self::contributions) of the rows in it.
    ///
    /// ```
    /// # use stumpwise::{Options, Table, Target};
    /// let table = Table::from_rows(&[1.0, 2.0, 3.0, 4.0], 1)?;
    /// let model = stumpwise::fit(&Options::default(), &table, Target::Classes(&[0, 0, 1, 1]))?;
    /// let shape = &model.shape_functions()?.shapes[0];
    /// assert_eq!(shape.thresholds, [2.5]);
    /// assert!(shape.scores[[1, 0]] < 0.0 && shape.scores[[2, 0]] > 0.0);
    /// # Ok::<(), stumpwise::Error>(())
    /// ```
    pub fn shape_functions(&self) -> Result<ShapeFunctions> {
        let terms = scaled_trees(self)?;
        ensure!(
            !terms.iter().any(is_deep),
            Unsupported,
            "shape functions need a model of stumps, and this one has deeper trees; fit with max_depth=1, or use contributions"
        );
        Ok(ShapeFunctions { bias: bias(self, &terms), shapes: merge_stumps(self, &terms)? })
    }
}

/// Whether the tree has more than one split.
pub(super) fn is_deep((_, tree): &ScaledTree) -> bool {
    tree.is_deep()
}

/// The shapes of the stumps among `terms`.
pub(super) fn merge_stumps(model: &Model, terms: &[ScaledTree]) -> Result<Vec<Shape>> {
    let mut by_feature = BTreeMap::<usize, Vec<_>>::new();
    for term in terms.iter().filter(|term| !is_deep(term)) {
        for split in term.1.splits() {
            by_feature.entry(split.question.feature).or_default().push((*term, split));
        }
    }
    by_feature.into_iter().map(|(feature, stumps)| Shape::new(model, feature, &stumps)).collect()
}

impl Shape {
    fn new(model: &Model, feature: usize, stumps: &[(ScaledTree, &Split)]) -> Result<Self> {
        let cuts = stumps.iter().filter_map(|(_, split)| split.question.test.threshold());
        let mut thresholds: Vec<f64> = cuts.filter(|&cut| cut < f64::INFINITY).collect();
        thresholds.sort_unstable_by(f64::total_cmp);
        thresholds.dedup();
        let (column, width) = (&model.features[feature], model.n_scores());
        let is_category = column.is_category();
        let n_steps = 1 + if is_category { column.levels.len() } else { thresholds.len() + 1 };

        let mut steps = Steps::new(n_steps, width)?;
        for &((weight, tree), split) in stumps {
            // `times` the left leaf's vote less the right one's.
            let mut add = |ranks: Range<usize>, times: f64| {
                for (leaf, sign) in split.children.into_iter().zip([times, -times]) {
                    steps.add(ranks.clone(), tree, leaf, |amount| sign * weight * amount);
                }
            };
            // Going left is worth that difference, less the share of rows that get it.
            add(0..n_steps, -fractions(tree, split)[0]);
            left_ranks(&split.question, &thresholds).for_each(|ranks| add(ranks, 1.0));
        }
        let mut scores = steps.finish();
        scores.chunks_exact_mut(width).for_each(centre);
        let tally = model.tallies.binary_search_by_key(&feature, |tally| tally.feature);
        let tally = tally.ok().map(|place| &model.tallies[place]);
        let (rows, range) =
            (tally.and_then(|own| own.merged(&thresholds)), tally.and_then(|own| own.range));
        Ok(Self { feature, thresholds, scores: matrix(scores, width), rows, range })
    }
}

/// Finds the steps of many values.
pub(super) enum StepFinder {
    Levels(usize),
    Intervals(Edges),
    /// More thresholds than a rank can count.
    Many(Vec<f64>),
}

impl StepFinder {
    pub fn new(shape: &Shape, feature: &Feature, n_values: usize) -> Self {
        if feature.is_category() {
            Self::Levels(feature.levels.len())
        } else if shape.thresholds.len() < usize::from(u16::MAX) {
            Self::Intervals(Edges::new(shape.thresholds.clone(), n_values))
        } else {
            Self::Many(shape.thresholds.clone())
        }
    }

    /// The row of [`Shape::scores`] for each value.
    pub fn steps<const N: usize>(&self, values: &[f64; N]) -> [usize; N] {
        let mut ranks = [MISSING; N];
        match self {
            Self::Levels(n_levels) => rank_levels(*n_levels, values, &mut ranks),
            Self::Intervals(edges) => edges.rank(values, &mut ranks),
            Self::Many(thresholds) => {
                let below = |value: f64| thresholds.partition_point(|&cut| cut < value);
                return values.map(|value| usize::from(!value.is_nan()) + below(value));
            }
        }
        ranks.map(usize::from)
    }
}
