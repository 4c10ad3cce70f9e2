//! Keeps a tree's score from moving against a monotonic constraint.
//!
//! The search refuses splits that run the wrong way. What is left is to stop the leaves under one
//! side of a constrained split from crossing those under the other.

use super::fit::Fit;
use crate::data::{Question, Test};
use crate::model::Vote;
use crate::split::{ANY_VALUE, RowStats, SearchNode};

/// Which child must not score above the other, if either. Missing values have no order.
fn lower_side(question: &Question, directions: &[i8]) -> Option<usize> {
    let direction = *directions.get(question.feature)?;
    (direction != 0 && question.test != Test::Present).then_some(usize::from(direction < 0))
}

/// Limits the Newton steps of two new children, and of all below them, at their midpoint.
pub fn narrow_ranges(
    children: &mut [SearchNode],
    question: &Question,
    directions: &[i8],
    stats: &RowStats,
) {
    if let Some(lower) = lower_side(question, directions).filter(|_| stats.has_gradients()) {
        let step = |child: &SearchNode| {
            child.rough_stats(stats).step(stats.penalty).clamp(child.range[0], child.range[1])
        };
        let middle = step(&children[0]).midpoint(step(&children[1]));
        (children[lower].range[1], children[1 - lower].range[0]) = (middle, middle);
    }
}

/// Clips leaf values that still cross, which smoothing and line searches can cause.
pub fn clip_votes(fit: &mut Fit, directions: &[i8]) {
    let nodes = &fit.tree.nodes;
    let mut spans = vec![[0.0; 2]; nodes.len()];
    fit.leaves.iter().for_each(|part| spans[part.node] = [part.leaf.vote.value(); 2]);
    let splits = || nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.split()?)));
    for (index, split) in splits().rev() {
        let [left, right] = split.children.map(|child| spans[child]);
        spans[index] = [left[0].min(right[0]), left[1].max(right[1])];
    }
    let mut ranges = vec![ANY_VALUE; nodes.len()];
    for (index, split) in splits() {
        let range = ranges[index];
        split.children.iter().for_each(|&child| ranges[child] = range);
        if let Some(lower) = lower_side(&split.question, directions) {
            let (low, high) = (split.children[lower], split.children[1 - lower]);
            let middle = spans[low][1].midpoint(spans[high][0]).clamp(range[0], range[1]);
            (ranges[low][1], ranges[high][0]) = (middle, middle);
        }
    }
    for part in &mut fit.leaves {
        if let Vote::Score(amount) = &mut part.leaf.vote {
            *amount = amount.clamp(ranges[part.node][0], ranges[part.node][1]);
        }
    }
}
