//! Tries every cut of a numeric column in the few bins whose bound could win.
//!
//! The bins become a list of *items*, with a cut after each. An item is a row, a whole bin of equal
//! values, or the gap of unopened bins before one that was opened.

use std::iter::{repeat_n, zip};
use std::ops::Range;

use super::members::Members;
use crate::binning::{BinnedTable, Layout, SortedRow, Strip};
use crate::data::{Question, Test};
use crate::split::criterion::{Directions, EDGE, Sums, TILE};
use crate::split::histogram::{CoarseBins, Histogram};
use crate::split::node::Candidate;
use crate::split::prune::{CandidateBin, Segments};
use crate::split::query::{Query, tolerance};
use crate::split::stats::{PerComponent, to_fixed};
use crate::util::{checkpoint, vectorized};

/// The most items that are weighed at once.
const WINDOW: usize = 4 * TILE;
/// With more, a window takes long enough for a checkpoint to cost nothing.
const MANY_CLASSES: usize = 16;

#[derive(Clone, Copy)]
enum CutAt {
    /// Between the values of two rows.
    Inside(u32, u32),
    /// Between this bin and the next that has rows of the node.
    After(usize),
    /// Between the present values and the missing ones.
    End,
}

struct Record {
    gain: f64,
    /// The column's place in its shard.
    place: usize,
    at: CutAt,
    /// Nothing if the node has no missing value to learn from.
    missing_left: Option<bool>,
    left: PerComponent<u64>,
}

#[derive(Clone, Copy)]
struct OpenBin {
    bin: usize,
    /// Its first item, which is the gap before it or, for equal values, the gap and the bin.
    start: usize,
    /// Where the shortlist has the sums at its ends.
    sums_at: usize,
}

/// What scans reuse.
#[repr(align(128))]
pub struct Buffers {
    pub members: Members,
    pub segments: Segments,
    pub gains: [f64; TILE],
    open: Vec<OpenBin>,
    records: Vec<Record>,
    /// For the walker.
    ends: Vec<u64>,
    shares: Vec<f64>,
    /// One cut, with the missing rows on the left and on the right.
    sides: Sums,
    directions: Directions,
}

impl Default for Buffers {
    fn default() -> Self {
        let (members, segments, open, records, ends, shares, sides) = Default::default();
        let (gains, directions) = ([0.0; TILE], [0.0; TILE]);
        Self { members, segments, gains, open, records, ends, shares, sides, directions }
    }
}

/// A node's sums in one shard, and the rows behind them.
#[derive(Clone, Copy)]
pub struct Binned<'a> {
    pub data: &'a BinnedTable<'a>,
    pub layout: &'a Layout,
    pub coarse: Option<&'a CoarseBins<'a>>,
    pub histogram: &'a Histogram,
    /// The shortlist's sums.
    pub before: &'a [u64],
}

pub struct Scan<'a> {
    query: &'a Query<'a>,
    binned: Binned<'a>,
    pub buffers: &'a mut Buffers,
    place: usize,
    strip: Strip,
    /// The best gain so far, and its column. A later cut that is no better cannot win a tie.
    record: (f64, usize),
    grouped_place: Option<usize>,
}

impl<'a> Scan<'a> {
    pub fn new(query: &'a Query<'a>, binned: Binned<'a>, buffers: &'a mut Buffers) -> Self {
        let (strip, record) = (binned.layout.strips[0], (query.least_gain, 0));
        buffers.sides.make_room(query.totals.len(), 2);
        Self { query, binned, buffers, place: 0, strip, record, grouped_place: None }
    }

    /// The bound that a bin needs to be worth a look.
    fn need(&self) -> f64 {
        let is_later = self.strip.column() >= self.record.1;
        let record = if is_later { self.record.0 } else { self.query.least_gain };
        // On a plateau the first cut wins. Rounding must not make the rest look better.
        self.query.cutoff().max(record + tolerance(record) / 4096.0)
    }

    /// Tries the shortlisted bins of one column.
    pub fn try_bins(&mut self, bins: &[CandidateBin]) {
        self.place = bins[0].place as usize;
        self.strip = self.binned.layout.strips[self.place];
        self.buffers.members.rows.clear();
        for &CandidateBin { bin, bound, sums_at, .. } in bins {
            if bin == 0 {
                self.try_items();
                self.try_missing_alone();
            } else if bound >= self.need() {
                let start = self.buffers.members.rows.len();
                self.buffers.members.rows.push(SortedRow::PLACEHOLDER);
                if self.is_mixed(bin) && !self.list_members(bin, Some(sums_at)) {
                    self.buffers.members.rows.truncate(start);
                    continue;
                }
                self.buffers.open.push(OpenBin { bin, start, sums_at });
                if self.buffers.members.rows.len() >= WINDOW / 2 {
                    if self.query.totals.len() > MANY_CLASSES {
                        checkpoint();
                    }
                    self.try_items();
                }
            }
        }
        self.try_items();
    }

    /// The splits that could win, in the order that breaks ties within a column.
    pub fn finish(mut self, mut keep: impl FnMut(Candidate)) {
        let (mut records, cutoff) =
            (std::mem::take(&mut self.buffers.records), self.query.cutoff());
        for record in records.drain(..).filter(|record| record.gain >= cutoff) {
            keep(self.candidate(record));
        }
        self.buffers.records = records;
    }

    fn is_mixed(&self, bin: usize) -> bool {
        self.binned.layout.is_mixed[self.strip.cell(bin)]
    }

    fn sums_of(&self, bin: usize) -> impl Iterator<Item = u64> + use<'a> {
        self.query.cell(self.binned.histogram, self.strip.cell(bin))
    }

    fn try_missing_alone(&mut self) {
        let present = zip(&self.query.totals, self.sums_of(0)).map(|(all, missing)| all - missing);
        self.buffers.sides.set(0, present);
        self.weigh_sides(1, 0);
        self.note(0, CutAt::End, Some(false));
    }

    /// Tries the cut after each item, and closes the open bins.
    fn try_items(&mut self) {
        let (query, n_items) = (self.query, self.buffers.members.rows.len());
        for first in (0..n_items).step_by(WINDOW) {
            let items = first..n_items.min(first + WINDOW);
            self.write_kinds(items.clone());
            self.write_sums(items);
            self.buffers.segments.weigh(query, self.binned.histogram);
            for index in 0..self.buffers.segments.survivors.len() {
                let (segment, bound) = self.buffers.segments.survivors[index];
                if bound >= self.need() {
                    self.try_cut(first + segment, segment + 1);
                }
            }
        }
        self.buffers.members.rows.clear();
        self.buffers.open.clear();
    }

    /// A cut is real where the next item has a new value. The end of a gap was tried with its own bin.
    fn write_kinds(&mut self, items: Range<usize>) {
        let Buffers { members: Members { rows, .. }, segments, open, .. } = &mut *self.buffers;
        let next = &rows[items.start + 1..rows.len().min(items.end + 1)];
        let kinds = next.iter().map(|next| u8::from(next.has_new_value()) * EDGE);
        segments.clear();
        segments.push(
            (self.place, self.strip),
            0,
            kinds.chain(repeat_n(EDGE, items.len() - next.len())),
        );
        for open in open.iter().filter(|open| items.contains(&open.start)) {
            if self.binned.layout.is_mixed[self.strip.cell(open.bin)] {
                segments.kinds[open.start - items.start] = 0;
            }
        }
    }

    /// Gives the segments the running sums of some items, going on from those before them.
    fn write_sums(&mut self, items: Range<usize>) {
        let (query, width) = (self.query, self.query.totals.len());
        let Buffers { members, segments: Segments { sums, .. }, open, .. } = &mut *self.buffers;
        sums.make_room(width, items.len() + 1);
        for sums in &mut sums.0[..width] {
            sums[0] = if items.start == 0 { 0 } else { sums[WINDOW] };
        }
        sums.0[..width].iter_mut().for_each(|sums| sums[1..=items.len()].fill(0));
        write_amounts(query, &members.rows[items.clone()], sums);
        // A gap, or a bin of equal values, gets what the rows listed so far leave to be reached.
        let ends = |open: &OpenBin| self.binned.before[open.sums_at..][..2 * width].split_at(width);
        for (index, own) in open.iter().enumerate().filter(|(_, own)| items.contains(&own.start)) {
            let is_mixed = self.binned.layout.is_mixed[self.strip.cell(own.bin)];
            let end = if is_mixed { ends(own).0 } else { ends(own).1 };
            let reached =
                |place: usize| if index == 0 { 0 } else { ends(&open[index - 1]).1[place] };
            sums.set(
                1 + own.start - items.start,
                (0..width).map(|place| end[place] - reached(place)),
            );
        }
        sums.accumulate(width, items.len() + 1);
    }

    /// Lists a bin's rows. Given where the sums at its ends are, it may instead find that no cut in it can win.
    fn list_members(&mut self, bin: usize, sums_at: Option<usize>) -> bool {
        let (query, Binned { data, histogram, before, .. }, strip) =
            (self.query, self.binned, self.strip);
        let (need, width) = (self.need(), query.totals.len());
        let Buffers { members, ends, shares, .. } = &mut *self.buffers;
        let mut could_win = |rows: &[SortedRow]| {
            let (Some(walker), Some(at)) = (&query.walker, sums_at) else { return true };
            let (before, after) = before[at..][..2 * width].split_at(width);
            if walker.could_reach([before, after], rows, need, shares) {
                return true;
            }
            query.has_missing(histogram, strip) && {
                let missing = || query.cell(histogram, strip.cell(0));
                ends.clear();
                ends.extend(
                    zip(before, missing())
                        .chain(zip(after, missing()))
                        .map(|(sum, missing)| sum + missing),
                );
                walker.could_reach(ends.split_at(width).into(), rows, need, shares)
            }
        };
        let Some(coarse) = self.binned.coarse else {
            return members.list(query, (data, strip.column(), bin), could_win);
        };
        if self.grouped_place.replace(self.place) != Some(self.place) {
            members.group(query, coarse, self.place);
        }
        let start = members.rows.len();
        members.sort(data, strip.column(), bin);
        could_win(&members.rows[start..])
    }

    /// Works out the exact gain of the cut after `item`, whose sums are at `cut`.
    fn try_cut(&mut self, item: usize, cut: usize) {
        let (query, missing) = (self.query, self.sums_of(0));
        let Buffers { members: Members { rows, .. }, segments, open, sides, .. } =
            &mut *self.buffers;
        let width = query.totals.len();
        sides
            .set(0, zip(segments.sums.at(cut, width), missing).map(|(own, missing)| own + missing));
        sides.set(1, segments.sums.at(cut, width));
        // With every present row on the left, this is the cut that `try_missing_alone` tries.
        if sides.at(0, width).eq(query.totals.iter().copied()) {
            return;
        }
        let next = open.partition_point(|open| open.start <= item);
        let place = if item + 1 == open.get(next).map_or(rows.len(), |next| next.start) {
            CutAt::After(open[next - 1].bin)
        } else {
            CutAt::Inside(rows[item].row(), rows[item + 1].row())
        };
        self.weigh_sides(2, query.rules.directions.get(self.strip.column()).copied().unwrap_or(0));
        if query.has_missing(self.binned.histogram, self.strip) {
            self.note(0, place, Some(true));
            self.note(1, place, Some(false));
        } else {
            self.note(0, place, None);
        }
    }

    fn weigh_sides(&mut self, count: usize, direction: i8) {
        let Buffers { sides, directions, gains, .. } = &mut *self.buffers;
        directions[..count].fill(direction.into());
        self.query.gains(sides, 0..count, directions, gains);
    }

    fn note(&mut self, side: usize, at: CutAt, missing_left: Option<bool>) {
        let gain = self.buffers.gains[side];
        if gain >= self.need() {
            self.record = (gain, self.strip.column());
            self.query.report_gain(gain);
            let left = self.buffers.sides.at(side, self.query.totals.len()).collect();
            self.buffers.records.push(Record { gain, place: self.place, at, missing_left, left });
        }
    }

    fn candidate(&mut self, Record { gain, place, at, missing_left, left }: Record) -> Candidate {
        (self.place, self.strip) = (place, self.binned.layout.strips[place]);
        let (table, feature) = (self.binned.data.table(), self.strip.column());
        let neighbours = match at {
            CutAt::Inside(low, high) => {
                Some([low, high].map(|row| table.get(row as usize, feature)))
            }
            CutAt::After(low) => {
                let is_filled = |&bin: &usize| self.sums_of(bin).any(|sum| sum != 0);
                let high = (low + 1..self.strip.n_bins()).find(is_filled);
                let high = high.expect("the cut has rows on its right");
                Some([self.extreme(low, <[_]>::last), self.extreme(high, <[_]>::first)])
            }
            CutAt::End => None,
        };
        let test = neighbours.map_or(Test::Present, |[low, high]| Test::between(low, high));
        let digits = neighbours.and_then(|[low, high]| test.digits_to_part(low, high));
        let missing_left = missing_left.unwrap_or_else(|| self.query.is_left_heavier(&left));
        let question = Question { feature, test, missing_left };
        Candidate { digits, ..self.query.candidate(question, &left, gain, gain) }
    }

    /// The value at one end of the node's rows in a bin that holds some.
    fn extreme(&mut self, bin: usize, end: impl Fn(&[SortedRow]) -> Option<&SortedRow>) -> f64 {
        let (data, column) = (self.binned.data, self.strip.column());
        if !self.is_mixed(bin) {
            let bin = self.binned.coarse.map_or(bin, |coarse| coarse.unmerged(bin, self.place));
            return data.column(column).bins[bin].upper;
        }
        self.buffers.members.rows.clear();
        self.list_members(bin, None);
        let member = end(&self.buffers.members.rows).expect("the bin is filled");
        data.table().get(member.row() as usize, column)
    }
}

/// Writes what each row adds to its components, at the cuts from 1 on.
fn write_amounts(query: &Query, rows: &[SortedRow], Sums(sums): &mut Sums) {
    let (stats, to_units) = (query.stats, &query.node.fixed.to_units);
    let rows = || (1..).zip(rows.iter().map(|entry| entry.row() as usize));
    vectorized!(|| for (cut, row) in rows() {
        stats.for_each_stored(row, |component, value| {
            // A placeholder's row may be of a class that the node lacks.
            if let Some(place) = query.place_of(component) {
                sums[place][cut] = to_fixed(value, to_units[component]);
            }
        });
    });
    for (minimum, sums) in zip(stats.minimums, &mut sums[query.units.len()..]) {
        rows().for_each(|(cut, row)| sums[cut] = stats.amount(minimum, row));
    }
}
