//! Checks where the caller has each row's scores start.

use crate::options::Method;
use crate::util::{Result, ensure};

pub fn check_takes_offset(method: Method) -> Result<()> {
    ensure!(
        method.takes_offset(),
        Unsupported,
        "offset needs gradient boosting, LogitBoost or additive boosting; leave it out with this booster"
    );
    Ok(())
}

/// Messages add `suffix` to its name.
pub fn check_offset<'a>(
    offset: &'a [f64],
    [n_rows, n_scores]: [usize; 2],
    suffix: &str,
) -> Result<&'a [f64]> {
    let (found, each) = (offset.len(), if n_scores == 1 { "" } else { " and class" });
    ensure!(
        found == n_rows * n_scores,
        "offset{suffix} has {found} values, but {} are needed; give one for each row{each}",
        n_rows * n_scores
    );
    let is_valid = |value: &f64| value.abs() <= 1e100;
    ensure!(
        offset.iter().fold(true, |all, value| all & is_valid(value)),
        "offset{suffix} is NaN, infinite or beyond ±1e100 in row {}; drop such rows, such as those with no exposure",
        offset.iter().take_while(|value| is_valid(value)).count() / n_scores
    );
    Ok(offset)
}
