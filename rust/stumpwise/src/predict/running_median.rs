//! The weighted median of values that come one at a time.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::util::TIE;

#[derive(Clone, Copy, PartialEq)]
pub struct WeightedValue {
    pub value: f64,
    pub weight: f64,
}

impl Eq for WeightedValue {}

impl Ord for WeightedValue {
    fn cmp(&self, other: &Self) -> Ordering {
        self.value.total_cmp(&other.value)
    }
}

impl PartialOrd for WeightedValue {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// `lower` holds the fewest lowest values that reach half the weight, so its top is the median.
#[derive(Clone, Default)]
pub struct RunningMedian {
    lower: BinaryHeap<WeightedValue>,
    upper: BinaryHeap<Reverse<WeightedValue>>,
    lower_weight: f64,
    total: f64,
}

impl RunningMedian {
    /// Returns the median so far.
    pub fn add(&mut self, entry: WeightedValue) -> f64 {
        self.total += entry.weight;
        let half = (0.5 - TIE) * self.total;
        if self.lower.peek().is_none_or(|median| entry <= *median) {
            self.lower_weight += entry.weight;
            self.lower.push(entry);
        } else {
            self.upper.push(Reverse(entry));
        }
        while self.lower_weight < half
            && let Some(Reverse(next)) = self.upper.pop()
        {
            self.lower_weight += next.weight;
            self.lower.push(next);
        }
        while let Some(&top) = self.lower.peek()
            && self.lower.len() > 1
            && self.lower_weight - top.weight >= half
        {
            self.lower_weight -= top.weight;
            self.upper.extend(self.lower.pop().map(Reverse));
        }
        self.lower.peek().map_or(0.0, |median| median.value)
    }
}
