//! Rows in the form in which histograms take them.

use std::ops::Range;

use super::fixed::PairScale;

/// What is known of a run of rows.
#[derive(Clone, Copy)]
pub enum Amounts {
    /// Each has a weight or a count listed, in fixed point.
    Listed,
    /// Their residuals have one sign, and are read where they are stored.
    Gradients(PairScale),
}

#[derive(Clone, Copy)]
struct Run {
    slot: usize,
    start: usize,
    end: usize,
    amounts: Amounts,
}

/// Some rows, in runs that add to one slot each. None is empty, and in each the rows ascend.
#[derive(Default)]
pub struct Entries {
    pub rows: Vec<u32>,
    runs: Vec<Run>,
    /// This never shrinks, so that reuse needs no clearing.
    listed: Vec<u64>,
    /// For sorting rows by slot.
    pub(super) spare: (Vec<u32>, Vec<usize>),
}

/// Some of those runs.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    entries: &'a Entries,
    runs: &'a [Run],
}

impl Entries {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn n_runs(&self) -> usize {
        self.runs.len()
    }

    pub fn clear(&mut self) {
        self.rows.clear();
        self.runs.clear();
    }

    pub fn runs(&self, range: Range<usize>) -> Runs<'_> {
        Runs { entries: self, runs: &self.runs[range] }
    }

    pub fn all(&self) -> Runs<'_> {
        self.runs(0..self.n_runs())
    }

    /// Where the rows since the last run start.
    pub fn run_start(&self) -> usize {
        self.runs.last().map_or(0, |run| run.end)
    }

    /// Makes those rows into a new run.
    pub fn end_run(&mut self, slot: usize, amounts: Amounts) {
        let (start, end) = (self.run_start(), self.len());
        self.runs.extend((start < end).then_some(Run { slot, start, end, amounts }));
    }

    /// The same, for a caller that then lists their amounts.
    pub fn end_listed_run(&mut self, slot: usize) -> (&[u32], &mut [u64]) {
        let run = self.run_start()..self.len();
        self.end_run(slot, Amounts::Listed);
        self.listed.resize(run.end.max(self.listed.len()), 0);
        (&self.rows[run.clone()], &mut self.listed[run])
    }
}

impl<'a> Runs<'a> {
    pub fn rows(self) -> &'a [u32] {
        let ends = self.runs.first().zip(self.runs.last());
        ends.map_or(&[], |(first, last)| &self.entries.rows[first.start..last.end])
    }

    /// The slot, rows and amounts of each run that lists them.
    #[inline(always)]
    pub fn listed(self) -> impl Iterator<Item = (usize, &'a [u32], &'a [u64])> {
        let Entries { rows, listed, .. } = self.entries;
        let runs = self.runs.iter().filter(|run| matches!(run.amounts, Amounts::Listed));
        runs.map(|&Run { slot, start, end, .. }| (slot, &rows[start..end], &listed[start..end]))
    }

    /// The slot and rows of each of the others, and their scale.
    #[inline(always)]
    pub fn of_gradients(self) -> impl Iterator<Item = (usize, &'a [u32], PairScale)> {
        self.runs.iter().filter_map(move |run| match run.amounts {
            Amounts::Listed => None,
            Amounts::Gradients(scale) => {
                Some((run.slot, &self.entries.rows[run.start..run.end], scale))
            }
        })
    }
}
