//! Gives variables their values, and puts those in the tree.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde_json::Value as Json;

use crate::{
    Parameters,
    decode::{duplicates, listed},
    limits::Usage,
    model::{Map, Variable},
    name,
    report::{Code, Findings},
    tree::{Span, Tree, Value},
};

/// Who gives the values.
#[derive(Clone, Copy)]
pub(crate) enum Giver<'a> {
    /// Whoever runs the scenario.
    Caller,
    /// This import. The variables in `kept` are left for a variation point to decide.
    Import { declaration: &'a Tree, kept: &'a HashSet<String> },
}

struct Binding {
    value: Json,
    allowed_values: Arc<[Json]>,
}

struct Binder<'a> {
    giver: Giver<'a>,
    variables: &'a Map<Variable>,
    bindings: HashMap<&'a str, Binding>,
    /// The variables whose lack of a value has been reported.
    reported: HashSet<String>,
    has_changed: bool,
    usage: &'a mut Usage,
    findings: &'a mut Findings,
}

/// Gives whether the tree changed, or `None` after an error.
pub(crate) fn bind(
    tree: &mut Tree,
    variables: &Map<Variable>,
    parameters: &Parameters,
    giver: Giver<'_>,
    usage: &mut Usage,
    findings: &mut Findings,
) -> Option<bool> {
    let errors = findings.errors();
    let (bindings, reported) = Default::default();
    let mut binder = Binder { giver, variables, bindings, reported, has_changed: false, usage, findings };
    for (name, _) in parameters.iter().filter(|(name, _)| !variables.contains_key(*name)) {
        let meant = name::nearest(name, variables.keys().map(String::as_str));
        let span = binder.span_of(name, tree);
        binder.findings.error(Code::Variable, span, format!("the scenario has no variable `{name}`")).suggest(meant);
    }
    for (name, variable) in variables {
        binder.choose(name, variable, parameters.get(name), binder.span_of(name, tree));
    }
    binder.substitute(tree)?;
    (binder.findings.errors() == errors).then_some(binder.has_changed)
}

impl<'a> Binder<'a> {
    fn span_of(&self, name: &str, tree: &Tree) -> Span {
        match self.giver {
            Giver::Caller => tree.nearest(&format!("variables/{name}")).focus(),
            Giver::Import { declaration, .. } => declaration.nearest(&format!("parameters/{name}")).focus(),
        }
    }

    fn is_kept(&self, name: &str) -> bool {
        matches!(self.giver, Giver::Import { kept, .. } if kept.contains(name))
    }

    fn choose(&mut self, name: &'a str, variable: &Variable, given: Option<&Json>, span: Span) {
        let value = given.or(Some(&variable.default).filter(|default| !default.is_null()));
        let fault = match value {
            _ if self.is_kept(name) && given.is_none() => return,
            _ if self.is_kept(name) => "is decided by a variation point, so an import cannot set it".to_owned(),
            None if variable.required => return self.refuse_missing(name, span),
            None => return,
            Some(value) if !variable.r#type.admits(value) => format!("is given a value that is no {}", variable.r#type),
            Some(value) if !variable.allows(value) => {
                let allowed: Vec<_> = variable.allowed_values.iter().map(spelling).collect();
                format!("must be {}", listed(allowed.iter().map(String::as_str), "or"))
            }
            Some(Json::String(text)) if matches!(self.giver, Giver::Caller) && name::has_variable(text) => {
                "has a value that holds another variable".to_owned()
            }
            Some(value) => {
                let binding =
                    Binding { value: value.clone(), allowed_values: variable.allowed_values.as_slice().into() };
                self.bindings.insert(name, binding);
                return;
            }
        };
        self.reported.insert(name.to_owned());
        self.findings.error(Code::Variable, span, format!("the variable `{name}` {fault}"));
    }

    fn refuse_missing(&mut self, name: &str, span: Span) {
        if self.is_kept(name) || !self.reported.insert(name.to_owned()) {
            return;
        }
        let Some(variable) = self.variables.get(name) else {
            self.findings.error(Code::Variable, span, format!("`{name}` is not declared in `variables`"));
            return;
        };
        let hint = match self.giver {
            Giver::Caller => format!("give one with `--var {name}=...`"),
            Giver::Import { .. } => "give one in the import's `parameters`".to_owned(),
        };
        let message = format!("the {} variable `{name}` has no value", variable.r#type);
        self.findings.error(Code::Variable, span, message).hint(hint);
    }

    /// Gives `None` at a limit.
    fn substitute(&mut self, tree: &mut Tree) -> Option<()> {
        let Some(text) = tree.text() else { return tree.children_mut().try_for_each(|child| self.substitute(child)) };
        let (mut replaced, mut done) = (String::new(), 0);
        for (token, name) in name::variable_tokens(text) {
            let Some(value) = self.bindings.get(name).map(|binding| spelling(&binding.value)) else {
                self.refuse_missing(name, tree.span);
                continue;
            };
            if let Err(message) = self.usage.add(Usage { values: 0, bytes: value.len() }) {
                self.findings.error(Code::Limit, tree.span, message);
                return None;
            }
            replaced.extend([&text[done..token.start], &value]);
            done = token.end;
        }
        self.has_changed |= done > 0;
        if let Some(whole) = name::variable_name(text).and_then(|name| self.bindings.get(name)) {
            tree.value = Tree::from_json(&whole.value, tree.span).value;
            if tree.allowed_values.as_ref().is_none_or(|allowed| allowed.is_empty()) {
                tree.allowed_values = Some(whole.allowed_values.clone());
            }
        } else if done > 0 {
            tree.value = Value::Text(replaced + &text[done..]);
            tree.allowed_values.get_or_insert_default();
        }
        Some(())
    }
}

/// Where a variable's `allowed_values` become the bounds of a backend's choice, they are a set.
pub(crate) fn refuse_repeated_bounds(tree: &Tree, findings: &mut Findings) {
    let fields = ["os", "os_distribution", "os_version", "architecture", "count"];
    let entries =
        ["nodes", "infrastructure"].into_iter().filter_map(|section| tree.get(section)).flat_map(Tree::children);
    let mut seen = HashSet::new();
    for field in entries.flat_map(|entry| fields.iter().filter_map(|field| entry.get(field))) {
        let Some(allowed) = field.allowed_values.as_ref().filter(|allowed| seen.insert(Arc::as_ptr(allowed))) else {
            continue;
        };
        if !duplicates(allowed.iter().map(Some)).is_empty() {
            findings.error(Code::Variable, field.span, "this variable has a value twice in its `allowed_values`");
        }
    }
}

/// A value inside a text, as Python spells it.
fn spelling(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
        Json::Number(number) if number.is_f64() => {
            let text = format!("{:?}", number.as_f64().unwrap_or_default());
            match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
                Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
                None => text,
            }
        }
        other => other.to_string(),
    }
}
