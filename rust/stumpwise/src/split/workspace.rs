//! One shard's side of a search: fill each node's histogram, bound its bins, and scan the best.

use super::bounds::{Buffers, Shortlist, bound_bins, screen};
use super::category::best_levels;
use super::cuts::LINES;
use super::entries::Entries;
use super::histogram::Histogram;
use super::members::Members;
use super::node::Candidate;
use super::query::Query;
use super::scan::Scan;
use super::stats::RowStats;
use super::zoom::Zoom;
use crate::data::binned::BinnedTable;
use crate::data::shard::{Cells, Group, Shard};

/// How a step makes its histogram.
pub enum Fill {
    /// From nothing, with the entries of this index.
    Build(usize),
    /// The same for a node with few rows, whose histogram no other step reads, so it may zoom in.
    Small(usize),
    /// By adding the entries of this index to what it holds.
    Update(usize),
    /// As the parent's less the sibling's, which holds rows in `sibling_slots` only.
    Subtract { parent: usize, sibling: usize, sibling_slots: Vec<usize> },
}

pub struct Step {
    pub histogram: usize,
    pub slots: Vec<usize>,
    pub fill: Fill,
    /// The family and place of the node to search with the result.
    pub node: Option<(usize, usize)>,
}

/// The plan that every shard follows.
pub struct Level<'a> {
    pub data: &'a BinnedTable<'a>,
    pub stats: &'a RowStats<'a>,
    pub steps: &'a [Step],
    pub entries: &'a [Vec<Entries>],
    /// One for each step.
    pub queries: &'a [Option<Query<'a>>],
    pub n_histograms: usize,
    /// Whether no step overwrites a histogram that an earlier one searched.
    pub keeps_histograms: bool,
}

/// Candidates, each with the family and place of its node.
pub type Found = Vec<((usize, usize), Candidate)>;

/// What one shard keeps between searches. Histograms are known by their index.
#[derive(Default)]
pub struct Workspace {
    histograms: Vec<Histogram>,
    buffers: Buffers,
    members: Members,
    /// The bins whose scan waits until all shards have raised the floor.
    shortlist: Shortlist,
}

impl Workspace {
    /// Follows the plan, but leaves for [`Self::run_deferred`] the scans that can wait.
    pub fn run(&mut self, level: &Level, shard: &Shard) -> Found {
        self.histograms.resize_with(level.n_histograms, Histogram::default);
        self.shortlist.bins.clear();
        self.shortlist.sums.clear();
        let mut found = Vec::new();
        for (index, step) in level.steps.iter().enumerate() {
            let zoom = self.fill(shard, level, index);
            let Some(query) = &level.queries[index] else { continue };
            let listed = (self.shortlist.bins.len(), self.shortlist.sums.len());
            self.buffers.make_room(query);
            match (&zoom, shard.cells()) {
                (Some(zoom), _) => self.bound(query, step, &zoom.group, (index, 0)),
                (_, Cells::Dense { .. }) => self.bound(query, step, &shard.groups[0], (index, 0)),
                (_, Cells::Sparse { .. }) => self.bound_sparse(query, step, shard, index),
            }
            if !level.keeps_histograms || matches!(step.fill, Fill::Small(_)) {
                self.scan(level, (shard, zoom.as_ref()), listed.0, &mut found);
                self.shortlist.sums.truncate(listed.1);
            }
        }
        found
    }

    /// Drops the waiting bins that the floor has passed, and counts the rest.
    pub fn count_deferred(&mut self, level: &Level) -> usize {
        self.shortlist.bins.retain(|bin| {
            level.queries[bin.place.0 as usize]
                .as_ref()
                .is_some_and(|query| bin.bound >= query.cutoff())
        });
        self.shortlist.bins.len()
    }

    pub fn run_deferred(&mut self, level: &Level, shard: &Shard) -> Found {
        let mut found = Vec::new();
        self.scan(level, (shard, None), 0, &mut found);
        found
    }

    fn fill<'a>(&mut self, shard: &'a Shard, level: &Level, index: usize) -> Option<Zoom<'a>> {
        let (step, span) = (&level.steps[index], level.stats.span());
        let zoom = match (&step.fill, &level.queries[index]) {
            (Fill::Small(entries), Some(query)) => {
                Zoom::new(shard, &level.entries[*entries], query.node.rows.len())
            }
            _ => None,
        };
        let mut histogram = std::mem::take(&mut self.histograms[step.histogram]);
        histogram.prepare(
            zoom.as_ref().map_or(shard.n_cells(), |zoom| zoom.group.mixed.len()),
            level.stats.width() / span,
            span,
        );
        match &step.fill {
            Fill::Build(entries) | Fill::Small(entries) | Fill::Update(entries) => {
                if !matches!(step.fill, Fill::Update(_)) {
                    histogram.clear(&step.slots);
                }
                for entries in &level.entries[*entries] {
                    match &zoom {
                        Some(zoom) => histogram.add_zoomed(zoom, entries),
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
        zoom
    }

    fn bound_sparse(&mut self, query: &Query, step: &Step, shard: &Shard, index: usize) {
        for (groups, first) in shard.groups.chunks(LINES).zip((0..).step_by(LINES)) {
            let hopeful =
                screen(query, &self.histograms[step.histogram], groups, &mut self.buffers);
            for (place, group) in
                groups.iter().enumerate().filter(|(place, _)| hopeful >> place & 1 == 1)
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
            // A category has no bound, but its test for noise is only needed above the floor.
            lanes.for_each(|lane| self.shortlist.push(place, lane, f64::INFINITY));
        } else if let usable @ 1.. = lanes.map(|lane| 1 << lane).sum() {
            let sums = self.histograms[step.histogram].group(group);
            bound_bins(query, sums, (place, usable), &mut self.buffers, &mut self.shortlist);
        }
    }

    /// Scans the shortlist from `start` on, and drops that part.
    fn scan(
        &mut self,
        level: &Level,
        (shard, zoom): (&Shard, Option<&Zoom>),
        start: usize,
        found: &mut Found,
    ) {
        let Self { histograms, buffers, members, shortlist } = self;
        for of_step in shortlist.bins[start..].chunk_by(|a, b| a.place.0 == b.place.0) {
            let index = of_step[0].place.0 as usize;
            let step = &level.steps[index];
            let (Some(query), Some(node)) = (&level.queries[index], step.node) else { continue };
            for hopeful in of_step.chunk_by(|a, b| a.place == b.place) {
                let group =
                    zoom.map_or(&shard.groups[hopeful[0].place.1 as usize], |zoom| &zoom.group);
                let sums = histograms[step.histogram].group(group);
                let candidates = if group.is_category {
                    let n_levels =
                        |lane: usize| level.data.column(group.columns[lane]).bins.len() - 1;
                    let lanes = hopeful.iter().map(|category| usize::from(category.lane));
                    lanes
                        .filter_map(|lane| best_levels(query, sums, lane, n_levels(lane), buffers))
                        .collect()
                } else {
                    Scan::new(query, (sums, zoom), level.data, buffers, members)
                        .best_thresholds(hopeful, &shortlist.sums)
                };
                found.extend(candidates.into_iter().map(|candidate| (node, candidate)));
            }
            members.forget(&query.node.rows);
        }
        shortlist.bins.truncate(start);
    }
}
