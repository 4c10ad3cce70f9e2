//! Each feature's part in each row's scores. Stumps are looked up, and deeper trees worked out.

use std::collections::{BTreeMap, BTreeSet};

use ndarray::Array3;

use super::cover::{ScaledTree, bias, scaled_trees};
use super::quadrature::gauss_legendre;
use super::shape_functions::{Shape, StepFinder, is_deep, merge_stumps};
use super::tree_shap::{Scratch, ShapTree, TILE, Tile};
use crate::data::Table;
use crate::predict::Model;
use crate::util::{Result, centre, checkpoint, parallel, try_zeros};

/// So many nodes take long enough, on one tile, for a checkpoint to cost nothing.
const LARGE_TREE: usize = 30;

impl Model {
    /// Exact SHAP values, by row, column and score. The bias, with any offset, is an extra, last column, so the sum
    /// over the columns is the row's [`Output::Scores`](crate::Output::Scores).
    ///
    /// They are path-dependent TreeSHAP values, with the starting weights as covers. A weighted
    /// median and a custom weak learner have none. An additive model gives each feature its curve, and half of
    /// each pair that it is in.
    ///
    /// ```
    /// # use stumpwise::{Options, Output, Table, Target, ndarray::Axis};
    /// let table = Table::from_rows(&[1.0, 7.0, 2.0, 3.0, 3.0, 6.0, 4.0, 1.0, 5.0, 2.0], 2)?;
    /// let model = stumpwise::fit(&Options::default(), &table, Target::Classes(&[0, 1, 1, 0, 1]))?;
    /// let contributions = model.contributions(&table)?;
    /// assert_eq!(contributions.dim(), (5, 3, 1));
    /// let gaps = contributions.sum_axis(Axis(1)) - model.evaluate(&table, Output::Scores)?;
    /// assert!(gaps.iter().all(|gap| gap.abs() < 1e-9));
    /// # Ok::<(), stumpwise::Error>(())
    /// ```
    pub fn contributions(&self, table: &Table) -> Result<Array3<f64>> {
        if self.options.method.is_additive() {
            return self.sum_terms(table, self.features.len(), |_, term| {
                term.axes.iter().map(|axis| axis.feature).collect()
            });
        }
        let table = &*self.read(table)?;
        let offset = self.offset_of(table)?;
        let explainer = Explainer::new(self, &scaled_trees(self)?, table.n_rows())?;
        let (n_rows, width) = (table.n_rows(), explainer.row_width);
        let mut out = try_zeros(n_rows, width)?;
        let n_nodes: usize = explainer.trees.iter().map(ShapTree::n_nodes).sum();
        let work = n_rows.saturating_mul(width + n_nodes);
        let tasks = parallel::runs_of_tiles(&mut out, width, TILE);
        let results = parallel::map(tasks, work, |(out, first)| explainer.fill(table, first, out));
        results.into_iter().collect::<Result<()>>()?;
        for (out, offset) in out.chunks_exact_mut(width).zip(offset.chunks(self.n_scores())) {
            let bias = &mut out[width - offset.len()..];
            bias.iter_mut().zip(offset).for_each(|(bias, offset)| *bias += offset);
            centre(bias);
        }
        let shape = (n_rows, table.n_columns() + 1, self.n_scores());
        Ok(Array3::from_shape_vec(shape, out).expect("the rows are whole"))
    }
}

struct Explainer<'a> {
    bias: Vec<f64>,
    shapes: Vec<(StepFinder, Shape)>,
    trees: Vec<ShapTree<'a>>,
    /// The columns that the trees read, ascending.
    inputs: Vec<usize>,
    /// The Gauss rule for each number of points that a tree needs.
    rules: BTreeMap<usize, Vec<(f64, f64)>>,
    row_width: usize,
}

impl<'a> Explainer<'a> {
    fn new(model: &Model, terms: &[ScaledTree<'a>], n_rows: usize) -> Result<Self> {
        let deep = || terms.iter().copied().filter(is_deep);
        let splits = deep().flat_map(|(_, tree)| tree.splits());
        let inputs =
            Vec::from_iter(BTreeSet::from_iter(splits.map(|split| split.question.feature)));
        let trees: Vec<ShapTree> = deep().map(|term| ShapTree::new(model, term, &inputs)).collect();
        let sizes = BTreeSet::from_iter(trees.iter().map(|tree| tree.n_points));
        let with_finder =
            |shape: Shape| (StepFinder::new(&shape, &model.features[shape.feature], n_rows), shape);
        Ok(Self {
            bias: bias(model, terms),
            shapes: merge_stumps(model, terms)?.into_iter().map(with_finder).collect(),
            trees,
            inputs,
            rules: sizes.into_iter().map(|size| (size, gauss_legendre(size))).collect(),
            row_width: (model.features.len() + 1) * model.n_scores(),
        })
    }

    /// Fills `out`, which is zeroed, with the rows from `first` on.
    fn fill(&self, table: &Table, first: usize, out: &mut [f64]) -> Result<()> {
        let (n_scores, width) = (self.bias.len(), self.row_width);
        let mut scratch = Scratch::new(self.trees.iter().map(ShapTree::n_nodes).max().unwrap_or(0));
        let mut values = vec![[0.0; TILE]; self.inputs.len()];
        let mut totals = try_zeros(self.inputs.len() * n_scores, TILE)?;
        let totals = totals.as_chunks_mut().0;
        for (out, start) in out.chunks_mut(TILE * width).zip((first..).step_by(TILE)) {
            checkpoint();
            let n_rows = out.len() / width;
            for (&column, values) in self.inputs.iter().zip(&mut values) {
                table.read(column, start, &mut values[..n_rows]);
            }
            totals.fill([0.0; TILE]);
            for tree in &self.trees {
                if tree.n_nodes() > LARGE_TREE {
                    checkpoint();
                }
                tree.add(&self.rules[&tree.n_points], &values, &mut scratch, totals);
            }
            self.write_totals(totals, out);
            self.add_steps(table, start, out);
        }
        Ok(())
    }

    /// Writes the deeper trees' part of a tile's rows, and the bias.
    fn write_totals(&self, totals: &[Tile], out: &mut [f64]) {
        let n_scores = self.bias.len();
        for (row, out) in out.chunks_exact_mut(self.row_width).enumerate() {
            for (column, totals) in self.inputs.iter().zip(totals.chunks_exact(n_scores)) {
                let scores = &mut out[column * n_scores..][..n_scores];
                scores.iter_mut().zip(totals).for_each(|(score, total)| *score = total[row]);
                centre(scores);
            }
            out[self.row_width - n_scores..].copy_from_slice(&self.bias);
        }
    }

    /// Adds the stumps' part of a tile's rows.
    fn add_steps(&self, table: &Table, start: usize, out: &mut [f64]) {
        let (n_scores, mut values) = (self.bias.len(), [0.0; TILE]);
        for (finder, shape) in &self.shapes {
            table.read(shape.feature, start, &mut values[..out.len() / self.row_width]);
            let scores = shape.scores.as_slice().expect("a shape is stored by rows");
            for (out, step) in out.chunks_exact_mut(self.row_width).zip(finder.steps(&values)) {
                let amounts = &scores[step * n_scores..][..n_scores];
                let out = &mut out[shape.feature * n_scores..];
                out.iter_mut().zip(amounts).for_each(|(out, amount)| *out += amount);
            }
        }
    }
}
