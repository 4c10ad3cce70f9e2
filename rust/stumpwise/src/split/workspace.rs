//! One shard's side of a search: fill each node's histogram, and shortlist its bins.

use super::bounds::{bound_bins, screen};
use super::coarse_bins::CoarseBins;
use super::cuts::LINES;
use super::histogram::Histogram;
use super::plan::{Fill, Found, Level, Step};
use super::query::Query;
use super::scanner::{Batch, Scanner};
use super::shortlist::Shortlist;
use crate::binning::{Cells, Group, Shard};

/// What one shard keeps between searches. Histograms are known by their index.
#[derive(Default)]
pub struct Workspace {
    histograms: Vec<Histogram>,
    scanner: Scanner,
    /// The bins whose scan waits until all shards have raised the best gain.
    shortlist: Shortlist,
}

impl Workspace {
    /// Follows the plan, but leaves the scans that can wait.
    pub fn run(&mut self, level: &Level, shard: &Shard) -> Found {
        self.histograms.resize_with(level.n_histograms, Histogram::default);
        self.shortlist.bins.clear();
        self.shortlist.sums.clear();
        let mut found = Vec::new();
        for (index, step) in level.steps.iter().enumerate() {
            let coarse = self.fill(shard, level, index);
            let Some(query) = &level.queries[index] else { continue };
            let listed = (self.shortlist.bins.len(), self.shortlist.sums.len());
            self.scanner.buffers.make_room(query);
            match (&coarse, shard.cells()) {
                (Some(coarse), _) => self.bound(query, step, &coarse.group, (index, 0)),
                (_, Cells::Dense { .. }) => self.bound(query, step, &shard.groups[0], (index, 0)),
                (_, Cells::Sparse { .. }) => self.bound_sparse(query, step, shard, index),
            }
            if !level.keeps_histograms || matches!(step.fill, Fill::Small(_)) {
                let (bins, sums) = (&self.shortlist.bins[listed.0..], &self.shortlist.sums[..]);
                let batch = Batch { shard, histograms: &self.histograms, bins, sums };
                self.scanner.scan(level, batch, coarse.as_ref(), &mut found);
                self.shortlist.bins.truncate(listed.0);
                self.shortlist.sums.truncate(listed.1);
            }
        }
        found
    }

    /// The waiting bins whose bound still reaches the best gain so far.
    pub fn deferred<'a>(&'a mut self, level: &Level, shard: &'a Shard) -> Batch<'a> {
        let Shortlist { bins, sums } = &mut self.shortlist;
        bins.retain(|bin| {
            let query = &level.queries[bin.place.0 as usize];
            query.as_ref().is_some_and(|query| bin.bound >= query.cutoff())
        });
        Batch { shard, histograms: &self.histograms, bins, sums }
    }

    fn fill<'a>(
        &mut self,
        shard: &'a Shard,
        level: &Level,
        index: usize,
    ) -> Option<CoarseBins<'a>> {
        let (step, span) = (&level.steps[index], level.stats.span());
        let coarse = match (&step.fill, &level.queries[index]) {
            (Fill::Small(entries), Some(query)) => {
                CoarseBins::new(shard, &level.entries[*entries], query.node.rows.len())
            }
            _ => None,
        };
        let mut histogram = std::mem::take(&mut self.histograms[step.histogram]);
        let n_cells = coarse.as_ref().map_or(shard.n_cells(), |coarse| coarse.group.mixed.len());
        histogram.prepare(n_cells, level.stats.width() / span, span);
        match &step.fill {
            Fill::Build(entries) | Fill::Small(entries) | Fill::Update(entries) => {
                if !matches!(step.fill, Fill::Update(_)) {
                    histogram.clear(&step.slots);
                }
                for entries in &level.entries[*entries] {
                    match &coarse {
                        Some(coarse) => histogram.add_coarsened(coarse, entries),
                        None => histogram.add(shard, entries),
                    }
                }
            }
            Fill::Subtract { parent, sibling, sibling_slots } => {
                if *parent != step.histogram {
                    histogram.assign(&self.histograms[*parent], &step.slots);
                }
                histogram.subtract(&self.histograms[*sibling], sibling_slots);
            }
        }
        self.histograms[step.histogram] = histogram;
        coarse
    }

    fn bound_sparse(&mut self, query: &Query, step: &Step, shard: &Shard, index: usize) {
        for (groups, first) in shard.groups.chunks(LINES).zip((0..).step_by(LINES)) {
            let promising =
                screen(query, &self.histograms[step.histogram], groups, &mut self.scanner.buffers);
            for (place, group) in
                groups.iter().enumerate().filter(|(place, _)| promising >> place & 1 == 1)
            {
                self.histograms[step.histogram].fill_modes(group, &step.slots, &query.node.totals);
                self.bound(query, step, group, (index, first + place));
            }
        }
    }

    /// Lists the group's bins that could win. `place` has its step, and its index in the shard.
    fn bound(&mut self, query: &Query, step: &Step, group: &Group, place: (usize, usize)) {
        let is_usable = |&lane: &usize| {
            query.node.features.as_ref().is_none_or(|usable| usable[group.columns[lane]])
        };
        let (lanes, place) =
            ((0..group.columns.len()).filter(is_usable), (place.0 as u32, place.1 as u32));
        if group.is_category {
            // A category has no bound, but its test for noise is only needed above the best gain so far.
            lanes.for_each(|lane| self.shortlist.push(place, lane, f64::INFINITY));
        } else if let usable @ 1.. = lanes.map(|lane| 1 << lane).sum() {
            let sums = self.histograms[step.histogram].group(group);
            let buffers = &mut self.scanner.buffers;
            bound_bins(query, sums, (place, usable), buffers, &mut self.shortlist);
        }
    }
}
