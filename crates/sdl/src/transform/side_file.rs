//! Makes a side file follow a declaration that is renamed.

use std::ops::Range;

use serde_json::Value as Json;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::{Section, sources::without_bom};

pub(super) fn rename(saved: &str, section: Section, old: &str, new: &str) -> String {
    let (mut text, quoted) = (saved.to_owned(), Json::from(new).to_string());
    let bom = saved.len() - without_bom(saved).len();
    let spelling = if matches!(section, Section::Nodes | Section::Agents) || new.contains('.') { &quoted } else { new };
    // The parser gives the place of a table's key once, however many headers repeat it.
    loop {
        let mut mentions = mentions(&text[bom..], section, old);
        if mentions.is_empty() || old == new {
            return text;
        }
        mentions.sort_by_key(|mention| mention.start);
        mentions.into_iter().rev().for_each(|at| text.replace_range(bom + at.start..bom + at.end, spelling));
    }
}

fn mentions(text: &str, section: Section, name: &str) -> Vec<Range<usize>> {
    let Ok(root) = DeTable::parse(text) else { return Vec::new() };
    let table = |key: &str| root.get_ref().get(key).into_iter().flat_map(entries);
    let keys = |key| table(key).filter(|(key, _)| key.get_ref() == name).map(|(key, _)| key.span()).collect::<Vec<_>>();
    let places = |tables: Vec<_>, path| {
        let found = tables.into_iter().flat_map(|table| at(table, path));
        found.filter(|value| value.get_ref().as_str() == Some(name)).map(Spanned::span).collect::<Vec<_>>()
    };
    let tables = |key| table(key).map(|(_, inner)| inner).collect::<Vec<_>>();
    match section {
        Section::Features => keys("feature"),
        Section::Injects => keys("inject"),
        Section::Workflows => keys("step"),
        Section::Nodes => {
            let tasks = table("step").flat_map(|(_, steps)| entries(steps)).map(|(_, task)| task);
            let tasks = tasks.chain(root.get_ref().get("hook")).collect();
            [places(tasks, "node"), places(tables("webhook"), "node"), places(tables("participant"), "shell/node")]
                .concat()
        }
        Section::Agents => {
            let peers = ["talks_to", "delegates_to"].map(|edge| places(tables("participant"), edge)).concat();
            [keys("participant"), peers, places(tables("webhook"), "participant")].concat()
        }
        Section::ActionContracts => {
            let bindings =
                tables("participant").into_iter().flat_map(|participant| at(participant, "action")).flat_map(entries);
            bindings.filter(|(key, _)| key.get_ref() == name).map(|(key, _)| key.span()).collect()
        }
        _ => Vec::new(),
    }
}

/// The values at a path of keys, through any lists on the way.
fn at<'a, 'i>(value: &'a Spanned<DeValue<'i>>, path: &str) -> Vec<&'a Spanned<DeValue<'i>>> {
    let (key, rest) = path.split_once('/').unwrap_or((path, ""));
    match value.get_ref() {
        DeValue::Array(items) => items.iter().flat_map(|item| at(item, path)).collect(),
        _ if path.is_empty() => vec![value],
        table => table.get(key).map(|inner| at(inner, rest)).unwrap_or_default(),
    }
}

fn entries<'a, 'i>(table: &'a Spanned<DeValue<'i>>) -> impl Iterator<Item = <&'a DeTable<'i> as IntoIterator>::Item> {
    table.get_ref().as_table().into_iter().flatten()
}
