//! RobustBoost's potential, and how it narrows as the clock runs.

use crate::util::{exp, polynomial};

/// The potential's width when the clock reaches 1.
const FINAL_WIDTH: f64 = 0.1;

/// The weight e^(−z²) and the potential erfc(z) of a row at `z`. At or below 0 they are 0 and 1.
#[inline(always)]
pub fn weight_and_potential(z: f64) -> [f64; 2] {
    // A fit of e^(z²)·erfc(z) in (3 − z) / (3 + z). The potential is within 1e-11.
    const FIT: [f64; 13] = [
        0.179_001_151_179_439_8,
        0.326_233_559_957_006_2,
        0.245_603_802_141_553_64,
        0.150_115_942_255_726_4,
        0.071_665_817_669_678_96,
        0.024_392_402_934_876_288,
        4.269_484_543_387_354e-3,
        -7.073_013_609_648_849e-4,
        -5.996_196_497_806_126e-4,
        -4.415_551_832_047_716e-5,
        7.011_251_484_208_885e-5,
        3.732_872_710_287_619e-6,
        -4.929_545_124_082_358e-6,
    ];
    let weight = exp(-(z * z).min(400.0));
    let potential = weight * polynomial((3.0 - z) / (3.0 + z.abs()), &FIT);
    if z > 0.0 { [weight, potential] } else { [0.0, 1.0] }
}

/// The potential's width at `time`.
pub fn width(time: f64) -> f64 {
    ((FINAL_WIDTH * FINAL_WIDTH + 1.0) * exp(2.0 * (1.0 - time)) - 1.0).sqrt()
}
