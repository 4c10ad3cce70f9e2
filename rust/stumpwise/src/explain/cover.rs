//! A model as a sum of trees, and what they give on average over the training rows.

use crate::model::{Combine, Role, Split, Tree};
use crate::predict::Model;
use crate::util::{Result, centre, ensure};

/// A tree, and what its leaf values are multiplied by in the final scores.
pub type ScaledTree<'a> = (f64, &'a Tree);

/// The trees whose sum, with the intercept, is the model's scores before they are centred.
pub fn scaled_trees(model: &Model) -> Result<Vec<ScaledTree<'_>>> {
    model.check_input(model.features.len())?;
    ensure!(
        !model.options.method.is_additive(),
        Unsupported,
        "an additive model has its curves in its terms; read those"
    );
    ensure!(
        model.combine == Combine::Sum,
        Unsupported,
        "AdaBoost.R2 predicts a weighted median, which is not a sum of parts for each feature; use gradient boosting for a regressor that is"
    );
    let factor = model.score_factor(model.rounds.len());
    Ok(model.weighted_trees().map(|(weight, tree)| (weight * factor, tree)).collect())
}

/// The share of a split's cover that goes each way: half, where no training weight came.
pub fn fractions(tree: &Tree, split: &Split) -> [f64; 2] {
    let covers = split.children.map(|child| tree.nodes[child].cover);
    let total = covers[0] + covers[1];
    covers.map(|cover| if total > 0.0 { cover / total } else { 0.5 })
}

/// The scores of a row of which nothing is known.
pub fn bias(model: &Model, terms: &[ScaledTree]) -> Vec<f64> {
    let mut bias = model.intercept.clone();
    for &(weight, tree) in terms {
        let mut reaching = vec![weight; tree.nodes.len()];
        for (index, node) in tree.nodes.iter().enumerate() {
            let here = reaching[index];
            match &node.role {
                Role::Leaf(leaf) => leaf.vote.for_each(tree.output, bias.len(), |score, amount| {
                    bias[score] += here * amount
                }),
                Role::Split(split) => {
                    for (child, fraction) in split.children.into_iter().zip(fractions(tree, split))
                    {
                        reaching[child] = here * fraction;
                    }
                }
            }
        }
    }
    centre(&mut bias);
    bias
}
