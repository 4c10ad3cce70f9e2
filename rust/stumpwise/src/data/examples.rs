//! The caller's rows, with their target and weights.

use super::table::Table;

/// What to predict.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// Each row's class, numbered from 0.
    Classes(&'a [u32]),
    /// Each row's value.
    Values(&'a [f64]),
}

/// What each class's weights are multiplied by.
#[derive(Clone, Debug)]
pub enum ClassWeight {
    /// Whatever gives every class the same total.
    Balanced,
    /// A factor for each class.
    Factors(Vec<f64>),
}

/// Rows to train or validate on.
#[derive(Clone)]
pub struct Examples<'a> {
    pub(crate) table: Option<Table<'a>>,
    pub(crate) target: Target<'a>,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) class_weight: Option<ClassWeight>,
}

impl<'a> Examples<'a> {
    /// A table's rows, equally weighted.
    pub fn new(table: &Table<'a>, target: Target<'a>) -> Self {
        Self { table: Some(table.clone()), ..Self::without_table(target) }
    }

    /// Rows whose features only the caller's own [`WeakLearner`](crate::WeakLearner) knows.
    pub fn without_table(target: Target<'a>) -> Self {
        Self { table: None, target, weights: None, class_weight: None }
    }

    /// Gives each row a weight. A whole number acts as that many copies, and 0 as no row.
    pub fn weighted(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Multiplies the weights by class. Validation rows get the training rows' factors by default.
    pub fn class_weighted(self, class_weight: ClassWeight) -> Self {
        Self { class_weight: Some(class_weight), ..self }
    }

    pub(crate) fn has_offset(&self) -> bool {
        self.table.as_ref().is_some_and(Table::has_offset)
    }

    pub(crate) fn n_columns(&self) -> Option<usize> {
        self.table.as_ref().map(Table::n_columns)
    }
}
