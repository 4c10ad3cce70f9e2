//! The gains in Gini impurity, entropy and error. Sums arrive as shares of their node, as [left, right].

use super::cuts::{Component, Cuts, Directions, ILLEGAL, TILE};
use crate::options::Impurity;
use crate::util::{larger, ln, smaller, vectorized};

#[derive(Clone, Copy)]
pub struct Classes {
    pub impurity: Impurity,
    /// One for each class that the node has.
    pub n_weights: usize,
    /// Whether the weights are those of two-class problems that share one split: a "no" and a "yes" for each.
    pub is_paired: bool,
    /// The least share of the node on each side.
    pub least_weight: f64,
}

/// Runs a loop compiled once for each value of a setting, so that it has no branch inside.
macro_rules! for_impurity {
    ($impurity:expr, |$name:ident| $body:expr) => {
        for_impurity!($impurity, $name, $body, Gini Entropy Error)
    };
    ($impurity:expr, $name:ident, $body:expr, $($kind:ident)*) => {
        match $impurity {
            $(Impurity::$kind => vectorized!(move || {
                let $name = Impurity::$kind;
                $body
            }),)*
        }
    };
}

impl Classes {
    pub fn gains(self, cuts: Cuts, directions: &Directions, out: &mut [f64; TILE]) {
        let Self { impurity, n_weights, is_paired, least_weight } = self;
        let legal = move |gain: f64, weights: [f64; 2]| {
            if smaller(weights[0], weights[1]) >= least_weight { gain } else { ILLEGAL }
        };
        if n_weights == 2 {
            return for_impurity!(impurity, |impurity| {
                let (no, yes) = (cuts.component(0), cuts.component(1));
                for i in cuts.indices() {
                    let pair = Pair { own: yes.at(i), other: no.at(i) };
                    let gain = directed(pair.gain(impurity), pair.rise(), directions[i]);
                    out[i] = legal(gain, pair.weights());
                }
            });
        }
        for_impurity!(impurity, |impurity| {
            let weights = weights(cuts, n_weights);
            if is_paired {
                sum_pairs::<false>([cuts; 2], n_weights / 2, impurity, out);
            } else {
                sum_classes::<false>([cuts; 2], [&weights; 2], n_weights, impurity, out);
            }
            for i in cuts.indices() {
                out[i] = legal(out[i], [weights[0][i], weights[1][i]]);
            }
        });
    }

    pub fn bounds(self, before: Cuts, directions: &Directions, out: &mut [f64; TILE]) {
        let (Self { impurity, n_weights, is_paired, .. }, after) = (self, before.next());
        if n_weights == 2 {
            for_impurity!(impurity, |impurity| {
                let (no, yes) = (at_both([before, after], 0), at_both([before, after], 1));
                for i in after.indices() {
                    let [low, high] =
                        Pair::corners([yes[0].at(i), yes[1].at(i)], [no[0].at(i), no[1].at(i)]);
                    out[i] = larger(
                        directed(low.gain(impurity), low.rise(), directions[i]),
                        directed(high.gain(impurity), high.rise(), directions[i]),
                    );
                }
            })
        } else if is_paired {
            for_impurity!(impurity, |impurity| {
                sum_pairs::<true>([before, after], n_weights / 2, impurity, out);
            })
        } else {
            for_impurity!(impurity, |impurity| {
                let weights = [&weights(before, n_weights), &weights(after, n_weights)];
                sum_classes::<true>([before, after], weights, n_weights, impurity, out);
            })
        }
    }
}

#[inline(always)]
fn at_both(edges: [Cuts<'_>; 2], index: usize) -> [Component<'_>; 2] {
    [edges[0].component(index), edges[1].component(index)]
}

#[inline(always)]
fn add(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
fn sub(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0] - b[0], a[1] - b[1]]
}

/// A weight, kept away from zero so that it can divide.
#[inline(always)]
fn nonzero(weight: f64) -> f64 {
    larger(weight, 1e-290)
}

/// `gain` if `rise`, the right side's lead over the left, has an allowed sign.
#[inline(always)]
fn directed(gain: f64, rise: f64, direction: f64) -> f64 {
    if rise * direction >= 0.0 { gain } else { ILLEGAL }
}

/// One class's weight, and the others'.
#[derive(Clone, Copy)]
struct Pair {
    own: [f64; 2],
    other: [f64; 2],
}

impl Pair {
    /// The two corners of a bin's box that matter: a gain only grows as the sides' shares part.
    #[inline(always)]
    fn corners(own: [[f64; 2]; 2], other: [[f64; 2]; 2]) -> [Self; 2] {
        [Self { own: own[0], other: other[1] }, Self { own: own[1], other: other[0] }]
    }

    #[inline(always)]
    fn weights(self) -> [f64; 2] {
        add(self.own, self.other)
    }

    #[inline(always)]
    fn rise(self) -> f64 {
        self.own[1] * self.other[0] - self.own[0] * self.other[1]
    }

    /// The class's term of the Gini or entropy gain. It is centred: zero where both sides agree.
    #[inline(always)]
    fn term(self, impurity: Impurity) -> f64 {
        let (own, [left, right]) = (self.own, self.weights());
        if impurity == Impurity::Gini {
            return self.rise() * self.rise() / nonzero(left * right * (left + right));
        }
        let share = (own[0] + own[1]) / nonzero(left + right);
        (own[0] * ln(own[0] / nonzero(share * left)) + own[1] * ln(own[1] / nonzero(share * right)))
            * std::f64::consts::LOG2_E
    }

    /// The whole gain, where the others are one class.
    #[inline(always)]
    fn gain(self, impurity: Impurity) -> f64 {
        let Self { own, other } = self;
        match impurity {
            Impurity::Gini => 2.0 * self.term(impurity),
            Impurity::Entropy => {
                self.term(impurity) + Self { own: other, other: own }.term(impurity)
            }
            Impurity::Error => {
                larger(own[0], other[0]) + larger(own[1], other[1])
                    - larger(own[0] + own[1], other[0] + other[1])
            }
        }
    }
}

/// Each cut's total weight on the left, and on the right.
#[inline(always)]
fn weights(cuts: Cuts, n_components: usize) -> [[f64; TILE]; 2] {
    let mut weights = [[0.0; TILE]; 2];
    for index in 0..n_components {
        let component = cuts.component(index);
        for i in cuts.indices() {
            [weights[0][i], weights[1][i]] = add([weights[0][i], weights[1][i]], component.at(i));
        }
    }
    weights
}

/// Adds up the pairs' gains at the second of `edges` or, for a `BOX`, at each pair's best corner.
#[inline(always)]
fn sum_pairs<const BOX: bool>(
    edges: [Cuts; 2],
    n_pairs: usize,
    impurity: Impurity,
    out: &mut [f64; TILE],
) {
    out.fill(0.0);
    for pair in 0..n_pairs {
        let (no, yes) = (at_both(edges, 2 * pair), at_both(edges, 2 * pair + 1));
        for i in edges[1].indices() {
            let [low, high] =
                Pair::corners([yes[0].at(i), yes[1].at(i)], [no[0].at(i), no[1].at(i)]);
            let gain = high.gain(impurity);
            out[i] += if BOX { larger(low.gain(impurity), gain) } else { gain };
        }
    }
}

/// The same for classes against the rest: the box itself has too many corners to try.
#[inline(always)]
fn sum_classes<const BOX: bool>(
    edges: [Cuts; 2],
    weights: [&[[f64; TILE]; 2]; 2],
    n_classes: usize,
    impurity: Impurity,
    out: &mut [f64; TILE],
) {
    out.fill(0.0);
    if impurity == Impurity::Error {
        let (mut right, mut whole) = ([0.0; TILE], 0.0);
        for class in 0..n_classes {
            let [before, after] = at_both(edges, class);
            edges[1].indices().for_each(|i| {
                (out[i], right[i]) =
                    (larger(out[i], after.at(i)[0]), larger(right[i], before.at(i)[1]))
            });
            whole = larger(whole, edges[0].totals[class] as f64 * edges[0].units[class]);
        }
        return edges[1].indices().for_each(|i| out[i] += right[i] - whole);
    }
    for class in 0..n_classes {
        let [before, after] = at_both(edges, class);
        for i in edges[1].indices() {
            let own = [before.at(i), after.at(i)];
            let other = [
                sub([weights[0][0][i], weights[0][1][i]], own[0]),
                sub([weights[1][0][i], weights[1][1][i]], own[1]),
            ];
            let [low, high] = Pair::corners(own, other);
            let term = high.term(impurity);
            out[i] += if BOX { larger(low.term(impurity), term) } else { term };
        }
    }
}
