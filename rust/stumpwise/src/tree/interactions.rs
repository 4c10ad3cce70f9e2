//! Limits the features that may meet on the way from a tree's root to a leaf.

use crate::options::Interactions;

pub struct InteractionRules {
    rule: Interactions,
    /// For each feature, the groups that it is in.
    groups_of: Vec<Vec<usize>>,
}

impl InteractionRules {
    pub fn new(rule: &Interactions, n_features: usize) -> Self {
        let (mut rule, mut groups_of) = (rule.clone(), vec![Vec::new(); n_features]);
        if let Interactions::Groups(groups) = &mut rule {
            for (index, group) in groups.iter().enumerate() {
                group.iter().for_each(|&feature| groups_of[feature].push(index));
            }
            let others = Vec::from_iter((0..n_features).filter(|&own| groups_of[own].is_empty()));
            others.iter().for_each(|&feature| groups_of[feature].push(groups.len()));
            groups.push(others);
        }
        Self { rule, groups_of }
    }

    /// The features that may follow the distinct ones of `path`, if not all.
    pub fn usable_after(&self, path: &[usize]) -> Option<Vec<bool>> {
        let mut usable = vec![false; self.groups_of.len()];
        let mut allow = |features: &[usize]| features.iter().for_each(|&own| usable[own] = true);
        match &self.rule {
            Interactions::AtMost(most) if path.len() < *most => return None,
            Interactions::AtMost(_) => allow(path),
            Interactions::Groups(groups) => {
                let has_path = |group: &&usize| {
                    path.iter().all(|&own| self.groups_of[own].binary_search(group).is_ok())
                };
                self.groups_of[*path.first()?]
                    .iter()
                    .filter(has_path)
                    .for_each(|&group| allow(&groups[group]));
            }
        }
        Some(usable)
    }
}
