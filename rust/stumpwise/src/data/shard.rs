//! Lays bin codes out by row, in the pieces that threads work on.
//!
//! A histogram has a line of [`LANES`] cells for each bin of a group of features, so that one
//! vector instruction weighs a bin of all of them. A code here is such a cell's index.

use super::column::BinnedColumn;
use crate::base::lanes::LANES;
use crate::base::parallel;

/// Up to [`LANES`] features with about as many bins.
pub struct Group {
    /// Ascending. A feature's lane is its place here.
    pub columns: Vec<usize>,
    /// The group's first line in its shard's histogram.
    pub first_line: usize,
    /// For each cell, whether a cut can lie inside its bin.
    pub mixed: Box<[bool]>,
    /// Whether that holds of any cell.
    pub is_mixed: bool,
    pub has_missing: bool,
    /// Each lane's bin that no listed row is in, in a sparse shard.
    pub mode_bins: [u16; LANES],
    pub is_category: bool,
}

impl Group {
    fn new(members: &[usize], columns: &[BinnedColumn], first_line: usize) -> Self {
        let mut members = members.to_vec();
        members.sort_unstable();
        let n_bins = members.iter().map(|&member| columns[member].bins.len()).max().unwrap_or(0);
        let (mut mixed, mut mode_bins) = (vec![false; n_bins * LANES], [0; LANES]);
        for (lane, column) in members.iter().map(|&member| &columns[member]).enumerate() {
            mode_bins[lane] = column.mode_bin.unwrap_or(0);
            for (line, bin) in mixed.chunks_mut(LANES).zip(&column.bins) {
                line[lane] = !bin.is_pure;
            }
        }
        Self {
            is_category: columns[members[0]].is_category,
            has_missing: members.iter().any(|&member| columns[member].is_filled(0)),
            is_mixed: mixed.contains(&true),
            mixed: mixed.into(),
            columns: members,
            first_line,
            mode_bins,
        }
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

    fn dense(members: &[usize], columns: &[BinnedColumn], n_rows: usize) -> Self {
        let group = Group::new(members, columns, 0);
        let (lanes, n_cells) = (members.len(), group.n_bins() * LANES);
        assert!(n_cells <= 1 << 16, "a dense cell must fit 16 bits");
        let codes: Vec<_> =
            group.columns.iter().map(|&column| columns[column].codes(n_rows)).collect();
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

    fn sparse(members: &[usize], columns: &[BinnedColumn], n_rows: usize) -> Self {
        let (mut groups, mut n_lines) = (Vec::new(), 0);
        for members in members.chunks(LANES) {
            let group = Group::new(members, columns, n_lines);
            n_lines += group.n_bins();
            groups.push(group);
        }
        let mut starts = vec![0u32; n_rows + 2];
        for &member in members {
            columns[member].listed().for_each(|(row, _)| starts[row as usize + 2] += 1);
        }
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let mut cells = vec![0; starts[n_rows + 1] as usize];
        for group in &groups {
            for (lane, &column) in group.columns.iter().enumerate() {
                columns[column].listed().for_each(|(row, bin)| {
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
pub fn make_shards(columns: &[BinnedColumn], n_rows: usize) -> Vec<Shard> {
    let threads = parallel::threads();
    let select = |wanted: &dyn Fn(&BinnedColumn) -> bool| {
        let mut members: Vec<usize> =
            (0..columns.len()).filter(|&c| wanted(&columns[c]) && columns[c].can_split()).collect();
        members.sort_by_key(|&member| std::cmp::Reverse(columns[member].bins.len()));
        members
    };
    // Rows of uneven length cost as much as a whole dense group, so a few such columns stay dense.
    let has_sparse = columns.iter().filter(|column| column.mode_bin.is_some()).count() > LANES;
    let is_sparse = |column: &BinnedColumn| has_sparse && column.mode_bin.is_some();
    let mut plans: Vec<Vec<usize>> = Vec::new();
    for is_category in [false, true] {
        let members = select(&|column| !is_sparse(column) && column.is_category == is_category);
        let mut n_groups = members.len().div_ceil(LANES);
        if n_rows > 2 * parallel::BLOCK {
            n_groups = n_groups.next_multiple_of(threads).min(members.len());
        }
        let bound = |group: usize| group * members.len() / n_groups;
        plans.extend((0..n_groups).map(|group| members[bound(group)..bound(group + 1)].to_vec()));
    }

    // Each sparse shard pays for an index over all rows, so there are few; each fits 32 bits.
    let members = select(&is_sparse);
    let listed: usize = members.iter().map(|&member| columns[member].n_listed()).sum();
    let n_sparse =
        threads.min(1 + listed / n_rows).max(1 + (listed >> 29)).min(members.len().div_ceil(LANES));
    let mut sparse = vec![Vec::new(); n_sparse];
    for (index, members) in members.chunks(LANES).enumerate() {
        sparse[index % n_sparse].extend(members);
    }
    plans.extend(sparse);

    // Threads take contiguous runs of shards, so deal heavy and light ones out among the runs.
    let mut plans: Vec<_> = plans.into_iter().enumerate().collect();
    plans.sort_by_key(|(index, _)| index % threads);
    parallel::map(plans, n_rows * columns.len(), |(_, members)| {
        let build = if is_sparse(&columns[members[0]]) { Shard::sparse } else { Shard::dense };
        build(&members, columns, n_rows)
    })
}
