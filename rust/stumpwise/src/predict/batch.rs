//! Predicts many rows. Each value is first ranked among its feature's thresholds, a tile of rows at
//! a time. A classifier's stumps are then one table for each feature, and trees compare small integers.

use std::iter::zip;
use std::ops::Range;

use super::flat_tree::FlatTree;
use super::median::Medians;
use super::planes::{Plane, Planes, Ranks, TILE};
use super::stump_table::{Steps, add_rows};
use crate::binning::{Edges, MISSING, left_ranks, rank_levels};
use crate::data::{Lines, NEIGHBOURS, Question, Table};
use crate::model::{Combine, Ensemble, Role, Split, Tree};
use crate::util::{Rounding, checkpoint, parallel};

/// A column that the model reads.
struct Input {
    column: usize,
    thresholds: Edges,
    n_levels: Option<usize>,
    /// What its stumps add to each score at each rank. Empty if it has none.
    steps: Vec<f64>,
}

impl Input {
    fn n_ranks(&self) -> usize {
        1 + self.n_levels.unwrap_or(self.thresholds.len() + 1)
    }

    fn rank(&self, values: &[f64], ranks: &mut [u16]) {
        match self.n_levels {
            Some(n_levels) => rank_levels(n_levels, values, ranks),
            None => self.thresholds.rank(values, ranks),
        }
    }

    /// Sums the feature's stumps into its table. Their values are rounded, so every sum is exact.
    fn merge(
        &mut self,
        model: &Ensemble,
        rounding: Rounding,
        stumps: &[(f64, &Tree, &Split)],
    ) -> Option<()> {
        let mut steps = Steps::new(self.n_ranks(), model.n_scores()).ok()?;
        for &(weight, tree, Split { question, children: [left, right], .. }) in stumps {
            let weigh = |value: f64| rounding.apply(weight * value);
            steps.add(0..self.n_ranks(), tree, *right, weigh);
            for ranks in left_ranks(question, &self.thresholds) {
                steps.add(ranks.clone(), tree, *right, |value| -weigh(value));
                steps.add(ranks, tree, *left, weigh);
            }
        }
        self.steps = steps.finish();
        Some(())
    }
}

/// Some rows, ready for the trees.
pub struct Tile<'a> {
    pub rows: Range<usize>,
    ranks: &'a [Ranks],
    pub planes: &'a [Plane],
}

pub struct BatchPredictor {
    inputs: Vec<Input>,
    pub trees: Vec<FlatTree>,
    planes: Planes,
    n_scores: usize,
    medians: Option<Medians>,
}

impl BatchPredictor {
    /// Nothing for terms, or if a feature has more thresholds than a rank can count, or than memory can hold.
    pub fn new(model: &Ensemble) -> Option<Self> {
        if !model.terms.is_empty() {
            return None;
        }
        let (used, rounding) = (model.used_features(), model.rounding());
        let place = |question: &Question| used.partition_point(|&column| column < question.feature);
        let mut thresholds = vec![Vec::new(); used.len()];
        for split in model.splits() {
            thresholds[place(&split.question)].extend(split.question.test.threshold());
        }
        let input = |(&column, mut thresholds): (&usize, Vec<f64>)| {
            thresholds.sort_unstable_by(f64::total_cmp);
            thresholds.dedup();
            u16::try_from(thresholds.len() + 2).ok()?;
            let (feature, thresholds) =
                (&model.features[column], Edges::new(thresholds, usize::MAX));
            let n_levels = feature.is_category().then_some(feature.levels.len());
            Some(Input { column, thresholds, n_levels, steps: Vec::new() })
        };
        let mut inputs: Vec<Input> =
            used.iter().zip(thresholds).map(input).collect::<Option<_>>()?;

        let (n_scores, is_median) = (model.n_scores(), model.combine == Combine::Median);
        let (mut trees, mut stumps) = (Vec::new(), vec![Vec::new(); inputs.len()]);
        let mut planes = Planes::default();
        for (weight, tree) in model.weighted_trees() {
            let weight = if is_median { 1.0 } else { weight };
            let test = |question: &Question| {
                let input = &inputs[place(question)];
                planes.add(place(question), question, input.n_ranks(), &input.thresholds)
            };
            let weighted = |value| rounding.apply(weight * value);
            match &tree.nodes[0].role {
                Role::Split(root) if tree.nodes.len() == 3 && !model.classes.is_empty() => {
                    stumps[place(&root.question)].push((weight, tree, root))
                }
                _ => trees.push(FlatTree::new(tree, n_scores, test, weighted)),
            }
        }
        for (input, stumps) in zip(&mut inputs, stumps).filter(|(_, stumps)| !stumps.is_empty()) {
            input.merge(model, rounding, &stumps)?;
        }
        let medians = is_median.then(|| Medians::new(model));
        Some(Self { inputs, trees, n_scores, planes, medians })
    }

    /// Has `link` turn the summed votes of each tile's rows into their part of `out`.
    pub fn run(
        &self,
        table: &Table,
        out: (&mut [f64], usize),
        link: impl Fn(Range<usize>, &mut [f64], &mut [f64]) + Sync,
    ) {
        let new_buffers = || (vec![0.0; TILE * self.n_scores], Vec::new());
        self.for_each_tile(table, out, new_buffers, |(votes, by_tree), tile, out| {
            let votes = &mut votes[..tile.rows.len() * self.n_scores];
            match &self.medians {
                Some(medians) => medians.write(&self.trees, tile.planes, votes, by_tree),
                None => self.sum(tile.ranks, tile.planes, votes),
            }
            link(tile.rows, votes, out);
        });
    }

    /// Has `write` fill each tile's part of `out`, which has `width` values for each row.
    pub fn for_each_tile<T: Send, B>(
        &self,
        table: &Table,
        (out, width): (&mut [T], usize),
        new_buffers: impl Fn() -> B + Sync,
        write: impl Fn(&mut B, Tile, &mut [T]) + Sync,
    ) {
        let work =
            table.n_rows() * (2 + self.inputs.len() + self.trees.len()) * self.n_scores.isqrt();
        let ranker = |lines| SparseRanker::new(lines, &self.inputs, table.n_columns());
        let sparse = table.sparse_rows().map(ranker);
        let tasks = parallel::runs_of_tiles(out, width, TILE);
        parallel::map(tasks, work, |(out, first)| {
            let mut ranks = vec![[MISSING; TILE]; self.inputs.len()];
            let (mut planes, mut buffers) = (Vec::new(), new_buffers());
            let mut values = vec![[0.0; _]; NEIGHBOURS.min(ranks.len())];
            for (out, start) in out.chunks_mut(TILE * width).zip((first..).step_by(TILE)) {
                checkpoint();
                let rows = start..start + out.len() / width;
                if let Some(sparse) = &sparse {
                    sparse.rank(&self.inputs, rows.clone(), &mut ranks);
                } else {
                    self.rank(table, rows.clone(), &mut values, &mut ranks);
                }
                self.planes.fill(&ranks, &mut planes);
                write(&mut buffers, Tile { rows, ranks: &ranks, planes: &planes }, out);
            }
        });
    }

    fn rank(
        &self,
        table: &Table,
        rows: Range<usize>,
        values: &mut [[f64; TILE + 8]],
        ranks: &mut [Ranks],
    ) {
        for (inputs, ranks) in self.inputs.chunks(NEIGHBOURS).zip(ranks.chunks_mut(NEIGHBOURS)) {
            let columns: [usize; NEIGHBOURS] =
                std::array::from_fn(|at| inputs.get(at).map_or(0, |input| input.column));
            table.read_columns(&columns[..inputs.len()], rows.clone(), values);
            for ((input, ranks), values) in inputs.iter().zip(ranks).zip(&*values) {
                input.rank(&values[..rows.len()], ranks);
            }
        }
    }

    fn sum(&self, ranks: &[Ranks], planes: &[Plane], votes: &mut [f64]) {
        votes.fill(0.0);
        for (input, ranks) in zip(&self.inputs, ranks).filter(|(input, _)| !input.steps.is_empty())
        {
            add_rows(&input.steps, self.n_scores, ranks, votes);
        }
        FlatTree::add_all(&self.trees, planes, self.n_scores, votes);
    }
}

/// Ranks compressed rows in time that follows their non-zeros.
struct SparseRanker<'a> {
    lines: &'a dyn Lines,
    /// For each column, 1 + its place among the inputs, or 0 if it is none.
    places: Vec<u32>,
    zero_ranks: Vec<u16>,
}

impl<'a> SparseRanker<'a> {
    fn new(lines: &'a dyn Lines, inputs: &[Input], n_columns: usize) -> Self {
        let (mut places, mut zero_ranks) = (vec![0; n_columns], vec![MISSING; inputs.len()]);
        for (place, input) in inputs.iter().enumerate() {
            places[input.column] = place as u32 + 1;
            input.rank(&[0.0], &mut zero_ranks[place..]);
        }
        Self { lines, places, zero_ranks }
    }

    fn rank(&self, inputs: &[Input], rows: Range<usize>, ranks: &mut [Ranks]) {
        ranks.iter_mut().zip(&self.zero_ranks).for_each(|(ranks, &zero)| ranks.fill(zero));
        let (mut columns, mut values) = (Vec::new(), Vec::new());
        for (offset, row) in rows.enumerate() {
            self.lines.copy(row, &mut columns, &mut values);
            for (&column, &value) in columns.iter().zip(&values) {
                if let Some(place) = (self.places[column as usize] as usize).checked_sub(1) {
                    inputs[place].rank(&[value], &mut ranks[place][offset..]);
                }
            }
        }
    }
}
