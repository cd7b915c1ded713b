//! From one file's text to a tree in today's spelling.

pub(crate) mod json;
mod keys;
mod legacy;
mod migrated;
mod newer;
mod scalar;
mod tabs;
pub(crate) mod yaml;

pub(crate) use migrated::migrated;

use crate::{
    limits::Usage,
    report::{Code, Findings},
    tree::Tree,
};

/// Gives `None` if there is nothing more to learn from the file. A tree may come with errors.
pub(crate) fn scenario(text: &str, file: u32, usage: &mut Usage, findings: &mut Findings) -> Option<Tree> {
    let mut tree = yaml::parse(text, file, usage, findings)?;
    if tree.entries().is_none() {
        let what =
            if tree.is_null() { "the file is empty".to_owned() } else { format!("the file holds {}", tree.kind()) };
        findings.error(Code::Parse, tree.span, what).hint("a scenario is a mapping, which starts with `name: NAME`");
        return None;
    }
    if is_compose_file(&tree) {
        let finding = findings.error(Code::Model, tree.nearest("services").key_span, "this is a Compose file");
        finding.hint("make a scenario of it with `reeve import compose`");
        return None;
    }
    keys::normalize(&mut tree, findings);
    legacy::migrate(&mut tree, findings);
    newer::set_aside(&mut tree, findings);
    Some(tree)
}

fn is_compose_file(tree: &Tree) -> bool {
    tree.get("nodes").is_none() && tree.get("services").is_some_and(|services| services.entries().is_some())
}
