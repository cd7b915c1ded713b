//! Makes a file's text say what a changed tree says, and touches nothing else in it.
//!
//! The tree must have been read from that text: spans tell what stayed, what went and what is new.

mod edits;
mod layout;
mod render;

use std::collections::HashMap;

use edits::Edits;
use indexmap::IndexMap;
use layout::{Kind, Layout, Member, Node, Notation};
use render::Addition;
pub(crate) use render::block;
use saphyr_parser::ScalarStyle;
use serde_json::Value as Json;

use crate::{
    limits::Usage,
    name,
    read::yaml,
    report::Findings,
    sources::{ROOT, without_bom},
    tree::{Span, Tree, Value},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Merge keys are written out, and a dropped field leaves its comments.
    Migration,
    /// A merge key stays while it is right, and a dropped entry takes its comments with it.
    Transformation,
}

/// The tree of a file as saved, with no spelling changed.
pub(crate) fn read(saved: &str) -> Option<Tree> {
    yaml::parse(without_bom(saved), ROOT, &mut Usage::default(), &mut Findings::default())
}

/// Gives `None` rather than a text that does not read as `wanted`.
pub(crate) fn rewrite(saved: &str, wanted: &Tree, purpose: Purpose) -> Option<String> {
    let text = without_bom(saved);
    let layout = Layout::of(text)?;
    let mut rewriter = Rewriter { edits: Edits::new(text, &layout.scalars), anchors: HashMap::new(), purpose };
    rewriter.node(&layout.root, wanted);
    let rewritten = saved.strip_suffix(text)?.to_owned() + &rewriter.edits.apply()?;
    (read(&rewritten)?.to_json() == wanted.to_json()).then_some(rewritten)
}

struct Rewriter<'a> {
    edits: Edits<'a>,
    /// What each anchor that stays will stand for.
    anchors: HashMap<usize, Json>,
    purpose: Purpose,
}

/// What becomes of a collection's members.
struct Outcome<'a> {
    /// For each member, whether it stays.
    stays: Vec<bool>,
    /// What merge keys stood for, which comes before a mapping's own entries.
    first: Vec<Addition<'a>>,
    last: Vec<Addition<'a>>,
}

impl Rewriter<'_> {
    fn node(&mut self, node: &Node, wanted: &Tree) {
        match &node.kind {
            Kind::Scalar(old, style) => {
                if let Some(new) = wanted.text().filter(|new| new != old) {
                    let respelt = respell(&self.edits.text[node.range.clone()], *style, old, new);
                    self.edits.replace(node.range.clone(), respelt);
                }
            }
            Kind::Alias(anchor) if self.anchors.get(anchor) == Some(&wanted.to_json()) => {}
            Kind::Alias(_) => self.edits.replace(node.range.clone(), render::flow(wanted, self.edits.text)),
            Kind::Collection(notation, members) => {
                let outcome = self.members(members, wanted);
                match notation {
                    _ if outcome.first.is_empty() && outcome.last.is_empty() && !outcome.stays.contains(&false) => {}
                    Notation::Block => self.block(members, &outcome, wanted),
                    Notation::Flow => self.flow(node, &outcome),
                }
            }
        }
        if node.anchor != 0 {
            self.anchors.insert(node.anchor, wanted.to_json());
        }
    }

    /// Rewrites the members that stay.
    fn members<'t>(&mut self, members: &[Member], wanted: &'t Tree) -> Outcome<'t> {
        let marks = members.iter().map(|member| member.key.as_ref().unwrap_or(&member.value).mark);
        let positions: HashMap<_, _> = marks.zip(0..).collect();
        let mut outcome = Outcome { stays: vec![false; members.len()], first: Vec::new(), last: Vec::new() };
        let mut is_past_first = !members.iter().any(Member::is_merge);
        for (key, value) in render::members(wanted) {
            let span = if key.is_some() { value.key_span } else { value.span };
            match positions.get(&(span.start as usize)).filter(|_| span != Span::default()) {
                Some(&position) => {
                    if let Some((node, key)) = members[position].key.as_ref().zip(key) {
                        self.node(node, &Tree::new(Value::Text(key.to_owned()), span));
                    }
                    self.node(&members[position].value, value);
                    (outcome.stays[position], is_past_first) = (true, true);
                }
                None if is_past_first => outcome.last.push((key, value)),
                None => outcome.first.push((key, value)),
            }
        }
        let merge = members.iter().position(Member::is_merge).filter(|_| self.purpose == Purpose::Transformation);
        if let Some(merge) = merge.filter(|merge| self.stands_for(&members[*merge].value, &outcome.first)) {
            (outcome.stays[merge], outcome.first) = (true, Vec::new());
        }
        outcome
    }

    /// Whether the aliases of a merge key give exactly these entries.
    fn stands_for(&self, merge: &Node, entries: &[Addition<'_>]) -> bool {
        let listed: Vec<_> = merge.members().iter().map(|member| &member.value).collect();
        let mut given = IndexMap::new();
        for source in if listed.is_empty() { vec![merge] } else { listed } {
            let Kind::Alias(anchor) = source.kind else { return false };
            let Some(Json::Object(source)) = self.anchors.get(&anchor) else { return false };
            given.extend(source.iter().map(|(key, value)| (Some(key.as_str()), value)));
        }
        given.len() == entries.len() && entries.iter().all(|(key, value)| given.get(key) == Some(&&value.to_json()))
    }

    fn block(&mut self, members: &[Member], outcome: &Outcome<'_>, wanted: &Tree) {
        let text = self.edits.text;
        let lines = |added: &[Addition<'_>]| added.iter().flat_map(|it| render::block_member(*it, text)).collect();
        let (mut first, last): (Vec<_>, Vec<_>) = (lines(&outcome.first), lines(&outcome.last));
        for gone in outcome.gone() {
            let block = self.edits.block(&members[gone.start], &members[gone.end - 1]);
            let keeps_comments = self.purpose == Purpose::Migration || members[gone.start].is_merge();
            let mut kept = if keeps_comments { self.edits.comments(block.clone()) } else { Vec::new() };
            if wanted.children().next().is_none() {
                return self.edits.empty_block(block, &render::flow(wanted, text), &kept);
            }
            if gone.start == 0 {
                kept.append(&mut first);
            }
            self.edits.replace_block(block, &kept);
        }
        if let Some(member) = members.first().filter(|_| !first.is_empty()) {
            self.edits.insert_before(member, &first);
        }
        if let Some(member) = members.last().filter(|_| !last.is_empty()) {
            self.edits.append(member, &last);
        }
    }

    fn flow(&mut self, node: &Node, outcome: &Outcome<'_>) {
        let (members, text) = (node.members(), self.edits.text);
        let [first, last] = [&outcome.first, &outcome.last]
            .map(|added| added.iter().map(|member| render::flow_member(*member, text)).collect::<Vec<_>>());
        let Some(last_to_stay) = outcome.stays.iter().rposition(|stays| *stays) else {
            return self
                .edits
                .replace_in_flow(node.range.start + 1..node.range.end - 1, &[first, last].concat().join(", "));
        };
        let end = members[last_to_stay].range.end;
        first.iter().for_each(|member| self.edits.insert(members[0].range.start, format!("{member}, ")));
        last.iter().for_each(|member| self.edits.insert(end, format!(", {member}")));
        for gone in outcome.gone() {
            let to_next = members.get(gone.end).map(|next| members[gone.start].range.start..next.range.start);
            self.edits.replace_in_flow(to_next.unwrap_or(end..members[gone.end - 1].range.end), "");
        }
    }
}

impl Outcome<'_> {
    /// Each run of members that go.
    fn gone(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let runs = self.stays.chunk_by(|a, b| a == b).scan(0, |end, run| {
            *end += run.len();
            Some((run[0], *end - run.len()..*end))
        });
        runs.filter_map(|(stays, run)| (!stays).then_some(run))
    }
}

/// `written` stood for `old`. A text in which only a variable changes keeps its lines and escapes.
fn respell(written: &str, style: ScalarStyle, old: &str, new: &str) -> String {
    let variable = name::variable_tokens(old).zip(name::variable_tokens(new)).find(|(old, new)| old.1 != new.1);
    match (variable, style) {
        (Some(((was, _), (is, _))), _) => written.replace(&old[was], &new[is]),
        (None, ScalarStyle::Plain) => render::text(new),
        (None, ScalarStyle::SingleQuoted) => format!("'{}'", new.replace('\'', "''")),
        (None, ScalarStyle::DoubleQuoted) => render::quoted(new),
        (None, ScalarStyle::Literal | ScalarStyle::Folded) => written.replace(old.trim_end(), new.trim_end()),
    }
}
