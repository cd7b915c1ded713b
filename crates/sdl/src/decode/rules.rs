//! What a field demands beyond its type.
//!
//! A rule about a text or a number applies to every one in the field, through lists and the values of mappings,
//! and passes anything else. So `min(1)` ignores `null` and `${count}`.

use std::sync::OnceLock;

use regex_lite::Regex;

use super::{Cx, demanded_of, duplicates, word};
use crate::{
    name,
    reference::{Section, Target},
    report::Code,
    tree::{Span, Tree, Value},
};

#[derive(Clone, Copy)]
pub(crate) struct Rule {
    demand: Demand,
    on_keys: bool,
    or_empty: bool,
    or_variable: bool,
}

#[derive(Clone, Copy)]
enum Demand {
    Before(fn(&mut Tree) -> Result<(), String>),
    OmitBlank,
    Items(usize, usize),
    Unique,
    UniqueBy(&'static str),
    Min(i64),
    Max(i64),
    Above(i64),
    Length(usize, usize),
    Text(fn(&str) -> bool, &'static str),
    Pattern(&'static Pattern),
    OneOf(&'static [&'static str]),
    Identifier,
    Declared,
    Refers(Target),
}

impl Rule {
    const fn new(demand: Demand) -> Self {
        Self { demand, on_keys: false, or_empty: false, or_variable: false }
    }

    /// Applies to the keys of a mapping instead of its values.
    pub(crate) const fn on_keys(self) -> Self {
        Self { on_keys: true, ..self }
    }

    /// Also passes `""`.
    pub(crate) const fn or_empty(self) -> Self {
        Self { or_empty: true, ..self }
    }

    /// Also passes a text that is one `${variable}`.
    pub(crate) const fn or_variable(self) -> Self {
        Self { or_variable: true, ..self }
    }

    /// What the field's texts name or, with `of_keys`, what its keys do.
    pub(crate) fn target(&self, of_keys: bool) -> Option<Target> {
        if let Demand::Refers(target) = self.demand { (self.on_keys == of_keys).then_some(target) } else { None }
    }

    /// The only texts that pass, if the rule lists them.
    pub(crate) fn words(&self) -> &'static [&'static str] {
        if let (Demand::OneOf(words), false) = (self.demand, self.on_keys) { words } else { &[] }
    }

    /// What the texts that pass are, if the rule says. It completes the sentence "it is …".
    pub(super) fn describe(&self) -> Option<String> {
        match self.demand {
            _ if self.on_keys => None,
            Demand::Pattern(pattern) => Some(pattern.description.to_owned()),
            Demand::Text(_, requirement) => requirement.strip_prefix("be ").map(str::to_owned),
            Demand::OneOf(words) => Some(word::listed(words.iter().copied(), "or")),
            _ => None,
        }
    }

    pub(super) fn omits_blank(&self) -> bool {
        matches!(self.demand, Demand::OmitBlank)
    }
}

/// Rewrites the whole field before it is decoded. An error completes the sentence "`FIELD` must …".
///
/// It runs again on its own result once variables are bound, and must leave that as it is.
pub(crate) const fn before(rewrite: fn(&mut Tree) -> Result<(), String>) -> Rule {
    Rule::new(Demand::Before(rewrite))
}

/// Reads words in any case, and `-` as `_`.
pub(crate) const fn fold_case() -> Rule {
    before(|tree| {
        fold(tree);
        Ok(())
    })
}

pub(crate) fn fold(tree: &mut Tree) {
    match &mut tree.value {
        Value::Text(text) if !name::is_variable(text) => *text = name::folded(text),
        _ => tree.children_mut().for_each(fold),
    }
}

/// Reads a text in any case.
pub(crate) const fn lower_case() -> Rule {
    before(|tree| {
        if let Value::Text(text) = &mut tree.value {
            *text = text.to_lowercase();
        }
        Ok(())
    })
    .or_variable()
}

/// The result of a `before` that only looks.
pub(crate) fn demand(holds: bool, requirement: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(requirement.to_owned()) }
}

/// Reads `null` as `[]` and one text as a list of it.
pub(crate) const fn one_or_many() -> Rule {
    before(|tree| {
        match tree.value {
            Value::Null => tree.value = Value::List(Vec::new()),
            Value::Text(_) => tree.wrap_in_list(),
            _ => {}
        }
        Ok(())
    })
}

/// Reads `null` as `{}`.
pub(crate) const fn empty_if_null() -> Rule {
    before(|tree| {
        if tree.is_null() {
            tree.value = Value::Map(Box::default());
        }
        Ok(())
    })
}

/// Takes only a number that was written as a whole number: no text, `1.0` or `true`.
pub(crate) const fn strict_integer() -> Rule {
    before(|tree| match tree.value {
        Value::Bool(_) | Value::Float(_) | Value::Text(_) => Err("be a whole number, without quotes".into()),
        _ => Ok(()),
    })
}

/// Leaves the field out of a dump while it is `null`, empty or false.
pub(crate) const fn omit_blank() -> Rule {
    Rule::new(Demand::OmitBlank)
}

/// A list or mapping has at least this many entries.
pub(crate) const fn min_items(least: usize) -> Rule {
    items(least, usize::MAX)
}

pub(crate) const fn items(least: usize, most: usize) -> Rule {
    Rule::new(Demand::Items(least, most))
}

/// A list has no item twice.
pub(crate) const fn unique() -> Rule {
    Rule::new(Demand::Unique)
}

/// No two items of a list have the same [`Tree::key`] at this [`Tree::select`] pattern.
pub(crate) const fn unique_by(pattern: &'static str) -> Rule {
    Rule::new(Demand::UniqueBy(pattern))
}

pub(crate) const fn min(least: i64) -> Rule {
    Rule::new(Demand::Min(least))
}

pub(crate) const fn max(most: i64) -> Rule {
    Rule::new(Demand::Max(most))
}

pub(crate) const fn above(bound: i64) -> Rule {
    Rule::new(Demand::Above(bound))
}

/// A text has this many characters.
pub(crate) const fn length(least: usize, most: usize) -> Rule {
    Rule::new(Demand::Length(least, most))
}

pub(crate) const fn non_empty() -> Rule {
    length(1, usize::MAX)
}

pub(crate) const fn non_blank() -> Rule {
    text(|text| !text.trim().is_empty(), "not be blank")
}

pub(crate) const fn absolute_path() -> Rule {
    text(|text| text.starts_with('/'), "be an absolute path")
}

/// A text passes `test`. The requirement completes the sentence "`FIELD` must …".
pub(crate) const fn text(test: fn(&str) -> bool, requirement: &'static str) -> Rule {
    Rule::new(Demand::Text(test, requirement))
}

pub(crate) const fn matching(pattern: &'static Pattern) -> Rule {
    Rule::new(Demand::Pattern(pattern))
}

/// A text is exactly one of these. Unlike in an enumeration, `other` and `unknown` leave nothing open.
pub(crate) const fn one_of(words: &'static [&'static str]) -> Rule {
    Rule::new(Demand::OneOf(words))
}

pub(crate) const fn identifier() -> Rule {
    Rule::new(Demand::Identifier)
}

/// An identifier that an import may put in a namespace.
pub(crate) const fn declared() -> Rule {
    Rule::new(Demand::Declared)
}

/// A text is `NAME` in this section. That it is declared there is for a semantic pass to check.
pub(crate) const fn refers(section: Section) -> Rule {
    refers_to(Target::Bare(section))
}

/// A text is `NAME` or `SECTION.NAME` in this section.
pub(crate) const fn refers_qualifiable(section: Section) -> Rule {
    refers_to(Target::Qualifiable(section))
}

/// A text names a declaration of any section.
pub(crate) const fn refers_any() -> Rule {
    refers_to(Target::Any)
}

pub(crate) const fn refers_to(target: Target) -> Rule {
    Rule::new(Demand::Refers(target))
}

/// A regular expression for all of a text, compiled on first use.
pub(crate) struct Pattern {
    expression: &'static str,
    /// Completes the sentence "`FIELD` must be …".
    description: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub(crate) const fn new(expression: &'static str, description: &'static str) -> Self {
        Self { expression, description, compiled: OnceLock::new() }
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let compile = || Regex::new(&format!("^(?:{})$", self.expression)).expect("the model's patterns are valid");
        self.compiled.get_or_init(compile).is_match(text)
    }
}

/// Runs the rules that come before decoding.
pub(super) fn prepare(rules: &[Rule], tree: &mut Tree, cx: &mut Cx<'_>) -> Option<()> {
    for rule in rules {
        match rule.demand {
            Demand::Before(rewrite) if !rule.excuses(tree.text()) => {
                rewrite(tree).map_err(|requirement| _ = cx.must(tree, &requirement)).ok()?;
            }
            Demand::Refers(target) if !rule.on_keys && tree.text().is_some() => tree.target = Some(target),
            _ => {}
        }
    }
    Some(())
}

/// Runs the rules that come after decoding.
pub(super) fn apply(rules: &[Rule], tree: &mut Tree, cx: &mut Cx<'_>) -> Option<()> {
    let errors = cx.findings.errors();
    for rule in rules {
        match rule.demand {
            Demand::Before(_) | Demand::OmitBlank => {}
            Demand::Items(least, most) => count(least, most, tree, cx),
            Demand::Unique => refuse_repeats(tree, cx),
            Demand::UniqueBy(pattern) => {
                let field = pattern.rsplit('/').next().and_then(name::given).unwrap_or(cx.label);
                refuse_shared_keys(tree, &[pattern], &format!("`{field}`"), cx);
            }
            _ if rule.on_keys => rule.visit_keys(tree, cx),
            _ => rule.visit_leaves(tree, cx),
        }
    }
    (cx.findings.errors() == errors).then_some(())
}

fn count(least: usize, most: usize, tree: &Tree, cx: &mut Cx<'_>) {
    let Some(count) = tree.items().map(<[_]>::len).or(tree.entries().map(|entries| entries.len())) else { return };
    if !(least..=most).contains(&count) {
        cx.must(tree, &extent(count, least, most, "entries"));
    }
}

fn extent(count: usize, least: usize, most: usize, unit: &str) -> String {
    match least {
        _ if count > most => format!("have at most {most} {unit}"),
        1 => "not be empty".to_owned(),
        _ => format!("have at least {least} {unit}"),
    }
}

fn refuse_repeats(tree: &Tree, cx: &mut Cx<'_>) {
    let items = tree.items().unwrap_or_default();
    for (first, again) in duplicates(items.iter().map(|item| Some(item.to_json()))) {
        let message = format!("`{}` must not have the same entry twice", cx.label);
        cx.refuse(items[again].focus(), message).also(items[first].span, "first here");
    }
}

pub(super) fn refuse_shared_keys(tree: &Tree, patterns: &[&str], what: &str, cx: &mut Cx<'_>) {
    let found: Vec<_> = patterns.iter().flat_map(|pattern| tree.select(pattern)).map(|(_, key)| key).collect();
    for (first, again) in duplicates(found.iter().map(|found| found.key())) {
        cx.refuse(found[again].span, format!("this {what} is given twice")).also(found[first].span, "also here");
    }
}

impl Rule {
    fn excuses(&self, text: Option<&str>) -> bool {
        text.is_some_and(|text| (self.or_empty && text.is_empty()) || (self.or_variable && name::is_variable(text)))
    }

    fn visit_keys(&self, tree: &mut Tree, cx: &mut Cx<'_>) {
        let Some(entries) = tree.entries_mut() else {
            return tree.children_mut().for_each(|item| self.visit_keys(item, cx));
        };
        for (key, entry) in entries {
            match self.demand {
                Demand::Refers(target) => entry.key_target = Some(target),
                _ => self.judge_text(key, entry.key_span, cx),
            }
        }
    }

    fn visit_leaves(&self, tree: &mut Tree, cx: &mut Cx<'_>) {
        match (&tree.value, self.demand) {
            (Value::List(_) | Value::Map(_), _) => tree.children_mut().for_each(|child| self.visit_leaves(child, cx)),
            (Value::Text(_), Demand::Refers(target)) => tree.target = Some(target),
            (Value::Text(text), _) => self.judge_text(text, tree.span, cx),
            _ => self.judge_number(tree, cx),
        }
    }

    fn judge_number(&self, tree: &Tree, cx: &mut Cx<'_>) {
        let Some(number) = tree.number() else { return };
        let requirement = match self.demand {
            Demand::Min(least) if number < least as f64 => format!("be at least {least}"),
            Demand::Max(most) if number > most as f64 => format!("be at most {most}"),
            Demand::Above(bound) if number <= bound as f64 => format!("be more than {bound}"),
            _ => return,
        };
        cx.must(tree, &requirement);
    }

    fn judge_text(&self, text: &str, span: Span, cx: &mut Cx<'_>) {
        let requirement = match self.demand {
            _ if self.excuses(Some(text)) => return,
            Demand::Declared if cx.composed && name::is_qualified(text) => return,
            Demand::Identifier | Demand::Declared if !name::is_identifier(text) => return refuse_name(text, span, cx),
            Demand::Length(least, most) => match text.chars().count() {
                count if (least..=most).contains(&count) => return,
                count => extent(count, least, most, "characters"),
            },
            Demand::Text(test, requirement) if !test(text) => requirement.to_owned(),
            Demand::Pattern(pattern) if !pattern.matches(text) => format!("be {}", pattern.description),
            Demand::OneOf(words) if !words.contains(&text) => {
                format!("be {}", word::listed(words.iter().copied(), "or"))
            }
            _ => return,
        };
        let subject = if self.on_keys { "a key of " } else { "" };
        let message = format!("{subject}`{}` must {}", cx.label, demanded_of(Some(text), &requirement));
        cx.refuse(span, message);
    }
}

fn refuse_name(text: &str, span: Span, cx: &mut Cx<'_>) {
    let message = "a name is 1 to 64 lower-case letters, digits, `-` or `_`, and starts with a letter or digit";
    let finding = cx.findings.error(Code::Identifier, span, message);
    if name::has_variable(text) {
        finding.hint("a variable cannot stand here");
    } else {
        finding.suggest(name::as_identifier(text));
    }
}
