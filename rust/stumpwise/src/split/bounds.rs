//! The first pass over numeric features: raise the best gain so far at bins' edges, and list the bins whose
//! bound still reaches it.

use super::cuts::{Bits, Directions, ILLEGAL, LINES, Sums, TILE, cuts_in, reaching};
use super::histogram::{GroupSums, Histogram};
use super::query::Query;
use super::shortlist::Shortlist;
use crate::binning::Group;
use crate::util::{LANES, larger, vectorized};

pub const FREE: Directions = [0.0; TILE];

/// Buffers that a shard's searches reuse.
pub struct Buffers {
    pub tile: Vec<Sums>,
    blocks: Vec<Sums>,
    zeros: Vec<Sums>,
    pub gains: [[f64; TILE]; 2],
    bounds: [[f64; TILE]; 2],
    pub directions: Directions,
    /// The sums that a scan carries from tile to tile.
    pub running: Vec<u64>,
}

impl Default for Buffers {
    fn default() -> Self {
        let (gains, bounds) = ([[0.0; TILE]; 2], [[0.0; TILE]; 2]);
        let (tile, blocks, zeros, running) = Default::default();
        Self { tile, blocks, zeros, gains, bounds, directions: FREE, running }
    }
}

impl Buffers {
    pub fn make_room(&mut self, query: &Query) {
        self.tile.resize(query.totals.len().max(self.tile.len()), Sums([0; _]));
        self.blocks.resize(self.tile.len(), Sums([0; _]));
    }
}

/// Starts a tile's running sums from line `line` of what it holds.
fn carry(tile: &mut [Sums], line: usize) {
    tile.iter_mut().for_each(|running| running.0.copy_within(line * LANES..(line + 1) * LANES, 0));
}

/// A bit for each of up to [`LINES`] sparse groups that has a lane which could win.
///
/// One side of any split lacks the mode, so it is bounded as if all the other rows were one bin.
pub fn screen(
    query: &Query,
    histogram: &Histogram,
    groups: &[Group],
    buffers: &mut Buffers,
) -> u16 {
    let Buffers { tile, zeros, bounds: [bounds, _], .. } = buffers;
    let cuts = 0..groups.len() * LANES;
    zeros.resize(tile.len(), Sums([0; _]));
    histogram.sum_listed(groups, &query.components, tile);
    let (before, after) = (query.cuts(zeros, cuts.clone()), query.cuts(tile, cuts));
    let lines = query.bounds(before, after, &FREE, bounds).to_le_bytes();
    (0..groups.len()).fold(0, |bits, group| bits | u16::from(lines[group] != 0) << group)
}

/// One group's pass.
struct Pass<'a> {
    query: &'a Query<'a>,
    sums: GroupSums<'a>,
    /// The cuts in lanes that the node may use.
    usable: Bits,
    has_missing: bool,
    directions: &'a Directions,
    gains: &'a mut [[f64; TILE]; 2],
    bounds: &'a mut [[f64; TILE]; 2],
}

/// `usable` has a bit for each lane that the node may use.
pub fn bound_bins(
    query: &Query,
    sums: GroupSums,
    (place, usable): ((u32, u32), u8),
    buffers: &mut Buffers,
    shortlist: &mut Shortlist,
) {
    /// With fewer rows, chance alone lifts the bound of almost every block to the best gain.
    const ROWS_FOR_BLOCKS: usize = 4000;
    let (group, width) = (sums.group, query.totals.len());
    let Buffers { tile, blocks, gains, bounds, directions, .. } = buffers;
    let (tile, blocks, n_bins) = (&mut tile[..width], &mut blocks[..width], group.n_bins());
    if !query.rules.directions.is_empty() {
        let direction = |lane: usize| {
            group.columns.get(lane).map_or(0.0, |&column| query.rules.directions[column].into())
        };
        *directions = std::array::from_fn(|cut| direction(cut % LANES));
    }
    let has_missing = group.has_missing && (0..LANES).any(|lane| query.is_filled(sums, 0, lane));
    let usable = Bits::from_le_bytes([usable; _]);
    let mut pass = Pass { query, sums, usable, has_missing, directions, gains, bounds };

    if n_bins <= 4 * LINES || query.node.rows.len() < ROWS_FOR_BLOCKS {
        tile.iter_mut().for_each(|running| running.0[..LANES].fill(0));
        for first in (1..n_bins).step_by(LINES) {
            pass.list(tile, first, place, shortlist);
            carry(tile, LINES);
        }
    } else {
        blocks.iter_mut().for_each(|running| running.0[..LANES].fill(0));
        for first in (1..n_bins).step_by(LINES * LINES) {
            let bins = first..n_bins.min(first + LINES * LINES);
            sums.accumulate_blocks(&query.components, bins.clone(), blocks);
            let promising = pass.weigh(blocks, bins.len().div_ceil(LINES), None).to_le_bytes();
            for block in (0..LINES).filter(|&block| promising[block] != 0) {
                for (running, all) in tile.iter_mut().zip(&*blocks) {
                    running.0[..LANES].copy_from_slice(&all.0[block * LANES..][..LANES]);
                }
                pass.list(tile, first + block * LINES, place, shortlist);
            }
            carry(blocks, LINES);
        }
    }
    if has_missing {
        pass.list_missing(tile, place, shortlist);
    }
}

impl Pass<'_> {
    /// Lists the candidates among a tile of bins from `first` on. The tile starts with the sums before it.
    fn list(&mut self, tile: &mut [Sums], first: usize, place: (u32, u32), out: &mut Shortlist) {
        let bins = first..self.sums.group.n_bins().min(first + LINES);
        self.sums.accumulate(&self.query.components, bins.clone(), tile);
        let mixed = &self.sums.group.mixed[bins.start * LANES..bins.end * LANES];
        for cut in cuts_in(self.weigh(tile, bins.len(), Some(mixed))) {
            if tile.iter().any(|running| running.0[cut] != running.0[cut + LANES]) {
                out.push(place, first * LANES + cut, self.bounds[0][cut]);
                out.sums.extend(tile.iter().map(|running| running.0[cut]));
            }
        }
    }

    fn list_missing(&mut self, tile: &mut [Sums], place: (u32, u32), out: &mut Shortlist) {
        tile.iter_mut().for_each(|running| running.0[..LANES].fill(0));
        self.shift_by_missing(tile, 1, u64::wrapping_add);
        self.query.gains(tile, 0..LANES, &FREE, &mut self.gains[0]);
        let gains = &self.gains[0];
        for lane in cuts_in(reaching(gains, self.query.cutoff()) & self.usable & 0xFF) {
            self.query.report_gain(gains[lane]);
            out.push(place, lane, gains[lane]);
        }
    }

    /// The cuts whose bound, left in `bounds[0]`, reaches the best gain so far.
    ///
    /// `mixed` says which bins have cuts inside. Blocks of bins go without, as all of them may.
    fn weigh(&mut self, tile: &mut [Sums], n_lines: usize, mixed: Option<&[bool]>) -> Bits {
        let promising = self.weigh_side(tile, n_lines, mixed, 0);
        if !self.has_missing {
            return promising;
        }
        self.shift_by_missing(tile, n_lines + 1, u64::wrapping_add);
        let with_missing = self.weigh_side(tile, n_lines, mixed, 1);
        self.shift_by_missing(tile, n_lines + 1, u64::wrapping_sub);
        for cut in cuts_in(with_missing) {
            let without = if promising >> cut & 1 == 1 { self.bounds[0][cut] } else { ILLEGAL };
            self.bounds[0][cut] = larger(without, self.bounds[1][cut]);
        }
        promising | with_missing
    }

    fn weigh_side(
        &mut self,
        tile: &[Sums],
        n_lines: usize,
        mixed: Option<&[bool]>,
        side: usize,
    ) -> Bits {
        let (query, n) = (self.query, n_lines * LANES);
        let (edges, bounds) = (&mut self.gains[0], &mut self.bounds[side]);
        let mut promising = self.usable & Bits::MAX >> (TILE - n);
        // A bin's bound covers its edges too, so most tiles need nothing else.
        if self.sums.group.has_mixed || mixed.is_none() {
            let (before, after) = (query.cuts(tile, 0..n), query.cuts(tile, LANES..LANES + n));
            promising &= query.bounds(before, after, self.directions, bounds);
            if promising == 0 {
                return 0;
            }
        }
        query.gains(tile, LANES..LANES + n, self.directions, edges);
        let records = cuts_in(promising & reaching(edges, query.cutoff()));
        query.report_gain(records.map(|cut| edges[cut]).fold(ILLEGAL, larger));
        let Some(mixed) = mixed else { return promising & reaching(bounds, query.cutoff()) };
        vectorized!(|| {
            for ((bound, &edge), &is_mixed) in bounds.iter_mut().zip(&*edges).zip(mixed) {
                *bound = larger(edge, if is_mixed { *bound } else { ILLEGAL });
            }
        });
        promising & reaching(bounds, query.cutoff())
    }

    #[inline(always)]
    fn shift_by_missing(&self, tile: &mut [Sums], n_lines: usize, shift: impl Fn(u64, u64) -> u64) {
        for (running, &component) in tile.iter_mut().zip(&self.query.components) {
            let missing: [u64; LANES] =
                std::array::from_fn(|lane| self.sums.get(component, 0, lane));
            for line in &mut running.0.as_chunks_mut::<LANES>().0[..n_lines] {
                (0..LANES).for_each(|lane| line[lane] = shift(line[lane], missing[lane]));
            }
        }
    }
}
