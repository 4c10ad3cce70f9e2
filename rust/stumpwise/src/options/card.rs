//! A scorecard's limits, and its scale of points.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use super::within;
use crate::util::{Result, ln};

/// The settings of a [scorecard](crate::Method::Scorecard). More points mean less chance of the second class.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Card {
    /// The most intervals, or groups of levels, that a feature has besides its missing values.
    pub max_bins: usize,
    /// The least share of the rows in each of those.
    pub min_bin_fraction: f64,
    /// The most features on the card.
    pub max_terms: Option<usize>,
    /// The total at which the odds against the second class are `base_odds`.
    pub base_points: f64,
    /// As in 50 to 1.
    pub base_odds: f64,
    /// How many more points double those odds.
    pub points_to_double: f64,
}

impl Default for Card {
    fn default() -> Self {
        Self {
            max_bins: 6,
            min_bin_fraction: 0.05,
            max_terms: None,
            base_points: 600.0,
            base_odds: 50.0,
            points_to_double: 20.0,
        }
    }
}

impl Card {
    /// The points of one of a term's scores.
    pub fn points(&self, score: f64) -> i64 {
        (-score / self.score_per_point()).round() as i64
    }

    /// The points of a row's whole score, or of the intercept.
    pub fn total(&self, score: f64) -> i64 {
        self.points(score - self.score_at_zero())
    }

    /// The nearest score of a term that is a whole number of points.
    pub(crate) fn rounded(&self, score: f64) -> f64 {
        -self.points(score) as f64 * self.score_per_point()
    }

    pub(crate) fn rounded_intercept(&self, score: f64) -> f64 {
        self.rounded(score - self.score_at_zero()) + self.score_at_zero()
    }

    fn score_per_point(&self) -> f64 {
        LN_2 / self.points_to_double
    }

    fn score_at_zero(&self) -> f64 {
        self.base_points * self.score_per_point() - ln(self.base_odds)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self { max_bins, min_bin_fraction: share, base_points, base_odds, .. } = *self;
        within("max_bins", max_bins, max_bins >= 2, "at least 2")?;
        within("min_bin_fraction", share, (0.0..=0.5).contains(&share), "from 0 to 0.5")?;
        within("max_terms", 0, self.max_terms != Some(0), "None or at least 1")?;
        within("base_points", base_points, base_points.abs() <= 1e6, "within a million of 0")?;
        within("base_odds", base_odds, (1e-9..=1e9).contains(&base_odds), "from 1e-9 to 1e9")?;
        let points = self.points_to_double;
        within("points_to_double", points, (1.0..=1e6).contains(&points), "from 1 to a million")
    }
}
