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
    let spelling = if section == Section::Nodes || new.contains('.') { &quoted } else { new };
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
    let keys = |key| table(key).filter(|(key, _)| key.get_ref() == name).map(|(key, _)| key.span()).collect();
    match section {
        Section::Features => keys("feature"),
        Section::Injects => keys("inject"),
        Section::Workflows => keys("step"),
        Section::Nodes => {
            let tasks = table("step").flat_map(|(_, steps)| entries(steps));
            let nodes = tasks.filter_map(|(_, task)| task.get_ref().get("node"));
            nodes.filter(|node| node.get_ref().as_str() == Some(name)).map(Spanned::span).collect()
        }
        _ => Vec::new(),
    }
}

fn entries<'a, 'i>(table: &'a Spanned<DeValue<'i>>) -> impl Iterator<Item = <&'a DeTable<'i> as IntoIterator>::Item> {
    table.get_ref().as_table().into_iter().flatten()
}
