//! Moves a module's declarations, and the references to them, into a namespace.

use std::collections::HashSet;

use crate::{
    Declarations,
    model::{ModuleDescriptor, ProfileBinding},
    name::{self, PRIVATE},
    reference::{Renames, Section},
    report::{Code, Findings},
    tree::{Tree, Value},
};

/// An exported name becomes `NAMESPACE.NAME`, and any other `NAMESPACE.__private.NAME`.
pub(super) fn renames(tree: &Tree, module: &ModuleDescriptor, namespace: &str, findings: &mut Findings) -> Renames {
    let declarations = Declarations::of(tree);
    let exported = exported(tree, module, &declarations, findings);
    let mut renames = Renames::default();
    // Entities come last, and so take a bare name that another section has too.
    let (entities, others): (Vec<_>, Vec<_>) = declarations.iter().partition(|it| it.section() == Section::Entities);
    for declaration in others.into_iter().chain(entities) {
        let (section, name) = (declaration.section(), declaration.name());
        match declaration.part() {
            Some(part) => renames.insert_part(section, name, part),
            None if exported.contains(declaration.address()) => {
                renames.insert(section, name, &format!("{namespace}.{name}"))
            }
            None => renames.insert(section, name, &format!("{namespace}.{PRIVATE}.{name}")),
        }
    }
    renames
}

/// The addresses of what the module exports.
fn exported(
    tree: &Tree,
    module: &ModuleDescriptor,
    declared: &Declarations,
    findings: &mut Findings,
) -> HashSet<String> {
    let mut addresses = HashSet::new();
    for (section, names) in &module.exports {
        let list = tree.nearest(&format!("module/exports/{section}"));
        if section.parse::<Section>().is_err() {
            let meant = name::nearest(section, Section::ALL.iter().map(|section| section.as_str()));
            findings.error(Code::Import, list.key_span, format!("there is no section `{section}`")).suggest(meant);
            continue;
        }
        for (name, item) in names.iter().zip(list.children()) {
            let address = format!("{section}.{name}");
            if declared.get(&address).is_none_or(|declaration| declaration.part().is_some()) {
                findings.error(Code::Import, item.span, format!("`{name}` is not declared in `{section}`"));
            }
            addresses.insert(address);
        }
    }
    addresses
}

/// Renames the declarations of a decoded tree, and every reference to them.
pub(crate) fn rename(tree: &mut Tree, renames: &Renames) {
    follow_references(tree, renames);
    for &section in Section::ALL {
        match tree.get_mut(section.as_str()).map(|declarations| &mut declarations.value) {
            Some(Value::Map(entries)) => {
                let renamed = entries.drain(..).map(|(name, it)| (renames.bare(section, &name).unwrap_or(name), it));
                **entries = renamed.collect();
            }
            Some(Value::List(agents)) => {
                for id in agents.iter_mut().filter_map(|agent| agent.get_mut("forwarding_agent_id")) {
                    if let Some(renamed) = id.text().and_then(|name| renames.bare(section, name)) {
                        id.value = Value::Text(renamed);
                    }
                }
            }
            _ => {}
        }
    }
}

fn follow_references(tree: &mut Tree, renames: &Renames) {
    ProfileBinding::follow_id(tree, renames);
    match &mut tree.value {
        Value::Text(text) => {
            if let Some(renamed) = tree.target.and_then(|target| renames.follow(target, text)) {
                *text = renamed;
            }
            follow_variables(text, renames);
        }
        Value::Map(entries) if entries.values().any(|entry| entry.key_target.is_some()) => {
            let renamed = entries.drain(..).map(|(key, entry)| {
                (entry.key_target.and_then(|target| renames.follow(target, &key)).unwrap_or(key), entry)
            });
            **entries = renamed.collect();
        }
        _ => {}
    }
    tree.children_mut().for_each(|child| follow_references(child, renames));
}

fn follow_variables(text: &mut String, renames: &Renames) {
    let (mut renamed, mut done) = (String::new(), 0);
    for (token, name) in name::variable_tokens(text) {
        if let Some(name) = renames.bare(Section::Variables, name) {
            renamed.extend([&text[done..token.start], "${", &name, "}"]);
            done = token.end;
        }
    }
    if done > 0 {
        *text = renamed + &text[done..];
    }
}
