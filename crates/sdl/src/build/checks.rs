//! What must hold among contracts, and what is doubtful in one.

use std::collections::{HashMap, HashSet};

use super::{
    contract::{Contract, EdgeKind, Kind},
    export,
    language::{Language, Paths},
    reading::Written,
};
use crate::{
    graph,
    report::{Code, Findings},
    tree::{Span, Tree},
};

const MAX_ID_BYTES: usize = 128;

/// That one contract depends on another, and where each is named.
struct Link {
    from: (String, Span),
    to: (String, Span),
    kind: EdgeKind,
}

/// Gives each contract the dependencies that edges add, in order, and its paths.
pub(super) fn link(written: Written, language: &Language, findings: &mut Findings) -> (Vec<Contract>, Vec<Paths>) {
    let links = links(&written);
    let (mut contracts, trees): (Vec<_>, Vec<_>) = written.contracts.into_iter().unzip();
    let places: Vec<_> = trees.iter().map(|tree| tree.nearest("node_id").span).collect();
    let positions = check_ids(&contracts, &places, findings);
    let ids: Vec<_> = contracts.iter().map(|it| it.node_id.clone()).collect();
    let mut find = |(id, span): &(String, Span)| {
        if !positions.contains_key(id) {
            let meant = findings.nearest(id, ids.iter().map(String::as_str));
            findings.error(Code::UnknownDependency, *span, format!("there is no contract `{id:.128}`")).suggest(meant);
        }
        positions.get(id).copied()
    };
    for Link { from, to, kind } in &links {
        if let (Some(from), Some(_)) = (find(from), find(to)) {
            let Contract { deps, assumption_deps, .. } = &mut contracts[from];
            if *kind == EdgeKind::Structural { deps } else { assumption_deps }.push(to.0.clone());
        }
    }
    for list in contracts.iter_mut().flat_map(|it| [&mut it.deps, &mut it.assumption_deps]) {
        list.sort_unstable();
        list.dedup();
    }
    refuse_cycle(&links, findings);
    let is_test = |id: &String| positions.get(id).is_some_and(|&at| contracts[at].r#type == Kind::Test);
    for ((contract, tree), place) in contracts.iter().zip(&trees).zip(&places) {
        if contract.r#type == Kind::Test && contract.deps.iter().all(is_test) {
            let message = format!("the test contract `{}` has nothing to test", contract.node_id);
            findings.error(Code::TestWithoutTarget, *place, message).hint("name what it tests in `deps`");
        }
        if let Some(word) = language.reserved_word(&contract.node_id).filter(|_| contract.r#type != Kind::Test) {
            let message = format!("`{word}` is a keyword of Python, so no `import` statement can name this contract");
            findings.warning(Code::BadId, *place, message);
        }
        lint(contract, tree, findings);
    }
    let paths = language.lay_out(&contracts);
    if findings.errors() == 0 {
        refuse_shared_paths(&contracts, &paths, &places, findings);
    }
    (contracts, paths)
}

fn links(written: &Written) -> Vec<Link> {
    let named = |tree: &Tree| (tree.text().unwrap_or_default().to_owned(), tree.span);
    let mut links = Vec::new();
    for (_, tree) in &written.contracts {
        for (field, kind) in [("deps", EdgeKind::Structural), ("assumption_deps", EdgeKind::Assumption)] {
            let targets = tree.get(field).into_iter().flat_map(Tree::children);
            links.extend(targets.map(|to| Link { from: named(tree.nearest("node_id")), to: named(to), kind }));
        }
    }
    for (edge, tree) in &written.edges {
        links.push(Link { from: named(tree.nearest("from")), to: named(tree.nearest("to")), kind: edge.r#type });
    }
    links
}

/// Gives the position of each id.
fn check_ids(contracts: &[Contract], places: &[Span], findings: &mut Findings) -> HashMap<String, usize> {
    let is_word = |word: &str| {
        word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let mut positions = HashMap::new();
    for (position, Contract { node_id: id, .. }) in contracts.iter().enumerate() {
        let first = *positions.entry(id.clone()).or_insert(position);
        if id.len() > MAX_ID_BYTES || !id.split('.').all(is_word) {
            let message = format!("a contract's id is words with dots between them, in at most {MAX_ID_BYTES} bytes");
            let hint = "it becomes a path, so a word has only letters, digits and `_`, and no digit first";
            findings.error(Code::BadId, places[position], message).hint(hint);
        } else if first != position {
            let message = format!("the contract `{id}` is given twice");
            findings.error(Code::DuplicateId, places[position], message).also(places[first], "first here");
        }
    }
    positions
}

fn refuse_cycle(links: &[Link], findings: &mut Findings) {
    let structural = || links.iter().filter(|link| link.kind == EdgeKind::Structural);
    let Some(cycle) = graph::cycle(structural().map(|link| (link.from.0.as_str(), link.to.0.as_str()))) else { return };
    let closing = structural().find(|link| (link.from.0.as_str(), link.to.0.as_str()) == (cycle.last(), cycle.first()));
    let message = format!("contracts depend on one another in a cycle: {cycle}");
    findings
        .error(Code::ContractCycle, closing.map(|link| link.to.1).unwrap_or_default(), message)
        .hint("`assumption_deps` give no order, and may form one");
}

/// Some file systems do not tell cases apart, and no file is also a folder.
fn refuse_shared_paths(contracts: &[Contract], paths: &[Paths], places: &[Span], findings: &mut Findings) {
    let all = || paths.iter().enumerate().flat_map(|(position, it)| it.iter().map(move |path| (position, path)));
    let folders = all().flat_map(|(_, path)| path.match_indices('/').map(|(end, _)| path[..end].to_lowercase()));
    let (folders, mut owners) = (folders.collect::<HashSet<_>>(), HashMap::new());
    for (position, path) in all() {
        let (id, folded) = (&contracts[position].node_id, path.to_lowercase());
        if folders.contains(&folded) {
            let message = format!("`{id}` would have the file `{path}`, which is another contract's folder");
            findings.error(Code::BadId, places[position], message);
        } else if let Some(first) = owners.insert(folded, position) {
            let message = format!("`{id}` and `{}` would both have the file `{path}`", contracts[first].node_id);
            findings.error(Code::DuplicateId, places[position], message).also(places[first], "first here");
        }
    }
}

fn lint(contract: &Contract, tree: &Tree, findings: &mut Findings) {
    let (id, exports) = (&contract.node_id, tree.nearest("exports"));
    for (signature, written) in contract.exports.iter().zip(exports.children()) {
        let name = export::name(signature);
        if name.starts_with('_') {
            findings.warning(Code::PrivateExport, written.span, format!("`{name}` looks private, and is exported"));
        }
        if !export::has_types(signature) {
            let hint = "dependents see only this line; write it as `name(argument: Type) -> Type`";
            findings.warning(Code::UntypedExport, written.span, format!("`{name}` lacks types")).hint(hint);
        }
    }
    if contract.r#type == Kind::Glue && contract.exports.len() > 1 {
        let message = format!("the glue contract `{id}` has {} exports", contract.exports.len());
        findings.warning(Code::WideGlue, exports.focus(), message).hint("glue has one way in; move the rest out");
    }
    if contract.exports.is_empty() && contract.guarantees.is_empty() {
        let message = format!("`{id}` has neither exports nor guarantees, so its tests rest on its description");
        findings.warning(Code::EmptyContract, tree.nearest("node_id").span, message);
    }
}
