//! The best thresholds of a group of numeric features: bound every bin, then scan the few that count.

use super::criterion::{Criterion, Direction, ILLEGAL};
use super::judge::{Judge, Sides, Sums};
use super::node::Candidate;
use super::query::tolerance;
use crate::base::lanes::{LANES, Reals, vectorized};
use crate::data::binned::BinnedTable;
use crate::data::question::{Question, Test};
use crate::data::rows::{Mask, RowSet};

/// Buffers that a shard's scans reuse.
#[derive(Default)]
pub struct Scratch {
    /// For each bin, the most that a cut inside it or just after it can gain.
    bounds: Vec<Reals<LANES>>,
    /// The rows of the node being scanned, if it keeps only a list. Otherwise all zeros.
    members: Mask,
    has_members: bool,
}

impl Scratch {
    fn members<'a>(&'a mut self, rows: &'a RowSet, n_rows: usize) -> &'a Mask {
        match rows {
            RowSet::Many { mask, .. } => mask,
            RowSet::Few(rows) => {
                if !std::mem::replace(&mut self.has_members, true) {
                    self.members.0.resize(n_rows.div_ceil(64), 0);
                    self.members.flip(rows.iter().copied());
                }
                &self.members
            }
        }
    }

    /// Ends the scans of a node.
    pub fn forget(&mut self, rows: &RowSet) {
        if let (RowSet::Few(rows), true) = (rows, std::mem::take(&mut self.has_members)) {
            self.members.flip(rows.iter().copied());
        }
    }
}

#[derive(Clone, Copy)]
enum Place {
    /// Between the values of two rows.
    Inside(u32, u32),
    /// After the node's last row in a bin.
    After(usize),
    /// Between the present values and the missing ones.
    End,
}

struct Found<C: Criterion> {
    gain: f64,
    lane: usize,
    place: Place,
    /// Nothing if the node has no missing value to learn from.
    missing_left: Option<bool>,
    left: Sums<C, 1>,
}

struct Scan<'a, 'q, C: Criterion> {
    judge: &'a Judge<'q, C>,
    data: &'a BinnedTable<'a>,
    missing: Sums<C, LANES>,
    directions: Direction<LANES>,
    /// Each lane's best gain so far. A later cut that is no better can never win a tie.
    records: [f64; LANES],
    found: Vec<Found<C>>,
    sides: Sides<C, 1>,
    spare: Sums<C, 1>,
}

/// The group's splits that could win, in the order that breaks ties. `usable` marks the lanes to try.
pub fn best_thresholds<'a, C: Criterion>(
    judge: &Judge<'a, C>,
    data: &BinnedTable,
    usable: [bool; LANES],
    directions: Direction<LANES>,
    scratch: &mut Scratch,
) -> Vec<Candidate> {
    scratch.bounds.resize(judge.group.n_bins().max(scratch.bounds.len()), Reals::splat(ILLEGAL));
    let bounds = &mut scratch.bounds[..judge.group.n_bins()];
    let (missing, floor, ceiling) = vectorized(
        #[inline(always)]
        || bound_bins(judge, directions, bounds),
    );
    floor
        .where_else(|lane| usable[lane], ILLEGAL)
        .0
        .into_iter()
        .for_each(|gain| judge.query.raise_floor(gain));
    let cutoff = judge.query.cutoff();
    let lanes: [bool; LANES] =
        std::array::from_fn(|lane| usable[lane] && ceiling.0[lane] >= cutoff);
    if !lanes.contains(&true) {
        return Vec::new();
    }
    let records = lanes.map(|is_open| if is_open { judge.query.least_gain } else { f64::INFINITY });
    let mut scan = Scan {
        judge,
        data,
        missing,
        directions,
        records,
        found: Vec::new(),
        sides: judge.sides(),
        spare: judge.zero(),
    };
    scan.run(scratch);
    scan.into_candidates(scratch)
}

/// Fills `bounds`. Returns the missing rows' sums, each lane's best edge, and its highest bound.
#[inline(always)]
fn bound_bins<C: Criterion>(
    judge: &Judge<C>,
    directions: Direction<LANES>,
    bounds: &mut [Reals<LANES>],
) -> (Sums<C, LANES>, Reals<LANES>, Reals<LANES>) {
    let mut missing = judge.zero();
    let has_missing = judge.add_bin(&mut missing, 0).0 != [0; LANES];
    let (mut before, mut after) = (judge.sides(), judge.sides());
    let mut floor =
        if has_missing { judge.gain(&missing, &mut after, None) } else { Reals::splat(ILLEGAL) };
    let mut ceiling = floor;
    for missing_left in [false, true].into_iter().take(1 + usize::from(has_missing)) {
        let mut left = if missing_left { missing.clone() } else { judge.zero() };
        judge.weigh(&left, &mut before);
        for (bin, (slot, &mixed)) in bounds.iter_mut().zip(&judge.group.mixed).enumerate().skip(1) {
            let filled = judge.add_bin(&mut left, bin);
            let mut bound = judge.gain(&left, &mut after, directions);
            floor = floor.max(bound);
            if mixed != 0 {
                let inside = judge.criterion.bound(before.cut(), after.cut(), directions);
                bound = bound
                    .max(inside.where_else(|lane| u64::from(mixed) & (1 << lane) != 0, ILLEGAL));
            }
            bound = bound.where_else(|lane| filled.0[lane] != 0, ILLEGAL);
            ceiling = ceiling.max(bound);
            *slot = if missing_left { slot.max(bound) } else { bound };
            std::mem::swap(&mut before, &mut after);
        }
    }
    (missing, floor, ceiling)
}

impl<C: Criterion> Scan<'_, '_, C> {
    /// The bound that a bin needs to be worth a look, in each lane.
    fn needs(&self) -> Reals<LANES> {
        let cutoff = self.judge.query.cutoff();
        // On a plateau the first cut wins. Rounding must not make the rest look better.
        Reals::each(|lane| cutoff.max(self.records[lane] + tolerance(self.records[lane]) / 1024.0))
    }

    fn run(&mut self, scratch: &mut Scratch) {
        let judge = self.judge;
        let mut places = Vec::new();
        let (mut left, mut start) = (judge.zero::<LANES>(), 1);
        loop {
            let (needs, bounds) = (self.needs(), &scratch.bounds[..judge.group.n_bins()]);
            let next = vectorized(
                #[inline(always)]
                || {
                    let bin = (start..bounds.len())
                        .find(|&bin| (bounds[bin] - needs).any_at_least(0.0))?;
                    (start..=bin).for_each(|bin| _ = judge.add_bin(&mut left, bin));
                    Some((bin, bounds[bin]))
                },
            );
            let Some((bin, bounds)) = next else { break };
            for lane in (0..LANES).filter(|&lane| bounds.0[lane] >= needs.0[lane]) {
                let (present, missing) = (judge.lane(&left, lane), judge.lane(&self.missing, lane));
                let missing = (missing.filled().0[0] != 0).then_some(&missing);
                if judge.group.mixed[bin] >> lane & 1 == 1 {
                    self.open(bin, lane, present.clone(), missing, &mut places, scratch);
                }
                if (bin + 1..judge.group.n_bins()).any(|later| judge.is_filled(later, lane)) {
                    self.try_cut(lane, Place::After(bin), &present, missing);
                }
            }
            start = bin + 1;
        }
        for lane in (0..LANES).filter(|&lane| judge.is_filled(0, lane)) {
            let mut present = judge.totals.clone();
            present.merge(&judge.lane(&self.missing, lane), |all, missing| all - missing);
            let gain = judge.gain(&present, &mut self.sides, None).0[0];
            self.record(gain, lane, Place::End, Some(false), |_| present.clone());
        }
    }

    /// Tries every cut between the node's rows in a bin. `present` sums the bins up to and with it.
    fn open(
        &mut self,
        bin: usize,
        lane: usize,
        mut present: Sums<C, 1>,
        missing: Option<&Sums<C, 1>>,
        places: &mut Vec<usize>,
        scratch: &mut Scratch,
    ) {
        let (judge, data, query) = (self.judge, self.data, self.judge.query);
        if places.is_empty() {
            places.resize(query.node.totals.len(), 0);
            (0..query.units.len()).for_each(|at| places[Judge::<C>::component(query, at)] = at);
        }
        present.merge(&judge.cell(bin, lane), |sum, inside| sum - inside);
        let members = scratch.members(&query.node.rows, data.n_rows());
        let column = judge.group.columns[lane];
        let (mut previous, mut has_risen) = (None, false);
        for entry in data.column(column).sorted(bin, data.table(), column) {
            has_risen |= entry.has_new_value();
            let row = entry.row();
            if members.contains(row) && query.stats.exists(row as usize) {
                if let (Some(previous), true) = (previous, has_risen) {
                    self.try_cut(lane, Place::Inside(previous, row), &present, missing);
                }
                judge.add_row(&mut present, row as usize, places);
                (previous, has_risen) = (Some(row), false);
            }
        }
    }

    #[inline(always)]
    fn try_cut(
        &mut self,
        lane: usize,
        place: Place,
        present: &Sums<C, 1>,
        missing: Option<&Sums<C, 1>>,
    ) {
        let direction = self.directions.map(|all| Reals::splat(all.0[lane]));
        if let Some(missing) = missing {
            self.spare.merge(present, |_, present| present);
            self.spare.merge(missing, |present, missing| present + missing);
            let gain = self.judge.gain(&self.spare, &mut self.sides, direction).0[0];
            self.record(gain, lane, place, Some(true), |scan| scan.spare.clone());
        }
        let gain = self.judge.gain(present, &mut self.sides, direction).0[0];
        self.record(gain, lane, place, missing.map(|_| false), |_| present.clone());
    }

    #[inline(always)]
    fn record(
        &mut self,
        gain: f64,
        lane: usize,
        place: Place,
        missing_left: Option<bool>,
        left: impl Fn(&Self) -> Sums<C, 1>,
    ) {
        if gain > self.records[lane] && gain >= self.judge.query.cutoff() {
            self.records[lane] = gain;
            self.judge.query.raise_floor(gain);
            self.found.push(Found { gain, lane, place, missing_left, left: left(self) });
        }
    }

    fn into_candidates(mut self, scratch: &mut Scratch) -> Vec<Candidate> {
        let mut found = std::mem::take(&mut self.found);
        found.sort_by_key(|found| found.lane);
        let mut record = self.judge.query.cutoff().next_down();
        found.retain(|found| found.gain > record && (record = found.gain, true).1);
        let candidate = |found: &Found<C>| {
            let feature = self.judge.group.columns[found.lane];
            let value = |row: u32| self.data.table().get(row as usize, feature);
            let test = match found.place {
                Place::Inside(low, high) => Test::between(value(low), value(high)),
                Place::After(bin) => {
                    let next = (bin + 1..)
                        .find(|&later| self.judge.is_filled(later, found.lane))
                        .unwrap_or(bin);
                    Test::between(
                        self.extremes(bin, feature, scratch)[1],
                        self.extremes(next, feature, scratch)[0],
                    )
                }
                Place::End => Test::Present,
            };
            let missing_left =
                found.missing_left.unwrap_or_else(|| self.judge.is_left_heavier(&found.left));
            self.judge.candidate(
                Question { feature, test, missing_left },
                &found.left,
                found.gain,
                found.gain,
            )
        };
        found.iter().map(candidate).collect()
    }

    /// The lowest and highest value of the node's rows in a bin that holds some.
    fn extremes(&self, bin: usize, feature: usize, scratch: &mut Scratch) -> [f64; 2] {
        let (query, table) = (self.judge.query, self.data.table());
        let mut column = self.data.column(feature);
        let upper = column.bins[bin].upper;
        if column.bins[bin].is_pure {
            return [upper; 2];
        }
        let members = scratch.members(&query.node.rows, table.n_rows());
        let rows = column.sorted(bin, table, feature).iter().map(|entry| entry.row());
        let mut rows =
            rows.filter(|&row| members.contains(row) && query.stats.exists(row as usize));
        let first = rows.next();
        [first, rows.next_back().or(first)]
            .map(|row| row.map_or(upper, |row| table.get(row as usize, feature)))
    }
}
