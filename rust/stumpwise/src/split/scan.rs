//! The second pass over a numeric feature: try every cut in the few bins whose bound could win.

use super::bounds::{Buffers, FREE};
use super::cuts::{TILE, accumulate};
use super::histogram::GroupSums;
use super::members::Members;
use super::node::Candidate;
use super::query::{Query, tolerance};
use super::zoom::Zoom;
use crate::base::lanes::LANES;
use crate::data::binned::BinnedTable;
use crate::data::question::{Question, Test};

#[derive(Clone, Copy)]
enum Place {
    /// Between the values of two rows.
    Inside(u32, u32),
    /// Between two bins, with none of the node's rows in any bin between them.
    Between(usize, usize),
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

pub struct Scan<'a> {
    query: &'a Query<'a>,
    sums: GroupSums<'a>,
    zoom: Option<&'a Zoom<'a>>,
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
        (sums, zoom): (GroupSums<'a>, Option<&'a Zoom<'a>>),
        data: &'a BinnedTable<'a>,
        buffers: &'a mut Buffers,
        members: &'a mut Members,
    ) -> Self {
        Self {
            query,
            sums,
            zoom,
            data,
            buffers,
            members,
            record: query.least_gain,
            found: Vec::new(),
            grouped_lane: None,
        }
    }

    /// The splits of the group just bounded that could win, in the order that breaks ties.
    pub fn best_thresholds(mut self, ceilings: [f64; LANES]) -> Vec<Candidate> {
        for (lane, ceiling) in ceilings.into_iter().enumerate() {
            if ceiling >= self.need() {
                self.scan_lane(lane);
            }
        }
        let cutoff = self.query.cutoff();
        let found =
            std::mem::take(&mut self.found).into_iter().filter(|found| found.gain >= cutoff);
        found.map(|found| self.candidate(found)).collect()
    }

    /// The bound that a bin needs to be worth a look.
    fn need(&self) -> f64 {
        // On a plateau the first cut wins. Rounding must not make the rest look better.
        self.query.cutoff().max(self.record + tolerance(self.record) / 4096.0)
    }

    fn scan_lane(&mut self, lane: usize) {
        let (query, sums) = (self.query, self.sums);
        let (n_bins, column) = (sums.group.n_bins(), sums.group.columns[lane]);
        if let Some(&direction) = query.rules.directions.get(column) {
            self.buffers.directions.fill(direction.into());
        }
        let missing: Option<Vec<u64>> =
            query.is_filled(sums, 0, lane).then(|| query.cell(sums, 0, lane).collect());
        let (mut present, mut next) = (vec![0; query.totals.len()], 1);
        let (mut need, mut from) = (self.need(), 1);
        while let Some(bin) = self.next_hopeful(from, lane, need) {
            let is_mixed = sums.group.mixed[bin * LANES + lane];
            for (sum, &component) in present.iter_mut().zip(&query.components) {
                *sum += sums.total(component, next..bin + usize::from(!is_mixed), lane);
            }
            let later = (bin + 1..n_bins).find(|&later| query.is_filled(sums, later, lane));
            let edge = later.map(|later| Place::Between(bin, later));
            if is_mixed {
                self.open(bin, lane, &mut present, missing.as_deref(), edge);
            } else {
                self.buffers.tile.iter_mut().zip(&present).for_each(|(sums, &sum)| sums.0[0] = sum);
                self.try_cuts(1, lane, missing.as_deref(), |_, _| edge);
            }
            (need, next, from) = (self.need(), bin + 1, later.unwrap_or(n_bins));
        }
        if let Some(missing) = missing {
            let present: Vec<u64> =
                query.totals.iter().zip(missing).map(|(all, missing)| all - missing).collect();
            self.buffers.tile.iter_mut().zip(&present).for_each(|(sums, &sum)| sums.0[0] = sum);
            query.gains(&self.buffers.tile, 0..1, &FREE, &mut self.buffers.gains[0]);
            self.note(Found {
                gain: self.buffers.gains[0][0],
                lane,
                place: Place::End,
                missing_left: Some(false),
                left: present,
            });
        }
    }

    /// The first bin from `from` on that has rows of the node, and a bound of at least `need`.
    fn next_hopeful(&self, from: usize, lane: usize, need: f64) -> Option<usize> {
        let lines = &self.buffers.bounds.as_chunks::<LANES>().0[from..self.sums.group.n_bins()];
        let mut hopeful = lines
            .iter()
            .zip(from..)
            .filter(|(line, _)| line[lane % LANES] >= need)
            .map(|(_, bin)| bin);
        hopeful.find(|&bin| self.query.is_filled(self.sums, bin, lane))
    }

    /// Tries the cut after each of the node's rows in a bin, and adds those rows to `present`.
    fn open(
        &mut self,
        bin: usize,
        lane: usize,
        present: &mut [u64],
        missing: Option<&[u64]>,
        edge: Option<Place>,
    ) {
        let query = self.query;
        self.list_members(bin, lane);
        for first in (0..self.members.rows.len()).step_by(TILE) {
            let n_cuts = TILE.min(self.members.rows.len() - first);
            let rows = &self.members.rows[first..first + n_cuts];
            query.stats.amounts(rows, &query.components, &query.node.grid, &mut self.buffers.tile);
            accumulate(&mut self.buffers.tile, n_cuts, present);
            self.try_cuts(n_cuts, lane, missing, |Members { rows, ranks, .. }, cut| {
                match (first + cut, rows.get(first + cut + 1)) {
                    (at, Some(&above)) => {
                        (ranks[at] < ranks[at + 1]).then_some(Place::Inside(rows[at], above))
                    }
                    _ => edge,
                }
            });
        }
    }

    fn list_members(&mut self, bin: usize, lane: usize) {
        let column = self.sums.group.columns[lane];
        if let Some(zoom) = self.zoom {
            if self.grouped_lane.replace(lane) != Some(lane) {
                self.members.group(&self.query.node.rows, self.query.stats, zoom, lane);
            }
            return self.members.sort(bin, |row| self.data.table().get(row as usize, column));
        }
        let mut binned = self.data.column(column);
        self.members.list(
            binned.sorted(bin, self.data.table(), column),
            &self.query.node.rows,
            self.query.stats,
        );
    }

    /// Weighs the tile's cuts, with the missing rows on each side. `place` says which are real.
    fn try_cuts(
        &mut self,
        n_cuts: usize,
        lane: usize,
        missing: Option<&[u64]>,
        place: impl Fn(&Members, usize) -> Option<Place>,
    ) {
        let (query, Buffers { tile, gains, directions, .. }) = (self.query, &mut *self.buffers);
        query.gains(tile, 0..n_cuts, directions, &mut gains[0]);
        if let Some(missing) = missing {
            tile.iter_mut().zip(missing).for_each(|(sums, missing)| {
                sums.0[..n_cuts].iter_mut().for_each(|sum| *sum += missing)
            });
            query.gains(tile, 0..n_cuts, directions, &mut gains[1]);
        }
        let (sides, mut need): (&[bool], _) =
            (if missing.is_some() { &[true, false] } else { &[false] }, self.need());
        let could_win = |&side: &bool| {
            self.buffers.gains[usize::from(side)][..n_cuts]
                .iter()
                .fold(false, |any, &gain| any | (gain >= need))
        };
        if !sides.iter().any(could_win) {
            return;
        }
        // Most of a rising run of records is beaten within the tile, so learn the best first.
        for (cut, &side) in (0..n_cuts).flat_map(|cut| sides.iter().map(move |side| (cut, side))) {
            let gain = self.buffers.gains[usize::from(side)][cut];
            if gain > need && place(self.members, cut).is_some() {
                need = gain;
                query.raise_floor(gain);
            }
        }
        let need = self.need();
        for (cut, &missing_left) in
            (0..n_cuts).flat_map(|cut| sides.iter().map(move |side| (cut, side)))
        {
            let gain = self.buffers.gains[usize::from(missing_left)][cut];
            if let (true, Some(place)) = (gain >= need, place(self.members, cut)) {
                let on_right =
                    |at: usize| missing.filter(|_| !missing_left).map_or(0, |missing| missing[at]);
                let left = (0..query.totals.len())
                    .map(|at| self.buffers.tile[at].0[cut] - on_right(at))
                    .collect();
                self.note(Found {
                    gain,
                    lane,
                    place,
                    missing_left: missing.map(|_| missing_left),
                    left,
                });
            }
        }
    }

    fn note(&mut self, found: Found) {
        if found.gain >= self.need() {
            self.record = found.gain;
            self.query.raise_floor(found.gain);
            self.found.push(found);
        }
    }

    fn candidate(&mut self, found: Found) -> Candidate {
        let (table, feature) = (self.data.table(), self.sums.group.columns[found.lane]);
        let test = match found.place {
            Place::Inside(low, high) => {
                Test::between(table.get(low as usize, feature), table.get(high as usize, feature))
            }
            Place::Between(low, high) => Test::between(
                self.extreme(low, found.lane, <[_]>::last),
                self.extreme(high, found.lane, <[_]>::first),
            ),
            Place::End => Test::Present,
        };
        let missing_left =
            found.missing_left.unwrap_or_else(|| self.query.is_left_heavier(&found.left));
        self.query.candidate(
            Question { feature, test, missing_left },
            &found.left,
            found.gain,
            found.gain,
        )
    }

    /// The value at one end of the node's rows in a bin that holds some.
    fn extreme(&mut self, bin: usize, lane: usize, end: impl Fn(&[u32]) -> Option<&u32>) -> f64 {
        let column = self.sums.group.columns[lane];
        if !self.sums.group.mixed[bin * LANES + lane] {
            return self.data.column(column).bins
                [self.zoom.map_or(bin, |zoom| zoom.unmerged(bin, lane))]
            .upper;
        }
        self.list_members(bin, lane);
        self.data.table().get(*end(&self.members.rows).expect("the bin is filled") as usize, column)
    }
}
