//! Looks up the terms of an additive model, for a tile of rows at a time.

use std::iter::zip;
use std::ops::Range;

use crate::binning::Edges;
use crate::data::Table;
use crate::model::{Axis, Bins, Term};
use crate::util::{checkpoint, parallel};

const TILE: usize = 512;
/// The step of an unknown level. Any cell that is made from it lies outside its table.
const NO_STEP: u32 = 1 << 31;

pub struct TermPredictor {
    /// The distinct axes, in the order of their features, each with its thresholds.
    axes: Vec<(Axis, Edges)>,
    /// For each term, the places of its axes among those, and how many steps its last has.
    places: Vec<(Vec<usize>, u32)>,
}

/// Some rows, with their steps on every axis.
pub struct TileSteps<'a> {
    pub rows: Range<usize>,
    predictor: &'a TermPredictor,
    by_axis: &'a [[u32; TILE]],
}

impl TermPredictor {
    pub fn new(terms: &[Term]) -> Self {
        let mut all = Vec::from_iter(terms.iter().flat_map(|term| &term.axes));
        all.sort_by_key(|axis| axis.feature);
        all.dedup();
        let place = |axis: &Axis| {
            let first = all.partition_point(|own| own.feature < axis.feature);
            first + all[first..].iter().take_while(|own| **own != axis).count()
        };
        let of_term = |term: &Term| {
            (
                term.axes.iter().map(place).collect(),
                term.axes.last().map_or(0, Axis::n_steps) as u32,
            )
        };
        let with_edges = |&axis: &&Axis| match &axis.bins {
            Bins::Intervals { thresholds, .. } => {
                (axis.clone(), Edges::new(thresholds.clone(), usize::MAX))
            }
            Bins::Levels(_) => (axis.clone(), Edges::default()),
        };
        Self {
            places: terms.iter().map(of_term).collect(),
            axes: all.iter().map(with_edges).collect(),
        }
    }

    /// Has `write` fill each tile's part of `out`, which has `width` values for each row.
    pub fn for_each_tile(
        &self,
        table: &Table,
        (out, width): (&mut [f64], usize),
        write: impl Fn(TileSteps, &mut [f64]) + Sync,
    ) {
        let work = table.n_rows() * (2 * self.axes.len() + self.places.len());
        let tasks = parallel::runs_of_tiles(out, width, TILE);
        parallel::map(tasks, work, |(out, first)| {
            let mut by_axis = vec![[0; TILE]; self.axes.len()];
            for (out, start) in out.chunks_mut(TILE * width).zip((first..).step_by(TILE)) {
                checkpoint();
                let rows = start..start + out.len() / width;
                self.find_steps(table, rows.clone(), &mut by_axis);
                write(TileSteps { rows, predictor: self, by_axis: &by_axis }, out);
            }
        });
    }

    fn find_steps(&self, table: &Table, rows: Range<usize>, by_axis: &mut [[u32; TILE]]) {
        let (mut values, mut ranks, mut column) = ([0.0; TILE], [0; TILE], None);
        let values = &mut values[..rows.len()];
        for ((axis, edges), steps) in zip(&self.axes, by_axis) {
            if column.replace(axis.feature) != Some(axis.feature) {
                table.read(axis.feature, rows.start, values);
            }
            if let Bins::Levels(_) = axis.bins {
                zip(steps, &*values).for_each(|(step, &code)| {
                    *step = axis.step(code).map_or(NO_STEP, |own| own as u32)
                });
            } else {
                edges.rank(values, &mut ranks);
                *steps = ranks.map(u32::from);
            }
        }
    }
}

impl TileSteps<'_> {
    /// Adds the scores of the term with this index to `out`, where each row's are `stride` on from the last's.
    pub fn add(&self, (index, term): (usize, &Term), out: &mut [f64], stride: usize) {
        let (places, n_last) = &self.predictor.places[index];
        let mut cells = self.by_axis[places[places.len() - 1]];
        if let [first, _] = places[..] {
            let join = |(cell, &step): (&mut u32, &u32)| {
                *cell = cell.wrapping_add(step.wrapping_mul(*n_last)) | ((step | *cell) & NO_STEP)
            };
            zip(&mut cells, &self.by_axis[first]).for_each(join);
        }
        let (width, rows) =
            (term.scores.len() / term.rows.len(), zip(out.chunks_mut(stride), &cells));
        if width == 1 {
            return rows
                .for_each(|(out, &cell)| out[0] += term.scores.get(cell as usize).unwrap_or(&0.0));
        }
        for (out, &cell) in rows.filter(|(_, cell)| **cell < NO_STEP) {
            zip(out, &term.scores[cell as usize * width..][..width])
                .for_each(|(out, score)| *out += score);
        }
    }
}
