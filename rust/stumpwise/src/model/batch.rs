//! Predicts many rows. Each value is first ranked among its feature's thresholds, a tile of rows at
//! a time. A classifier's stumps are then one table for each feature, and trees compare small integers.

use super::ensemble::Combine;
use super::flat_tree::{FlatTree, RankTest, Ranks, TILE};
use super::predict::Model;
use super::tree::{Role, Tree};
use crate::base::lanes::vectorized;
use crate::base::parallel;
use crate::base::quantile::lower_quantile;
use crate::data::question::{Question, Test};
use crate::data::rank::{Edges, MISSING, rank_levels};
use crate::data::sparse::Lines;
use crate::data::table::Table;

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

    fn test(&self, question: &Question) -> RankTest {
        if let Test::In(levels) = &question.test {
            let mut goes_right = vec![true; self.n_ranks()];
            goes_right[usize::from(MISSING)] = !question.missing_left;
            levels.iter().for_each(|&level| goes_right[level as usize + 1] = false);
            return RankTest::Table(goes_right.into());
        }
        let below =
            self.thresholds.partition_point(|&other| Some(other) < question.test.threshold());
        // Shifting down by one wraps the missing rank round to the top.
        let shift = u16::from(!question.missing_left);
        RankTest::Above { shift, limit: below as u16 + 1 - shift }
    }
}

pub struct Batch {
    inputs: Vec<Input>,
    trees: Vec<FlatTree>,
    n_scores: usize,
    /// Each tree's weight, where they combine by median.
    median_weights: Option<Vec<f64>>,
}

impl Batch {
    /// Nothing if a feature has more thresholds than a rank can count.
    pub fn new(model: &Model) -> Option<Self> {
        let used = model.used_features();
        let place = |question: &Question| used.partition_point(|&column| column < question.feature);
        let mut thresholds = vec![Vec::new(); used.len()];
        for split in model.weighted_trees().flat_map(|(_, tree)| tree.splits()) {
            thresholds[place(&split.question)].extend(split.question.test.threshold());
        }
        let input = |(&column, mut thresholds): (&usize, Vec<f64>)| {
            thresholds.sort_unstable_by(f64::total_cmp);
            thresholds.dedup();
            u16::try_from(thresholds.len() + 2).ok()?;
            let n_levels =
                model.features[column].is_category().then_some(model.features[column].levels.len());
            Some(Input {
                column,
                thresholds: Edges::new(thresholds, usize::MAX),
                n_levels,
                steps: Vec::new(),
            })
        };
        let mut inputs: Vec<Input> =
            used.iter().zip(thresholds).map(input).collect::<Option<_>>()?;

        let (n_scores, is_median) = (model.n_scores(), model.combine == Combine::Median);
        let (mut trees, mut stumps) = (Vec::new(), vec![Vec::new(); inputs.len()]);
        for (weight, tree) in model.weighted_trees() {
            let weight = if is_median { 1.0 } else { weight };
            let test =
                |question: &Question| (place(question), inputs[place(question)].test(question));
            match &tree.nodes[0].role {
                Role::Split(root) if tree.nodes.len() == 3 && !model.classes.is_empty() => {
                    stumps[place(&root.question)].push((weight, tree))
                }
                _ => trees.push(FlatTree::new(tree, n_scores, test, |amount| {
                    model.rounding.apply(weight * amount)
                })),
            }
        }
        for (input, stumps) in
            inputs.iter_mut().zip(stumps).filter(|(_, stumps)| !stumps.is_empty())
        {
            input.steps = merge_stumps(model, input, &stumps);
        }
        Some(Self {
            inputs,
            trees,
            n_scores,
            median_weights: is_median.then(|| model.final_weights()),
        })
    }

    /// Has `link` turn each tile's summed votes into its rows of `out`.
    pub fn run(
        &self,
        table: &Table,
        out: &mut [f64],
        width: usize,
        link: impl Fn(&mut [f64], &mut [f64]) + Sync,
    ) {
        let work =
            table.n_rows() * (2 + self.inputs.len() + self.trees.len()) * self.n_scores.isqrt();
        let rows_per_task =
            (table.n_rows() / (8 * parallel::threads())).next_multiple_of(TILE).max(TILE);
        let sparse = table
            .sparse_rows()
            .map(|lines| SparseRanker::new(lines, &self.inputs, table.n_columns()));
        let tasks = out.chunks_mut(rows_per_task * width).zip((0..).step_by(rows_per_task));
        parallel::map(tasks, work, |(out, first)| {
            let mut ranks = vec![[MISSING; TILE]; self.inputs.len()];
            let (mut values, mut votes, mut ballots) =
                ([0.0; TILE], vec![0.0; TILE * self.n_scores], Vec::new());
            for (out, start) in out.chunks_mut(TILE * width).zip((first..).step_by(TILE)) {
                let n_rows = out.len() / width;
                if let Some(sparse) = &sparse {
                    sparse.rank(&self.inputs, start..start + n_rows, &mut ranks);
                } else {
                    for (input, ranks) in self.inputs.iter().zip(&mut ranks) {
                        table.read(input.column, start, &mut values[..n_rows]);
                        input.rank(&values[..n_rows], ranks);
                    }
                }
                let votes = &mut votes[..n_rows * self.n_scores];
                match &self.median_weights {
                    Some(weights) => self.median(weights, &ranks, votes, &mut ballots),
                    None => self.sum(&ranks, votes),
                }
                link(votes, out);
            }
        });
    }

    fn sum(&self, ranks: &[Ranks], votes: &mut [f64]) {
        votes.fill(0.0);
        for (input, ranks) in
            self.inputs.iter().zip(ranks).filter(|(input, _)| !input.steps.is_empty())
        {
            add_rows(&input.steps, self.n_scores, ranks, votes);
        }
        self.trees.iter().for_each(|tree| tree.add(ranks, self.n_scores, votes));
    }

    fn median(&self, weights: &[f64], ranks: &[Ranks], medians: &mut [f64], all: &mut Vec<f64>) {
        all.clear();
        all.resize(self.trees.len() * medians.len(), 0.0);
        self.trees
            .iter()
            .zip(all.chunks_mut(medians.len()))
            .for_each(|(tree, votes)| tree.add(ranks, 1, votes));
        let (mut ballots, n_rows) = (Vec::new(), medians.len());
        for (row, median) in medians.iter_mut().enumerate() {
            ballots.clear();
            ballots.extend(
                weights
                    .iter()
                    .enumerate()
                    .map(|(tree, &weight)| (all[tree * n_rows + row], weight)),
            );
            *median = lower_quantile(&mut ballots, 0.5);
        }
    }
}

/// Adds to each row of `votes` the row of `table` that its index names.
pub fn add_rows<I: Copy + Into<u32>>(
    table: &[f64],
    width: usize,
    indices: &[I],
    votes: &mut [f64],
) {
    if width == 1 {
        return votes
            .iter_mut()
            .zip(indices)
            .for_each(|(vote, &index)| *vote += table[index.into() as usize]);
    }
    vectorized(
        #[inline(always)]
        || {
            for (votes, &index) in votes.chunks_exact_mut(width).zip(indices) {
                votes
                    .iter_mut()
                    .zip(&table[index.into() as usize * width..][..width])
                    .for_each(|(vote, amount)| *vote += amount);
            }
        },
    );
}

/// The sum of one feature's stumps at each rank. The votes are rounded, so every sum is exact.
fn merge_stumps(model: &Model, input: &Input, stumps: &[(f64, &Tree)]) -> Vec<f64> {
    let width = model.n_scores();
    // First each rank's change from the rank before it, with one to spare at the end.
    let mut steps = vec![0.0; (input.n_ranks() + 1) * width];
    for (weight, tree) in stumps {
        let Role::Split(split) = &tree.nodes[0].role else { continue };
        let mut add = |ranks: std::ops::Range<usize>, goes_right: bool| {
            let Role::Leaf(leaf) = &tree.nodes[split.children[usize::from(goes_right)]].role else {
                return;
            };
            leaf.vote.for_each(tree.output, width, |score, amount| {
                steps[ranks.start * width + score] += model.rounding.apply(weight * amount);
                steps[ranks.end * width + score] -= model.rounding.apply(weight * amount);
            });
        };
        match input.test(&split.question) {
            RankTest::Table(goes_right) => {
                goes_right.iter().enumerate().for_each(|(rank, &side)| add(rank..rank + 1, side))
            }
            RankTest::Above { shift, limit } => {
                let first_right = usize::from(limit + shift) + 1;
                add(0..1, shift == 1);
                add(1..first_right, false);
                add(first_right..input.n_ranks(), true);
            }
        }
    }
    (width..steps.len()).for_each(|at| steps[at] += steps[at - width]);
    steps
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

    fn rank(&self, inputs: &[Input], rows: std::ops::Range<usize>, ranks: &mut [Ranks]) {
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
