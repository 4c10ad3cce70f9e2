//! The first pass over a group of numeric features: each bin's bound, and the best bin edge.

use super::criterion::{Directions, ILLEGAL};
use super::cuts::{Sums, TILE};
use super::histogram::GroupSums;
use super::query::Query;
use crate::base::lanes::{LANES, vectorized};
use crate::base::math::larger;

pub const FREE: Directions = [0.0; TILE];

/// Buffers that a shard's searches reuse.
pub struct Buffers {
    pub tile: Vec<Sums>,
    /// For each bin and lane, the most that a cut inside the bin or just after it can gain.
    pub bounds: Vec<f64>,
    pub gains: [[f64; TILE]; 2],
    pub directions: Directions,
}

impl Default for Buffers {
    fn default() -> Self {
        Self { tile: Vec::new(), bounds: Vec::new(), gains: [[0.0; TILE]; 2], directions: FREE }
    }
}

impl Buffers {
    pub fn make_room(&mut self, query: &Query) {
        self.tile.resize(query.totals.len().max(self.tile.len()), Sums([0; _]));
    }
}

/// Fills `buffers.bounds`, raises the node's floor, and returns each usable lane's highest bound.
pub fn bound_bins(
    query: &Query,
    sums: GroupSums,
    usable: [bool; LANES],
    buffers: &mut Buffers,
) -> [f64; LANES] {
    let (group, n_cells) = (sums.group, sums.group.mixed.len());
    let Buffers { tile, bounds, gains: [edges, insides], directions } = buffers;
    bounds.resize(n_cells.max(bounds.len()), ILLEGAL);
    let (mut floors, mut ceilings) = ([ILLEGAL; LANES], [ILLEGAL; LANES]);
    let tile = &mut tile[..query.totals.len()];
    let start = |tile: &mut [Sums], with_missing: bool| {
        for (running, &component) in tile.iter_mut().zip(&query.components) {
            running.0[..LANES].fill(0);
            (0..LANES * usize::from(with_missing))
                .for_each(|lane| running.0[lane] = sums.get(component, 0, lane));
        }
    };
    let has_missing = group.has_missing && (0..LANES).any(|lane| query.is_filled(sums, 0, lane));
    if has_missing {
        start(tile, true);
        query.gains(tile, 0..LANES, &FREE, edges);
        raise(&mut floors, &edges[..LANES]);
        ceilings = floors;
    }
    if !query.rules.directions.is_empty() {
        let direction = |lane: usize| {
            group.columns.get(lane).map_or(0.0, |&column| query.rules.directions[column].into())
        };
        *directions = std::array::from_fn(|cut| direction(cut % LANES));
    }
    for missing_left in [false, true].into_iter().take(1 + usize::from(has_missing)) {
        start(tile, missing_left);
        for first in (LANES..n_cells).step_by(TILE) {
            let n = TILE.min(n_cells - first);
            sums.accumulate(&query.components, first..first + n, tile);
            query.gains(tile, LANES..LANES + n, directions, edges);
            if group.is_mixed {
                query.criterion.bounds(
                    query.cuts(tile, 0..n),
                    query.cuts(tile, LANES..LANES + n),
                    directions,
                    insides,
                );
            }
            let (bounds, mixed) = (&mut bounds[first..first + n], &group.mixed[first..first + n]);
            vectorized(
                #[inline(always)]
                || {
                    for (((bound, &edge), &inside), &is_mixed) in
                        bounds.iter_mut().zip(&*edges).zip(&*insides).zip(mixed)
                    {
                        let both = larger(edge, if is_mixed { inside } else { ILLEGAL });
                        *bound = larger(both, if missing_left { *bound } else { ILLEGAL });
                    }
                    raise(&mut floors, &edges[..n]);
                    raise(&mut ceilings, bounds);
                    if n == TILE {
                        tile.iter_mut().for_each(|running| running.0.copy_within(TILE.., 0));
                    }
                },
            );
        }
    }
    let only_usable = |gains: [f64; LANES]| {
        std::array::from_fn(|lane| if usable[lane] { gains[lane] } else { ILLEGAL })
    };
    let floors: [f64; LANES] = only_usable(floors);
    query.raise_floor(floors.into_iter().fold(ILLEGAL, larger));
    only_usable(ceilings)
}

#[inline(always)]
fn raise(highest: &mut [f64; LANES], gains: &[f64]) {
    let mut lanes = *highest;
    for line in gains.as_chunks::<LANES>().0 {
        (0..LANES).for_each(|lane| lanes[lane] = larger(line[lane], lanes[lane]));
    }
    *highest = lanes;
}
