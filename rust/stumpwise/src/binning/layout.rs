//! Lays bin codes out by row, in the pieces that threads work on.
//!
//! A histogram has a line of [`LANES`] cells for each bin of a group of features, so that one
//! vector instruction scores a bin of all of them. A code here is such a cell's index.

use super::column::BinnedColumn;
use crate::util::{BLOCK, LANES, parallel};

/// A column, with its index in the table.
type Member<'a> = (usize, &'a mut BinnedColumn);

/// Up to [`LANES`] features with about as many bins.
pub struct Group {
    /// Ascending. A feature's lane is its place here.
    pub columns: Vec<usize>,
    /// The group's first line in its shard's histogram.
    pub first_line: usize,
    /// For each cell, whether a cut can lie inside its bin.
    pub mixed: Box<[bool]>,
    /// Whether that holds of any cell.
    pub has_mixed: bool,
    pub has_missing: bool,
    /// Each lane's bin that no listed row is in, in a sparse shard.
    pub mode_bins: [u16; LANES],
    pub is_category: bool,
}

impl Group {
    /// Also puts `members` in the order of their lanes.
    fn new(members: &mut [Member], first_line: usize) -> Self {
        members.sort_unstable_by_key(|member| member.0);
        let n_bins = members.iter().map(|member| member.1.bins.len()).max().unwrap_or(0);
        let (mut mixed, mut mode_bins) = (vec![false; n_bins * LANES], [0; LANES]);
        for (lane, (_, column)) in members.iter().enumerate() {
            mode_bins[lane] = column.mode_bin.unwrap_or(0);
            for (line, bin) in mixed.chunks_mut(LANES).zip(&column.bins) {
                line[lane] = !bin.is_pure;
            }
        }
        Self {
            is_category: members[0].1.is_category,
            has_missing: members.iter().any(|member| member.1.is_filled(0)),
            has_mixed: mixed.contains(&true),
            mixed: mixed.into(),
            columns: members.iter().map(|member| member.0).collect(),
            first_line,
            mode_bins,
        }
    }

    pub fn is_mixed(&self, bin: usize, lane: usize) -> bool {
        self.mixed[bin * LANES + lane]
    }

    pub fn n_bins(&self) -> usize {
        self.mixed.len() / LANES
    }
}

/// The cells that each row adds to. Every one is below [`Shard::n_cells`].
pub enum Cells {
    /// `lanes` cells a row, and a spare line at the end so that any row can be read as a whole one.
    Dense { lanes: usize, cells: Box<[u16]> },
    /// Row `r` has `cells[starts[r]..starts[r + 1]]`.
    Sparse { starts: Box<[u32]>, cells: Box<[u32]> },
}

/// One dense group, or many sparse ones.
pub struct Shard {
    pub groups: Vec<Group>,
    cells: Cells,
    n_cells: usize,
}

impl Shard {
    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    pub fn n_cells(&self) -> usize {
        self.n_cells
    }

    pub fn n_stored(&self) -> usize {
        match &self.cells {
            Cells::Dense { cells, .. } => cells.len(),
            Cells::Sparse { cells, .. } => cells.len(),
        }
    }

    /// Every row's bin in `column`, if this is its dense shard.
    pub fn codes_of(&self, column: usize, n_threads: usize) -> Option<Vec<u16>> {
        let Cells::Dense { lanes, cells } = &self.cells else { return None };
        let lane = self.groups[0].columns.iter().position(|&own| own == column)?;
        let mut codes = vec![0; (cells.len() - LANES) / lanes];
        let work = codes.len() * (n_threads - 1);
        let blocks = codes.chunks_mut(BLOCK).zip(cells.chunks(BLOCK * lanes));
        parallel::map(blocks, work, |(codes, cells)| {
            for (code, row) in codes.iter_mut().zip(cells.chunks_exact(*lanes)) {
                *code = row[lane] / LANES as u16;
            }
        });
        Some(codes)
    }

    fn dense(mut members: Vec<Member>, n_rows: usize) -> Self {
        let group = Group::new(&mut members, 0);
        let (lanes, n_cells) = (members.len(), group.n_bins() * LANES);
        assert!(n_cells <= 1 << 16, "a dense cell must fit 16 bits");
        let codes: Vec<_> = members.iter_mut().map(|member| member.1.take_codes(n_rows)).collect();
        let mut cells = vec![0u16; n_rows * lanes + LANES];
        for (block, rows) in
            cells[..n_rows * lanes].chunks_mut(lanes * 1024).zip((0..).step_by(1024))
        {
            for (lane, codes) in codes.iter().enumerate() {
                for (row, &code) in block.chunks_exact_mut(lanes).zip(&codes[rows..]) {
                    row[lane] = code * LANES as u16 + lane as u16;
                }
            }
        }
        Self { groups: vec![group], cells: Cells::Dense { lanes, cells: cells.into() }, n_cells }
    }

    fn sparse(mut members: Vec<Member>, n_rows: usize) -> Self {
        let (mut groups, mut n_lines) = (Vec::with_capacity(members.len().div_ceil(LANES)), 0);
        for members in members.chunks_mut(LANES) {
            let group = Group::new(members, n_lines);
            n_lines += group.n_bins();
            groups.push(group);
        }
        let mut starts = vec![0u32; n_rows + 2];
        for (_, column) in &members {
            column.listed().for_each(|(row, _)| starts[row as usize + 2] += 1);
        }
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let mut cells = vec![0; starts[n_rows + 1] as usize];
        for (group, members) in groups.iter().zip(members.chunks(LANES)) {
            for (lane, (_, column)) in members.iter().enumerate() {
                column.listed().for_each(|(row, bin)| {
                    let at = &mut starts[row as usize + 1];
                    cells[*at as usize] = ((group.first_line + bin) * LANES + lane) as u32;
                    *at += 1;
                });
            }
        }
        let cells = Cells::Sparse { starts: starts.into(), cells: cells.into() };
        Self { groups, cells, n_cells: n_lines * LANES }
    }
}

/// Shares out the columns that can split. The choice affects speed only: all sums are exact.
pub fn make_shards<'a>(
    columns: impl ExactSizeIterator<Item = &'a mut BinnedColumn>,
    n_rows: usize,
) -> Vec<Shard> {
    let (threads, work) = (parallel::threads(), n_rows * columns.len());
    let mut members: Vec<Member> = columns.enumerate().collect();
    members.retain(|member| member.1.can_split());
    members.sort_unstable_by_key(|member| (std::cmp::Reverse(member.1.bins.len()), member.0));
    // Rows of uneven length cost as much as a whole dense group, so a few such columns stay dense.
    let has_sparse = members.iter().filter(|member| member.1.mode_bin.is_some()).count() > LANES;
    let is_sparse = |member: &Member| has_sparse && member.1.mode_bin.is_some();
    let dense = members.extract_if(.., |member| !is_sparse(member));
    let (categories, numbers) = dense.partition(|member| member.1.is_category);
    let dense = [numbers, categories].into_iter().flat_map(|members| deal_dense(members, n_rows));

    // Threads take contiguous runs of shards, so deal heavy and light ones out among the runs.
    let mut plans: Vec<_> = dense.chain(deal_sparse(members, n_rows)).enumerate().collect();
    plans.sort_by_key(|(index, _)| index % threads);
    parallel::map(plans, work, |(_, members)| {
        let build = if is_sparse(&members[0]) { Shard::sparse } else { Shard::dense };
        build(members, n_rows)
    })
}

/// Groups of about equal size, and on a long table as many for each thread.
fn deal_dense(members: Vec<Member>, n_rows: usize) -> Vec<Vec<Member>> {
    let (count, mut n_groups) = (members.len(), members.len().div_ceil(LANES));
    if n_rows > 2 * BLOCK {
        n_groups = n_groups.next_multiple_of(parallel::threads()).min(count);
    }
    let (mut members, start) = (members.into_iter(), |group: usize| group * count / n_groups);
    (0..n_groups)
        .map(|group| members.by_ref().take(start(group + 1) - start(group)).collect())
        .collect()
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
