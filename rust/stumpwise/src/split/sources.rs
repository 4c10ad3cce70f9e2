//! The rows that a level adds to its histograms.
//!
//! As a rule each task lists a node's rows for its own shards, so nothing passes between threads. A node
//! with far more rows than bins is summed beforehand instead: each thread adds a share of the rows to
//! histograms of its own, so that a row is read once and a narrow table can keep many threads busy.

use std::iter::zip;
use std::ops::Range;

use super::histogram::Histogram;
use super::stats::{Entries, Request, RowStats};
use crate::binning::BinnedTable;
use crate::util::{Padded, checkpoint, parallel};

pub enum Source<'a> {
    Rows(Request<'a>),
    /// How much some rows' weights have grown since the histogram was made.
    Changes(&'a [Entries]),
    /// For each share of the rows, each shard's sums.
    Sums(Vec<Vec<Histogram>>),
}

impl Source<'_> {
    /// How many rows are left for each shard to add.
    pub fn n_rows(&self) -> usize {
        match self {
            Self::Rows(request) => request.rows.len(),
            Self::Changes(changes) => changes.iter().map(Entries::len).sum(),
            Self::Sums(_) => 0,
        }
    }
}

/// One task's entries for all of a level's sources.
#[derive(Default)]
pub struct Listing {
    pub entries: Entries,
    /// Where each source's runs start, and where the last one's end.
    starts: Vec<usize>,
}

impl Listing {
    pub fn fill(&mut self, stats: &RowStats, sources: &[Source]) {
        self.entries.clear();
        self.starts.clear();
        self.starts.push(0);
        for source in sources {
            if let Source::Rows(request) = source {
                for piece in request.rows.pieces(stats.n_rows, 1) {
                    stats.collect(request, piece, &mut self.entries);
                }
            }
            self.starts.push(self.entries.n_runs());
        }
    }

    pub fn runs_of(&self, source: usize) -> Range<usize> {
        self.starts[source]..self.starts[source + 1]
    }
}

/// Sums large nodes by shares of their rows. It keeps its buffers, as fresh ones cost page faults.
#[derive(Default)]
pub struct RowShares {
    /// For each thread, its entries and its spare histograms.
    spares: Vec<Padded<(Entries, Vec<Vec<Histogram>>)>>,
}

impl RowShares {
    /// Replaces the sources that are large enough by their sums.
    pub fn sum(&mut self, data: &BinnedTable, stats: &RowStats, sources: &mut [Source]) {
        let (threads, n_words) = (parallel::threads(), stats.n_words(data.n_cells));
        // Sharing out the rows pays when merging the threads' histograms costs less than each reading every
        // row.
        let is_large = |request: &Request| {
            4 * request.rows.len() * stats.n_planes() > threads.max(2) * n_words
        };
        let large = sources.iter().enumerate().filter_map(|(index, source)| match source {
            Source::Rows(own) if is_large(own) => Some((index, *own)),
            _ => None,
        });
        let large: Vec<_> = large.collect();
        if large.is_empty() {
            return;
        }
        self.spares.resize_with(threads.max(self.spares.len()), Default::default);
        let n_rows: usize = large.iter().map(|own| own.1.rows.len()).sum();
        let work = (n_rows as f64 * data.cells_per_row) as usize / 2;
        let mut shares =
            parallel::map(zip(0..threads, &mut self.spares), work, |(share, spares)| {
                let (entries, spares) = &mut spares.0;
                let sum = |(_, request): &(usize, Request)| {
                    let mut sums = spares.pop().unwrap_or_default();
                    sum_share(data, stats, request, [share, threads], (entries, &mut sums));
                    sums
                };
                Vec::from_iter(large.iter().map(sum)).into_iter()
            });
        for (index, _) in large {
            sources[index] = Source::Sums(shares.iter_mut().flat_map(Iterator::next).collect());
        }
    }

    pub fn recycle(&mut self, sources: Vec<Source>) {
        for source in sources {
            if let Source::Sums(shares) = source {
                zip(&mut self.spares, shares).for_each(|(spares, sums)| spares.0.1.push(sums));
            }
        }
    }
}

fn sum_share(
    data: &BinnedTable,
    stats: &RowStats,
    request: &Request,
    [share, n_shares]: [usize; 2],
    (entries, sums): (&mut Entries, &mut Vec<Histogram>),
) {
    sums.resize_with(data.shards.len(), Histogram::default);
    for (sums, shard) in zip(&mut *sums, &data.shards) {
        sums.prepare(shard.layout().n_cells(), stats.n_slots(), stats.form());
        sums.clear(0..stats.n_slots());
    }
    let pieces = request.rows.pieces(stats.n_rows, n_shares);
    let count = pieces.len().div_ceil(n_shares);
    for piece in pieces.skip(share * count).take(count) {
        checkpoint();
        entries.clear();
        stats.collect(request, piece, entries);
        zip(&mut *sums, &data.shards)
            .for_each(|(sums, shard)| sums.add(shard, None, stats, entries.all()));
    }
}
