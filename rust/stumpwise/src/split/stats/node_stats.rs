//! What the rows of a node add up to, as the algorithms see it.

use super::fixed::PerComponent;

/// The components of gradients: the positive residuals, the hessians, and the negative residuals' sizes.
pub const POSITIVE: usize = 0;
pub const HESSIAN: usize = 1;
pub const NEGATIVE: usize = 2;

#[derive(Clone, Default)]
pub enum NodeStats {
    /// The node is not of a tree that was just grown.
    #[default]
    Unknown,
    /// The weight of each class, or of the "no" and the "yes" of each two-class problem.
    Classes(PerComponent<f64>),
    Gradients {
        residual: f64,
        hessian: f64,
    },
}

impl NodeStats {
    /// Empty unless the tree was fitted to classes.
    pub fn class_weights(&self) -> &[f64] {
        if let Self::Classes(weights) = self { weights } else { &[] }
    }

    /// The total weight, or hessian.
    pub fn weight(&self) -> f64 {
        match *self {
            Self::Gradients { hessian, .. } => hessian,
            _ => self.class_weights().iter().sum(),
        }
    }

    /// The Newton step under an L2 `penalty`, or 0 without gradients.
    pub fn step(&self, penalty: f64) -> f64 {
        let Self::Gradients { residual, hessian } = self else { return 0.0 };
        residual / (hessian + penalty).max(f64::MIN_POSITIVE)
    }
}
