//! A file in today's spelling, with its shorthands as the author wrote them.

use super::{keys, legacy, yaml};
use crate::{limits::Usage, report::Findings, tree::Tree};

/// What the file should say once it is formatted. Each kind of migration leaves a warning.
pub(crate) fn migrated(text: &str, file: u32, findings: &mut Findings) -> Option<Tree> {
    let mut tree = yaml::parse(text, file, &mut Usage::default(), findings)?;
    keys::normalize(&mut tree, findings);
    legacy::migrate(&mut tree, findings);
    // A file cannot say that a constraint came from a migration.
    for constraint in tree.at_mut("realization/constraints").into_iter().flat_map(Tree::children_mut) {
        constraint.remove("provenance");
    }
    Some(tree)
}
