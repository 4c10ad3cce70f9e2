//! Each step against its definition, worked out plainly in double precision.

use std::ops::Range;

use super::bins::Binned;
use super::curve::{self, Prior, SHARPNESS, UNORDERED_RIDGE};
use super::folds::Folds;
use super::lanes::{FOLDS, Lanes, Sums};
use super::pair::{PairSolver, SMOOTH, SMOOTH_RATE, TREE_RATE, TREE_RIDGE};
use super::segments::Totals;
use super::slot::Cells;
use crate::data::{Dataset, Examples, Feature, Target};
use crate::options::Loss;
use crate::util::{Purpose, Random};

fn lanes(random: &mut Random, low: f64, high: f64) -> Lanes {
    Lanes(std::array::from_fn(|_| (low + (high - low) * random.fraction()) as f32))
}

fn some_sums(random: &mut Random, count: usize) -> Vec<Sums> {
    let mut one = |_| Sums { residual: lanes(random, -1.0, 1.0), hessian: lanes(random, 2.0, 9.0) };
    (0..count).map(&mut one).collect()
}

fn some_column(random: &mut Random) -> Binned {
    let n_values = 2 + random.below(6);
    let values = Vec::from_iter((0..60).map(|_| random.below(n_values) as f64));
    let levels = Feature::category("c", 0..n_values as i64);
    Binned::new(0, &[Feature::number("x"), levels][random.below(2)], &values)
}

/// One fold's residuals and hessians.
fn of_fold(sums: &[Sums], fold: usize) -> Vec<[f64; 2]> {
    sums.iter().map(|own| [own.residual.0[fold], own.hessian.0[fold]].map(f64::from)).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 2e-5 * (1.0 + expected.abs()), "{found} is not {expected}");
}

#[test]
fn a_curves_step_leaves_no_slope_in_the_penalised_loss() {
    for seed in 0..100 {
        let random = &mut Random::new(seed, Purpose::Bins, 0);
        let (column, penalty) = (some_column(random), 0.1 + random.fraction() as f32);
        let sums = some_sums(random, column.n_cells());
        let before = Vec::from_iter(sums.iter().map(|_| lanes(random, -2.0, 2.0)));
        let mut steps = before.clone();
        curve::step(
            &column,
            &mut sums.clone(),
            &before,
            Prior { penalty, least_deviation: 0.5 },
            &mut steps,
        );
        let (fold, penalty) = (random.below(FOLDS), f64::from(penalty));
        let score = |cell: usize| f64::from(before[cell].0[fold]);
        let mean = |of: &dyn Fn(usize) -> f64| {
            column.codes.iter().map(|&cell| of(cell.into())).sum::<f64>() / 60.0
        };
        let deviation = mean(&|cell| (score(cell) - mean(&score)).powi(2)).sqrt();
        let variance = (deviation + 0.5) / penalty;
        let step = |cell: usize| f64::from(steps[cell].0[fold]);
        for (cell, [residual, hessian]) in of_fold(&sums, fold).into_iter().enumerate() {
            let is_ordered = |cell: &usize| (1..=column.n_ordered).contains(cell);
            let pull = |other: usize| {
                let jump =
                    f64::from(SHARPNESS.0[fold]) * (score(cell) - score(other)).abs() / penalty;
                (step(cell) - step(other))
                    / (variance * f64::from(column.gaps[cell.min(other) - 1]) + jump)
            };
            let prior: f64 = if is_ordered(&cell) {
                [cell - 1, cell + 1].into_iter().filter(is_ordered).map(pull).sum()
            } else {
                step(cell) * f64::from(UNORDERED_RIDGE) / variance
            };
            assert_near(hessian * step(cell) + prior, residual);
        }
    }
}

fn kernel(column: &Binned, a: usize, b: usize) -> f64 {
    let distance = match [a, b].map(|cell| (1..=column.n_ordered).contains(&cell)) {
        _ if a == b => 0.0,
        [true, true] => column.gaps[a.min(b) - 1..a.max(b) - 1].iter().sum::<f32>().into(),
        _ => 1.0 / 3.0,
    };
    crate::util::exp(-distance / SMOOTH.width)
}

/// The gain and each cell's step of the tree that cuts `axis` at `first`, and the other axis at `seconds`.
fn tree(
    cells: &[[f64; 2]],
    width: usize,
    axis: usize,
    first: usize,
    seconds: [usize; 2],
) -> (f64, Vec<f64>) {
    let leaf = |cell: usize| {
        let place = [cell / width, cell % width];
        let side = usize::from(place[axis] > first);
        2 * side + usize::from(place[1 - axis] > seconds[side])
    };
    let mut leaves = [[0.0, f64::from(TREE_RIDGE)]; 4];
    for (cell, own) in cells.iter().enumerate() {
        (0..2).for_each(|part| leaves[leaf(cell)][part] += own[part]);
    }
    let steps = (0..cells.len()).map(|cell| leaves[leaf(cell)][0] / leaves[leaf(cell)][1]);
    (leaves.iter().map(|[residual, hessian]| residual * residual / hessian).sum(), steps.collect())
}

#[test]
fn a_pairs_step_is_the_smoothed_one_and_then_the_best_tree() {
    for seed in 0..30 {
        let random = &mut Random::new(seed, Purpose::Bins, 0);
        let (a, b, fold) = (some_column(random), some_column(random), random.below(FOLDS));
        let shape @ [height, width] = [a.n_cells(), b.n_cells()];
        let (sums, mut steps) =
            (some_sums(random, height * width), vec![Lanes::ZERO; height * width]);
        PairSolver::default().step([&a, &b], &mut sums.clone(), 1.0, &mut steps);

        let mut cells = of_fold(&sums, fold);
        let smooth = Vec::from_iter((0..cells.len()).map(|cell| {
            let weight = |other: usize| {
                kernel(&a, cell / width, other / width) * kernel(&b, cell % width, other % width)
            };
            let near = |part: usize| {
                (0..cells.len()).map(|other| weight(other) * cells[other][part]).sum::<f64>()
            };
            f64::from(SMOOTH_RATE) * near(0) / (near(1) + f64::from(SMOOTH.ridge))
        }));
        cells.iter_mut().zip(&smooth).for_each(|(own, step)| own[0] -= own[1] * step);
        let mut best = (0.0, Vec::new());
        for (axis, n_others) in [(0, width), (1, height)] {
            for index in 0..shape[axis] * n_others * n_others {
                let seconds = [index / n_others % n_others, index % n_others];
                let own = tree(&cells, width, axis, index / n_others / n_others, seconds);
                best = if own.0 > best.0 { own } else { best };
            }
        }
        for (cell, step) in steps.iter().enumerate() {
            assert_near(step.0[fold].into(), smooth[cell] + f64::from(TREE_RATE) * best.1[cell]);
        }
    }
}

#[test]
fn each_row_is_held_out_once_and_has_its_losss_gradient_in_the_other_folds() {
    let exp = crate::util::exp;
    let losses = [
        (Loss::SquaredError, 0),
        (Loss::Poisson, 0),
        (Loss::Tweedie(1.3), 0),
        (Loss::LogLoss, 2),
        (Loss::LogLoss, 3),
    ];
    for (loss, n_classes) in losses {
        let (random, n_rows) = (&mut Random::new(0, Purpose::Bins, 0), 40);
        // With a mean of 1, the targets and the weights are not rescaled.
        let classes = Vec::from_iter((0..n_rows).map(|row| (row % n_classes.max(2)) as u32));
        let values = Vec::from_iter(classes.iter().map(|&class| 2.0 * f64::from(class)));
        let weights = Vec::from_iter((0..n_rows).map(|row| [0.5, 1.5][row / 2 % 2]));
        let target =
            if n_classes == 0 { Target::Values(&values) } else { Target::Classes(&classes) };
        let data = Dataset::new(&Examples::without_table(target).weighted(&weights), n_classes, "")
            .unwrap();
        let n_scores = data.n_scores();
        let mut folds = Folds::new(&data, loss, &vec![0.0; n_scores], 0);
        let cells = Cells { first: (0..n_rows as u16).collect(), second: None, count: n_rows };
        let mut scores = vec![Lanes::ZERO; n_rows * n_scores];
        for n_terms in [1, 2, 2, 1, 1, 2] {
            for slot in folds.pass(&vec![&cells; n_terms]) {
                let steps = Vec::from_iter(scores.iter().map(|_| lanes(random, -0.6, 0.6)));
                scores.iter_mut().zip(&steps).for_each(|(score, &step)| *score += step);
                slot.add(&cells, &steps);
            }
        }
        let unit = folds.unit;
        let found =
            Vec::from_iter(folds.pass(&[&cells; 2]).iter_mut().map(|slot| slot.sums().to_vec()));
        for (cell, sums) in found.iter().flat_map(|sums| sums.iter().enumerate()) {
            let (row, class) = (cell % n_rows, cell / n_rows);
            let trained = Vec::from_iter((0..FOLDS).filter(|&fold| sums.hessian.0[fold] > 0.0));
            assert_eq!(trained.len(), FOLDS - 1);
            for fold in trained {
                let score = |class: usize| f64::from(scores[class * n_rows + row].0[fold]);
                let (own, label) = (score(class), classes[row] as usize);
                let residual = match (n_classes, loss.power()) {
                    (0, None) => values[row] / unit - own,
                    (0, Some(power)) => (values[row] - exp(own)) * exp((1.0 - power) * own),
                    (2, _) => label as f64 - 1.0 / (1.0 + exp(-own)),
                    _ => {
                        f64::from(label == class)
                            - exp(own) / (0..3).map(score).map(exp).sum::<f64>()
                    }
                };
                assert_near(sums.residual.0[fold].into(), weights[row] * residual);
            }
        }
    }
}

#[test]
fn a_cards_bins_are_the_best_of_all_legal_ones() {
    for seed in 0..200 {
        let random = &mut Random::new(seed, Purpose::Bins, 0);
        let (n_cells, most, least) =
            (1 + random.below(8), 1 + random.below(5), 1 + random.below(9));
        let cells = Vec::from_iter(
            (0..n_cells)
                .map(|_| (random.fraction() - 0.5, 0.1 + random.fraction(), random.below(6))),
        );
        let (totals, price) = (Totals::new(cells.iter().copied()), random.fraction() / 20.0);
        let worth = |bins: &[Range<usize>]| {
            let of_bin = |bin: &Range<usize>| {
                let add =
                    |a: (f64, f64, usize), b: &(f64, f64, usize)| (a.0 + b.0, a.1 + b.1, a.2 + b.2);
                let (sum, weight, rows) = cells[bin.clone()].iter().fold((0.0, 0.0, 0), add);
                (rows >= least && bins.len() <= most).then_some(sum * sum / weight / 2.0 - price)
            };
            bins.iter().map(of_bin).sum::<Option<f64>>()
        };
        let cut_at = |mask: usize| {
            let ends = Vec::from_iter(
                (0..=n_cells).filter(|&end| end % n_cells == 0 || mask >> end & 1 == 1),
            );
            worth(&Vec::from_iter(ends.windows(2).map(|pair| pair[0]..pair[1])))
        };
        let found = totals.best_bins(0..n_cells, most, least, price);
        match (0..1 << n_cells).filter_map(cut_at).reduce(f64::max) {
            Some(best) => assert_near(worth(&found).unwrap(), best),
            None => assert!(found.is_empty()),
        }
    }
}
