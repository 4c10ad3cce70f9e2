//! The second pass over a numeric feature: try every cut in the few bins whose bound could win.

use std::ops::Range;

use super::bounds::{Buffers, FREE};
use super::coarse_bins::CoarseBins;
use super::cuts::{Bits, Sums, TILE, accumulate, cuts_in, reaching};
use super::histogram::GroupSums;
use super::members::{Members, OpenBin};
use super::node::Candidate;
use super::query::{Query, tolerance};
use super::shortlist::CandidateBin;
use crate::binning::BinnedTable;
use crate::data::{Question, Test};

#[derive(Clone, Copy)]
enum Place {
    /// Between the values of two rows.
    Inside(u32, u32),
    /// Between this bin and the next that has rows of the node.
    After(usize),
    /// Between the present values and the missing ones.
    End,
}

struct Found {
    gain: f64,
    lane: usize,
    place: Place,
    /// Nothing if the node has no missing value to learn from.
    missing_left: Option<bool>,
    left: Vec<u64>,
}

/// The feature being scanned.
struct Lane<'a> {
    index: usize,
    missing: Option<Vec<u64>>,
    /// The shortlist's sums.
    before: &'a [u64],
}

pub struct Scan<'a> {
    query: &'a Query<'a>,
    sums: GroupSums<'a>,
    coarse: Option<&'a CoarseBins<'a>>,
    data: &'a BinnedTable<'a>,
    buffers: &'a mut Buffers,
    members: &'a mut Members,
    /// The best gain so far. A later cut, or a higher feature, that is no better cannot win a tie.
    record: f64,
    found: Vec<Found>,
    grouped_lane: Option<usize>,
}

impl<'a> Scan<'a> {
    pub fn new(
        query: &'a Query<'a>,
        (sums, coarse): (GroupSums<'a>, Option<&'a CoarseBins<'a>>),
        data: &'a BinnedTable<'a>,
        buffers: &'a mut Buffers,
        members: &'a mut Members,
    ) -> Self {
        let (record, found) = (query.least_gain, Vec::new());
        Self { query, sums, coarse, data, buffers, members, record, found, grouped_lane: None }
    }

    /// The splits in one group's `promising` bins that could win, in the order that breaks ties.
    pub fn best_thresholds(
        mut self,
        promising: &[CandidateBin],
        sums: &[u64],
    ) -> impl Iterator<Item = Candidate> {
        for lane in 0..self.sums.group.columns.len() {
            let mut bins = promising.iter().filter(|bin| usize::from(bin.lane) == lane).peekable();
            if bins.peek().is_some() {
                self.scan_lane(lane, bins, sums);
            }
        }
        let cutoff = self.query.cutoff();
        let found =
            std::mem::take(&mut self.found).into_iter().filter(move |found| found.gain >= cutoff);
        found.map(move |found| self.candidate(found))
    }

    /// The bound that a bin needs to be worth a look.
    fn need(&self) -> f64 {
        // On a plateau the first cut wins. Rounding must not make the rest look better.
        self.query.cutoff().max(self.record + tolerance(self.record) / 4096.0)
    }

    fn scan_lane<'h>(
        &mut self,
        lane: usize,
        bins: impl Iterator<Item = &'h CandidateBin>,
        before: &[u64],
    ) {
        let (query, sums) = (self.query, self.sums);
        if let Some(&direction) = query.rules.directions.get(sums.group.columns[lane]) {
            self.buffers.directions.fill(direction.into());
        }
        let missing = query.is_filled(sums, 0, lane).then(|| query.cell(sums, 0, lane).collect());
        let lane = Lane { index: lane, missing, before };
        self.members.clear();
        for &CandidateBin { bin, bound, sums_at, .. } in bins {
            let open = OpenBin { bin: bin.into(), start: self.members.rows.len(), sums_at };
            if bound < self.need() {
                continue;
            } else if bin > 0 && sums.group.is_mixed(open.bin, lane.index) {
                // Bins share a tile until it is half full.
                self.members.open.push(open);
                self.list_members(open.bin, lane.index);
                if self.members.rows.len() >= TILE / 2 {
                    self.try_members(&lane);
                }
                continue;
            }
            self.try_members(&lane);
            if bin == 0 {
                self.try_missing_alone(lane.index);
            } else {
                let after = self.after(open, &lane);
                self.buffers.tile.iter_mut().zip(after).for_each(|(cuts, sum)| cuts.0[0] = sum);
                self.try_cuts(1, &lane, |scan, _| scan.edge(open, &lane));
            }
        }
        self.try_members(&lane);
    }

    /// The sums of the lane's present rows, up to and with a bin's.
    fn after<'l>(&self, open: OpenBin, lane: &Lane<'l>) -> impl Iterator<Item = u64> + use<'a, 'l> {
        let own = self.query.cell(self.sums, open.bin, lane.index);
        own.zip(&lane.before[open.sums_at..]).map(|(own, before)| own + before)
    }

    /// The cut after a bin, unless no present row of the node comes later.
    fn edge(&self, open: OpenBin, lane: &Lane) -> Option<Place> {
        let missing = self.query.cell(self.sums, 0, lane.index);
        let so_far =
            self.after(open, lane).zip(missing).map(|(present, missing)| present + missing);
        let is_last = so_far.eq(self.query.totals.iter().copied());
        (!is_last).then_some(Place::After(open.bin))
    }

    fn try_missing_alone(&mut self, lane: usize) {
        let query = self.query;
        let missing = query.cell(self.sums, 0, lane);
        let left: Vec<u64> =
            query.totals.iter().zip(missing).map(|(all, missing)| all - missing).collect();
        self.buffers.tile.iter_mut().zip(&left).for_each(|(sums, &sum)| sums.0[0] = sum);
        query.gains(&self.buffers.tile, 0..1, &FREE, &mut self.buffers.gains[0]);
        let gain = self.buffers.gains[0][0];
        self.note(Found { gain, lane, place: Place::End, missing_left: Some(false), left });
    }

    /// Tries the cut after each row of the open bins, and closes them.
    fn try_members(&mut self, lane: &Lane) {
        let (query, n_rows) = (self.query, self.members.rows.len());
        let mut running = std::mem::take(&mut self.buffers.running);
        running.clear();
        running.resize(query.totals.len(), 0);
        for first in (0..n_rows).step_by(TILE) {
            let rows = first..n_rows.min(first + TILE);
            self.write_amounts(rows.clone(), lane);
            accumulate(&mut self.buffers.tile, rows.len(), &mut running);
            self.try_cuts(rows.len(), lane, |scan, cut| {
                let (Members { rows, ranks, open, .. }, at) = (&*scan.members, first + cut);
                let next = open.partition_point(|open| open.start <= at);
                if at + 1 == open.get(next).map_or(n_rows, |next| next.start) {
                    return scan.edge(open[next - 1], lane);
                }
                (ranks[at] < ranks[at + 1]).then_some(Place::Inside(rows[at], rows[at + 1]))
            });
        }
        self.buffers.running = running;
        self.members.clear();
    }

    /// Fills the tile with the amounts of some members.
    ///
    /// Bins that were not opened lie between those that were. Their sums go to the next bin's first
    /// row, so that one running sum is right at every cut.
    fn write_amounts(&mut self, members: Range<usize>, lane: &Lane) {
        let (query, Members { rows, entries, open, .. }) = (self.query, &mut *self.members);
        entries.rows.clear();
        entries.rows.extend(&rows[members.clone()]);
        let mut rounded = None;
        for ((place, &component), Sums(out)) in
            query.components.iter().enumerate().zip(&mut self.buffers.tile)
        {
            let layer = query.stats.layer_of(component);
            if rounded.replace(layer) != Some(layer) {
                query.stats.round(layer, &query.node.fixed, entries);
            }
            entries.spread(query.stats.span(), component, out);
            let mut reached = 0;
            for open in &*open {
                let before = lane.before[open.sums_at + place];
                if members.contains(&open.start) {
                    out[open.start - members.start] += before - reached;
                }
                reached = before + self.sums.get(component, open.bin, lane.index);
            }
        }
    }

    fn list_members(&mut self, bin: usize, lane: usize) {
        let column = self.sums.group.columns[lane];
        if let Some(coarse) = self.coarse {
            if self.grouped_lane.replace(lane) != Some(lane) {
                self.members.group(&self.query.node.rows, self.query.stats, coarse, lane);
            }
            return self.members.sort(bin, self.data.table(), column);
        }
        self.data.sorted(column, bin, &mut self.members.sorted);
        self.members.list(&self.query.node.rows, self.query.stats);
    }

    /// Weighs the tile's cuts, with the missing rows on each side. `place` says which are real.
    fn try_cuts(
        &mut self,
        n_cuts: usize,
        lane: &Lane,
        place: impl Fn(&Self, usize) -> Option<Place>,
    ) {
        let (query, Buffers { tile, gains, directions, .. }) = (self.query, &mut *self.buffers);
        query.gains(tile, 0..n_cuts, directions, &mut gains[0]);
        if let Some(missing) = &lane.missing {
            for (Sums(cuts), missing) in tile.iter_mut().zip(missing) {
                cuts[..n_cuts].iter_mut().for_each(|sum| *sum += missing);
            }
            query.gains(tile, 0..n_cuts, directions, &mut gains[1]);
        }
        let sides: &[bool] = if lane.missing.is_some() { &[true, false] } else { &[false] };
        let promising = |scan: &Self, side: bool| {
            reaching(&scan.buffers.gains[usize::from(side)], scan.need())
                & Bits::MAX >> (TILE - n_cuts)
        };
        // Most of a rising run of records is beaten within the tile, so learn the best first.
        let mut best = f64::MIN;
        for &side in sides {
            for cut in cuts_in(promising(self, side)) {
                let gain = self.buffers.gains[usize::from(side)][cut];
                best = if gain > best && place(self, cut).is_some() { gain } else { best };
            }
        }
        if best == f64::MIN {
            return;
        }
        query.report_gain(best);
        for cut in cuts_in(sides.iter().fold(0, |cuts, &side| cuts | promising(self, side))) {
            let Some(place) = place(self, cut) else { continue };
            for &missing_left in sides {
                let missing = lane.missing.as_deref();
                let on_right =
                    |at: usize| missing.filter(|_| !missing_left).map_or(0, |missing| missing[at]);
                let gain = self.buffers.gains[usize::from(missing_left)][cut];
                if gain >= self.need() {
                    let left = (0..query.totals.len())
                        .map(|at| self.buffers.tile[at].0[cut] - on_right(at))
                        .collect();
                    let missing_left = missing.map(|_| missing_left);
                    self.note(Found { gain, lane: lane.index, place, missing_left, left });
                }
            }
        }
    }

    fn note(&mut self, found: Found) {
        if found.gain >= self.need() {
            self.record = found.gain;
            self.query.report_gain(found.gain);
            self.found.push(found);
        }
    }

    fn candidate(&mut self, found: Found) -> Candidate {
        let (table, feature) = (self.data.table(), self.sums.group.columns[found.lane]);
        let neighbours = match found.place {
            Place::Inside(low, high) => {
                Some([low, high].map(|row| table.get(row as usize, feature)))
            }
            Place::After(low) => {
                let is_filled = |&bin: &usize| self.query.is_filled(self.sums, bin, found.lane);
                let high = (low + 1..self.sums.group.n_bins()).find(is_filled);
                let high = high.expect("the cut has rows on its right");
                let low = self.extreme(low, found.lane, <[_]>::last);
                Some([low, self.extreme(high, found.lane, <[_]>::first)])
            }
            Place::End => None,
        };
        let test = neighbours.map_or(Test::Present, |[low, high]| Test::between(low, high));
        let digits = neighbours.and_then(|[low, high]| test.digits_to_part(low, high));
        let missing_left =
            found.missing_left.unwrap_or_else(|| self.query.is_left_heavier(&found.left));
        let question = Question { feature, test, missing_left };
        Candidate { digits, ..self.query.candidate(question, &found.left, found.gain, found.gain) }
    }

    /// The value at one end of the node's rows in a bin that holds some.
    fn extreme(&mut self, bin: usize, lane: usize, end: impl Fn(&[u32]) -> Option<&u32>) -> f64 {
        let column = self.sums.group.columns[lane];
        if !self.sums.group.is_mixed(bin, lane) {
            let bin = self.coarse.map_or(bin, |coarse| coarse.unmerged(bin, lane));
            return self.data.column(column).bins[bin].upper;
        }
        self.members.clear();
        self.list_members(bin, lane);
        self.data.table().get(*end(&self.members.rows).expect("the bin is filled") as usize, column)
    }
}
