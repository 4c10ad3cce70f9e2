//! Everything that the search of one node shares between threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::criterion::{ManyClasses, Newton, TwoClasses};
use super::node::{ANY_VALUE, Node};
use super::stats::RowStats;
use crate::base::math::TIE;
use crate::options::Impurity;

/// What makes a split legal and good, for a whole fit.
#[derive(Clone, Default)]
pub struct Rules {
    pub impurity: Impurity,
    /// The least share of the root's weight on each side.
    pub min_weight_share: f64,
    /// Each feature's monotonic direction, or nothing where none has one.
    pub directions: Vec<i8>,
}

pub enum AnyCriterion {
    Two(TwoClasses),
    Many(ManyClasses),
    Newton(Newton),
}

pub struct Query<'a> {
    pub node: &'a Node,
    pub stats: &'a RowStats<'a>,
    pub rules: &'a Rules,
    pub criterion: AnyCriterion,
    /// The slots that the criterion reads, then the quotas'.
    pub slots: Vec<usize>,
    /// Turns each of the criterion's fixed-point components into a share of the node.
    pub units: Vec<f64>,
    /// Turns the criterion's gains back into true ones.
    pub gain_scale: f64,
    pub min_weight: f64,
    /// The gain below which the node is better left whole.
    pub least_gain: f64,
    /// The bits of the best merit that any thread has found. It only prunes, so races are harmless.
    floor: AtomicU64,
    /// What one needless level of a category is expected to gain.
    pub noise: OnceLock<f64>,
}

/// The slots of a node's histogram that are read. Classes that it lacks are skipped.
pub fn live_slots(node: &Node, stats: &RowStats) -> Vec<usize> {
    let is_all = stats.span() == 2 || stats.n_planes() > 1;
    if is_all {
        (0..stats.width() / stats.span()).collect()
    } else {
        node.filled_slots(1).collect()
    }
}

/// How far below `gain`, as a share of its node, another still ties with it.
pub fn tolerance(gain: f64) -> f64 {
    TIE * gain.max(1.0)
}

impl<'a> Query<'a> {
    pub fn new(
        node: &'a Node,
        stats: &'a RowStats<'a>,
        rules: &'a Rules,
        [penalty, root_hessian]: [f64; 2],
    ) -> Self {
        let (slots, sums, unit) = (live_slots(node, stats), node.rough_sums(), &node.grid.unit);
        let n_slots = slots.len() - stats.quotas.len();
        let (criterion, units, gain_scale, least_gain, min_weight);
        if stats.span() == 1 {
            gain_scale = sums.iter().sum::<f64>();
            units = slots[..n_slots]
                .iter()
                .map(|&slot| (unit[slot] / gain_scale).clamp(1e-100, 1.0))
                .collect();
            criterion = match n_slots {
                2 => AnyCriterion::Two(TwoClasses(rules.impurity)),
                _ => AnyCriterion::Many(ManyClasses {
                    impurity: rules.impurity,
                    n_slots,
                    paired: stats.n_planes() > 1,
                }),
            };
            least_gain = -TIE;
            min_weight = rules.min_weight_share / gain_scale * (1.0 - TIE);
        } else {
            let whole = [sums[0] + sums[2], sums[1] + sums[3] + penalty];
            let shares = [0, 1, 2, 3].map(|at| sums[at] / whole[at % 2]);
            let step = whole[0] / whole[1];
            let range = (node.range != ANY_VALUE).then(|| node.range.map(|limit| limit / step));
            gain_scale = whole[0] * step;
            units = (0..4).map(|at| (unit[at] / whole[at % 2]).clamp(1e-100, 1.0)).collect();
            criterion = AnyCriterion::Newton(Newton::new(&shares, penalty / whole[1], range));
            // Residuals of both signs prove the node mixed, so a split that gains nothing may lead on.
            least_gain = if sums[0] > 0.0 && sums[2] > 0.0 { -TIE } else { TIE };
            min_weight = rules.min_weight_share * root_hessian / whole[1] * (1.0 - TIE);
        }
        let min_weight = min_weight.max(f64::MIN_POSITIVE);
        let (floor, noise) = (AtomicU64::new(0), OnceLock::new());
        Self {
            node,
            stats,
            rules,
            criterion,
            slots,
            units,
            gain_scale,
            min_weight,
            least_gain,
            floor,
            noise,
        }
    }

    /// No merit below this can win or tie. The margin covers a bound's own rounding.
    pub fn cutoff(&self) -> f64 {
        let floor = f64::from_bits(self.floor.load(Relaxed));
        floor - 1.5 * tolerance(floor)
    }

    /// Reports the merit of a legal split.
    pub fn raise_floor(&self, merit: f64) {
        if merit > f64::from_bits(self.floor.load(Relaxed)) {
            self.floor.fetch_max(merit.to_bits(), Relaxed);
        }
    }
}
