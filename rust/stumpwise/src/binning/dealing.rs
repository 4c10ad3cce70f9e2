//! Deals columns out to shards. The choice affects speed only: all sums are exact.

use std::cmp::Reverse;

use super::column::BinnedColumn;
use super::layout::{Layout, Member};
use super::shard::{MOST_DENSE_CELLS, Shard};
use crate::util::{BLOCK, LANES, parallel};

enum Hand<'a> {
    Dense(Vec<Vec<Member<'a>>>),
    Sparse(Vec<Member<'a>>),
}

/// Shares out the columns that can split. No bundle gets more than `bundle_bins`.
pub fn make_shards(columns: &[BinnedColumn], n_rows: usize, bundle_bins: usize) -> Vec<Shard> {
    let (threads, work) = (parallel::threads(), n_rows * columns.len());
    let mut members: Vec<Member> = columns.iter().enumerate().collect();
    members.retain(|member| member.1.can_split());
    members.sort_unstable_by_key(|member| (Reverse(member.1.n_used_bins()), member.0));
    // Rows of uneven length cost as much as a whole dense shard, so a few such columns stay dense.
    let has_sparse = members.iter().filter(|member| member.1.mode_bin.is_some()).count() > LANES;
    let dense = members.extract_if(.., |member| !has_sparse || member.1.mode_bin.is_none());
    let dense =
        deal_dense(bundle(dense.collect(), bundle_bins), n_rows).into_iter().map(Hand::Dense);
    let hands = dense.chain(deal_sparse(members, n_rows).into_iter().map(Hand::Sparse));

    // Threads take contiguous runs of shards, so deal heavy and light ones out among the runs.
    let mut hands: Vec<_> = hands.enumerate().collect();
    hands.sort_by_key(|(index, _)| index % threads);
    parallel::map(hands, work, |(_, hand)| match hand {
        Hand::Dense(lanes) => Shard::dense(lanes, n_rows),
        Hand::Sparse(members) => Shard::sparse(members, n_rows),
    })
}

/// Joins columns of few values, so that a row adds to one cell for them all. `members` must be sorted by
/// their number of bins, largest first.
fn bundle(mut members: Vec<Member>, most_bins: usize) -> Vec<Vec<Member>> {
    let is_mixed = |member: &mut Member| member.1.bins.iter().any(|bin| !bin.is_pure);
    let mut lanes: Vec<_> = members.extract_if(.., is_mixed).map(|member| vec![member]).collect();
    let mut rest = &members[..];
    while let Some(&first) = rest.split_off_first() {
        let (lane, mut n_bins) = (lanes.push_mut(vec![first]), first.1.n_used_bins());
        while let Some(&last) =
            rest.last().filter(|last| n_bins * last.1.n_used_bins() <= most_bins)
        {
            (n_bins, rest) = (n_bins * last.1.n_used_bins(), &rest[..rest.len() - 1]);
            lane.push(last);
        }
    }
    lanes
}

/// At least the cells that a column or a bundle needs.
fn n_cells(members: &[Member]) -> usize {
    let joint: usize = members.iter().map(|member| member.1.n_used_bins()).product();
    let own = members.iter().map(|member| member.1.bins.len() + Layout::PADDING);
    own.sum::<usize>() + if members.len() > 1 { joint + Layout::PADDING } else { 0 }
}

/// Shards of about equal size, and as a rule as many for each thread.
fn deal_dense(mut lanes: Vec<Vec<Member>>, n_rows: usize) -> Vec<Vec<Vec<Member>>> {
    lanes.sort_by_cached_key(|members| Reverse(n_cells(members)));
    let (threads, most_cells) = (parallel::threads(), lanes.first().map_or(1, |own| n_cells(own)));
    let mut n_shards = lanes.len().div_ceil((MOST_DENSE_CELLS / most_cells).clamp(1, LANES));
    // Of a very long table, threads share out the rows instead.
    let very_long = 8 * threads * lanes.iter().map(|own| n_cells(own)).sum::<usize>();
    if (BLOCK..very_long).contains(&n_rows) {
        n_shards = n_shards.next_multiple_of(threads).min(lanes.len());
    }
    let mut shards = vec![Vec::new(); n_shards];
    lanes.into_iter().enumerate().for_each(|(index, lane)| shards[index % n_shards].push(lane));
    shards
}

/// Each sparse shard pays for an index over all rows, so there are few; each fits 32 bits.
fn deal_sparse(members: Vec<Member>, n_rows: usize) -> Vec<Vec<Member>> {
    let listed: usize = members.iter().map(|member| member.1.n_listed()).sum();
    let wanted = parallel::threads().min(1 + listed / n_rows).max(1 + (listed >> 29));
    let n_shards = wanted.min(members.len().div_ceil(LANES));
    let mut shards: Vec<_> =
        (0..n_shards).map(|_| Vec::with_capacity(members.len() / n_shards + LANES)).collect();
    for (index, member) in members.into_iter().enumerate() {
        shards[index / LANES % n_shards].push(member);
    }
    shards
}
