//! The gain of a split, and the most that any cut inside a bin can gain.
//!
//! Each gain is convex in the left-hand sums. A bin's cuts stay inside the box that its sums span,
//! so none beats the box's best corner. Sums arrive as shares of their node's total.

use crate::base::lanes::Reals;
use crate::options::Impurity;

/// The gain of a split that is not allowed.
pub const ILLEGAL: f64 = -1.0;

/// The sums on the two sides of a cut.
#[derive(Clone, Copy)]
pub struct Cut<'a, const N: usize> {
    pub left: &'a [Reals<N>],
    pub right: &'a [Reals<N>],
}

/// +1 where the right side's score may not be the lower, -1 for the reverse, 0 for either.
pub type Direction<const N: usize> = Option<Reals<N>>;

pub trait Criterion: Sync {
    /// Components to a slot.
    const SPAN: usize;
    /// One value for each component. A fixed length lets them live in registers.
    type Sums<T: Copy>: AsRef<[T]> + AsMut<[T]> + Clone;

    fn sums<T: Copy>(&self, value: impl Fn(usize) -> T) -> Self::Sums<T>;

    fn gain<const N: usize>(&self, cut: Cut<N>, direction: Direction<N>) -> Reals<N>;

    /// At least the gain of every cut from `before` a bin to `after` it.
    fn bound<const N: usize>(
        &self,
        before: Cut<N>,
        after: Cut<N>,
        direction: Direction<N>,
    ) -> Reals<N>;

    /// The ratios of sums by which a category's levels are ordered, each in its turn.
    fn n_responses(&self) -> usize;

    /// What a component adds to a response's numerator and denominator.
    fn response(&self, response: usize, component: usize) -> [f64; 2];

    /// A side's share of the node's weight.
    #[inline(always)]
    fn weight<const N: usize>(&self, side: &[Reals<N>]) -> Reals<N> {
        let weights = side.iter().skip(2 * Self::SPAN - 1).step_by(Self::SPAN);
        weights.fold(side[Self::SPAN - 1], |total, &weight| total + weight)
    }
}

/// `gain` where `rise`, the right side's lead over the left, has an allowed sign.
#[inline(always)]
fn directed<const N: usize>(gain: Reals<N>, rise: Reals<N>, direction: Direction<N>) -> Reals<N> {
    match direction {
        Some(direction) => gain.where_else(|i| rise.0[i] * direction.0[i] >= 0.0, ILLEGAL),
        None => gain,
    }
}

/// One class's weight and the others', on the left and on the right.
#[derive(Clone, Copy)]
struct Pair<const N: usize> {
    own: [Reals<N>; 2],
    other: [Reals<N>; 2],
}

impl<const N: usize> Pair<N> {
    #[inline(always)]
    fn of(cut: Cut<N>, first: usize) -> Self {
        Self {
            own: [cut.left[first + 1], cut.right[first + 1]],
            other: [cut.left[first], cut.right[first]],
        }
    }

    /// The box's two corners that matter: a gain only grows as the sides' shares move apart.
    #[inline(always)]
    fn corners(before: Self, after: Self) -> [Self; 2] {
        [Self { own: before.own, other: after.other }, Self { own: after.own, other: before.other }]
    }

    #[inline(always)]
    fn rise(self) -> Reals<N> {
        self.own[1] * self.other[0] - self.own[0] * self.other[1]
    }

    /// The class's term of the Gini or entropy gain. It is centred: zero where both sides agree.
    #[inline(always)]
    fn term(self, impurity: Impurity) -> Reals<N> {
        let (left, right) = (self.own[0] + self.other[0], self.own[1] + self.other[1]);
        if impurity == Impurity::Gini {
            return self.rise() * self.rise() / (left * right * (left + right)).nonzero();
        }
        let share = (self.own[0] + self.own[1]) / (left + right).nonzero();
        let surprise = self.own[0] * (self.own[0] / (share * left).nonzero()).ln()
            + self.own[1] * (self.own[1] / (share * right).nonzero()).ln();
        surprise * Reals::splat(std::f64::consts::LOG2_E)
    }

    /// The whole gain, where the others are one class.
    #[inline(always)]
    fn gain(self, impurity: Impurity, direction: Direction<N>) -> Reals<N> {
        let Self { own, other } = self;
        let gain = match impurity {
            Impurity::Gini => self.term(impurity) * Reals::splat(2.0),
            Impurity::Entropy => {
                self.term(impurity) + Self { own: other, other: own }.term(impurity)
            }
            Impurity::Error => {
                own[0].max(other[0]) + own[1].max(other[1])
                    - (own[0] + own[1]).max(other[0] + other[1])
            }
        };
        directed(gain, self.rise(), direction)
    }

    #[inline(always)]
    fn bound(before: Self, after: Self, impurity: Impurity, direction: Direction<N>) -> Reals<N> {
        let [low, high] = Self::corners(before, after);
        low.gain(impurity, direction).max(high.gain(impurity, direction))
    }
}

pub struct TwoClasses(pub Impurity);

impl Criterion for TwoClasses {
    const SPAN: usize = 1;
    type Sums<T: Copy> = [T; 2];

    #[inline(always)]
    fn sums<T: Copy>(&self, value: impl Fn(usize) -> T) -> [T; 2] {
        [value(0), value(1)]
    }

    #[inline(always)]
    fn gain<const N: usize>(&self, cut: Cut<N>, direction: Direction<N>) -> Reals<N> {
        Pair::of(cut, 0).gain(self.0, direction)
    }

    #[inline(always)]
    fn bound<const N: usize>(
        &self,
        before: Cut<N>,
        after: Cut<N>,
        direction: Direction<N>,
    ) -> Reals<N> {
        Pair::bound(Pair::of(before, 0), Pair::of(after, 0), self.0, direction)
    }

    fn n_responses(&self) -> usize {
        1
    }

    fn response(&self, _: usize, component: usize) -> [f64; 2] {
        [component as f64, 1.0]
    }
}

/// Three classes or more, or, if `paired`, a two-class problem for each with one shared split.
pub struct ManyClasses {
    pub impurity: Impurity,
    pub n_slots: usize,
    pub paired: bool,
}

impl Criterion for ManyClasses {
    const SPAN: usize = 1;
    type Sums<T: Copy> = Vec<T>;

    fn sums<T: Copy>(&self, value: impl Fn(usize) -> T) -> Vec<T> {
        (0..self.n_slots).map(value).collect()
    }

    #[inline(always)]
    fn gain<const N: usize>(&self, cut: Cut<N>, _: Direction<N>) -> Reals<N> {
        self.total::<N, false>(cut, cut)
    }

    #[inline(always)]
    fn bound<const N: usize>(&self, before: Cut<N>, after: Cut<N>, _: Direction<N>) -> Reals<N> {
        self.total::<N, true>(before, after)
    }

    fn n_responses(&self) -> usize {
        if self.paired { self.n_slots / 2 } else { self.n_slots }
    }

    fn response(&self, response: usize, component: usize) -> [f64; 2] {
        let counts = if self.paired {
            [component == 2 * response + 1, component / 2 == response]
        } else {
            [component == response, true]
        };
        counts.map(f64::from)
    }
}

impl ManyClasses {
    /// Adds up each class's best corner: the box itself has too many. A cut is a box of one point.
    #[inline(always)]
    fn total<const N: usize, const BOX: bool>(&self, before: Cut<N>, after: Cut<N>) -> Reals<N> {
        let mut total = Reals::splat(0.0);
        if self.paired {
            for first in (0..self.n_slots).step_by(2) {
                let (before, after) = (Pair::of(before, first), Pair::of(after, first));
                total = total
                    + if BOX {
                        Pair::bound(before, after, self.impurity, None)
                    } else {
                        after.gain(self.impurity, None)
                    };
            }
        } else if self.impurity == Impurity::Error {
            let (mut left, mut right, mut whole) = (total, total, total);
            for class in 0..self.n_slots {
                (left, right) = (left.max(after.left[class]), right.max(before.right[class]));
                whole = whole.max(after.left[class] + after.right[class]);
            }
            total = left + right - whole;
        } else {
            let weights_after = [self.weight(after.left), self.weight(after.right)];
            let weights_before = if BOX {
                [self.weight(before.left), self.weight(before.right)]
            } else {
                weights_after
            };
            for class in 0..self.n_slots {
                let after = against_rest(after, weights_after, class);
                total = total
                    + if BOX {
                        let [low, high] =
                            Pair::corners(against_rest(before, weights_before, class), after);
                        low.term(self.impurity).max(high.term(self.impurity))
                    } else {
                        after.term(self.impurity)
                    };
            }
        }
        total
    }
}

#[inline(always)]
fn against_rest<const N: usize>(cut: Cut<N>, weights: [Reals<N>; 2], class: usize) -> Pair<N> {
    let own = [cut.left[class], cut.right[class]];
    Pair { own, other: [weights[0] - own[0], weights[1] - own[1]] }
}

/// Second-order gain. The components are G⁺, H⁺, G⁻ and H⁻, by the sign of the residual.
pub struct Newton {
    penalty: f64,
    /// The values that monotonic constraints leave to this node's leaves.
    range: Option<[f64; 2]>,
    unsplit: f64,
}

impl Newton {
    pub fn new(totals: &[f64], penalty: f64, range: Option<[f64; 2]>) -> Self {
        let mut criterion = Self { penalty, range, unsplit: 0.0 };
        let (g, h) =
            (Reals::<1>::splat(totals[0] - totals[2]), Reals::splat(totals[1] + totals[3]));
        let h = criterion.penalized(h);
        criterion.unsplit = criterion.score(g, h, Reals::splat(1.0) / h).0[0];
        criterion
    }

    #[inline(always)]
    fn penalized<const N: usize>(&self, h: Reals<N>) -> Reals<N> {
        (h + Reals::splat(self.penalty)).max(Reals::splat(1e-140))
    }

    /// Twice the fall in loss from a leaf's best value.
    #[inline(always)]
    fn score<const N: usize>(&self, g: Reals<N>, h: Reals<N>, inverse: Reals<N>) -> Reals<N> {
        let Some([low, high]) = self.range else { return g * g * inverse };
        let value = (g * inverse).max(Reals::splat(low)).min(Reals::splat(high));
        value * (g + g - h * value)
    }

    /// The gain with the hessians of `cut`, and the residuals of `positive` and `negative`.
    #[inline(always)]
    fn corner<const N: usize>(
        &self,
        cut: Cut<N>,
        positive: Cut<N>,
        negative: Cut<N>,
        direction: Direction<N>,
    ) -> Reals<N> {
        let (left, right) =
            (self.penalized(self.weight(cut.left)), self.penalized(self.weight(cut.right)));
        let inverse = Reals::splat(1.0) / (left * right);
        let (g_left, g_right) =
            (positive.left[0] - negative.left[2], positive.right[0] - negative.right[2]);
        let both =
            self.score(g_left, left, right * inverse) + self.score(g_right, right, left * inverse);
        directed(both - Reals::splat(self.unsplit), g_right * left - g_left * right, direction)
    }
}

impl Criterion for Newton {
    const SPAN: usize = 2;
    type Sums<T: Copy> = [T; 4];

    #[inline(always)]
    fn sums<T: Copy>(&self, value: impl Fn(usize) -> T) -> [T; 4] {
        [value(0), value(1), value(2), value(3)]
    }

    #[inline(always)]
    fn gain<const N: usize>(&self, cut: Cut<N>, direction: Direction<N>) -> Reals<N> {
        self.corner(cut, cut, cut, direction)
    }

    #[inline(always)]
    fn bound<const N: usize>(
        &self,
        before: Cut<N>,
        after: Cut<N>,
        direction: Direction<N>,
    ) -> Reals<N> {
        let near = self
            .corner(before, after, before, direction)
            .max(self.corner(before, before, after, direction));
        let far = self
            .corner(after, after, before, direction)
            .max(self.corner(after, before, after, direction));
        near.max(far)
    }

    fn n_responses(&self) -> usize {
        1
    }

    fn response(&self, _: usize, component: usize) -> [f64; 2] {
        [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, 1.0]][component]
    }
}
