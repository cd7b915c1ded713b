//! Makes the constraint document of a written concern, by walking its projection beside the author's text.

use std::collections::{HashMap, HashSet};

use jsonptr::Token;
use reeve_contracts::{
    Digest,
    canonical::NotCanonical,
    constraint::{
        Alias, Choice, Closure, Constraint, ConstraintDocument, Identity, Keyed, Knowledge, Member, Origin, Posture,
        Presence, Rule, Scope, Sequence,
    },
};
use reeve_sdl::{Written, model::RuntimeConfiguration};
use serde_json::{Map, Value};

use super::{
    Malformed, Side, budget, commitment,
    concern::{Concern, Family},
    projection, software,
};

/// The most identities under which the members of one list may be returned.
const MAX_ALIASES: usize = 4096;

/// One concern of one node.
pub(super) struct Source<'a> {
    pub(super) concern: &'a Concern,
    pub(super) runtime: &'a RuntimeConfiguration,
    /// With every default filled in.
    pub(super) value: &'a Value,
    pub(super) text: Written<'a>,
    /// Its place in the scenario.
    pub(super) pointer: String,
    pub(super) is_open: &'a dyn Fn(&str) -> bool,
}

/// Why a concern has no document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacle {
    UnlistedChoices,
    SecretChoices,
    NoIdentity,
    TooLarge,
    NoProjection,
}

impl Obstacle {
    pub(crate) fn explanation(self) -> &'static str {
        match self {
            Self::UnlistedChoices => "a variable in it must be a whole value, and have distinct `allowed_values`",
            Self::SecretChoices => "a variable in it stands where a secret may, so its values are not published",
            Self::NoIdentity => "the members of a list in it cannot be told apart",
            Self::TooLarge => "it is too large for a constraint document",
            Self::NoProjection => "it has no canonical form",
        }
    }

    fn unless(self, holds: bool) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(self) }
    }
}

impl From<Malformed> for Obstacle {
    fn from(_: Malformed) -> Self {
        Self::NoProjection
    }
}

impl From<NotCanonical> for Obstacle {
    fn from(_: NotCanonical) -> Self {
        Self::NoProjection
    }
}

/// The document and its binding.
pub(super) fn build(source: &Source<'_>) -> Result<(ConstraintDocument, Digest), Obstacle> {
    let projection = projection::constrained(source.concern, source.value, Side::Planned)?;
    Obstacle::TooLarge.unless(budget::holds_value(&projection))?;
    let root = Place {
        name: None,
        value: source.value,
        text: Some(source.text),
        in_scenario: source.pointer.clone(),
        in_document: String::new(),
        is_classified: false,
    };
    let mut builder = Builder { source, scopes: Vec::new() };
    let mut root = builder.constraint(&projection, &root)?;
    if source.concern.family == Family::Software {
        software::constrain_packages(&mut root, source);
    }
    let mut document = ConstraintDocument::new(source.concern.kind, root);
    document.default_closure = builder.scopes.first().map(|root| root.closure.clone()).unwrap_or_default();
    document.scopes = builder.scopes;
    Obstacle::TooLarge.unless(budget::holds_document(&document))?;
    let binding = document.binding(&projection)?;
    Ok((document, binding))
}

/// What a part of the projection was made from.
#[derive(Clone)]
struct Place<'a> {
    /// The field that it stands under. `None` at the root.
    name: Option<&'a str>,
    value: &'a Value,
    /// `None` for a default.
    text: Option<Written<'a>>,
    in_scenario: String,
    in_document: String,
    /// Within a record that may hold a secret, where a variable's `allowed_values` must not be published.
    is_classified: bool,
}

impl<'a> Place<'a> {
    fn field(&self, name: &'a str) -> Self {
        let in_document = format!("{}/{}", self.in_document, Token::new(name).encoded());
        if !self.value.is_object() {
            // The projection wrapped a member of a set in a record, all of whose fields are that member.
            return Self { in_document, ..self.clone() };
        }
        let source = commitment::marked_field(name).unwrap_or(name);
        Self {
            name: Some(name),
            value: &self.value[source],
            text: self.text.and_then(|text| text.get(source)),
            in_scenario: format!("{}/{}", self.in_scenario, Token::new(source).encoded()),
            in_document,
            is_classified: self.is_classified || source != name,
        }
    }

    fn item(&self, index: usize, token: &str) -> Self {
        Self {
            name: Some(""),
            value: &self.value[index],
            text: self.text.and_then(|text| text.get(&index.to_string())),
            in_scenario: format!("{}/{index}", self.in_scenario),
            in_document: format!("{}/{token}", self.in_document),
            is_classified: self.is_classified,
        }
    }

    fn may_hold_secret(&self) -> bool {
        let mut names = self.value.as_object().into_iter().flat_map(Map::keys);
        names.any(|name| name.ends_with("classification") || name.ends_with("sensitivity"))
            || self.value["command_redacted"] == true
            || self.text.and_then(|text| text.get("command_redacted")).is_some_and(|flag| flag.has_variable())
    }
}

struct Builder<'a> {
    source: &'a Source<'a>,
    /// One for each record and list, outermost first.
    scopes: Vec<Scope>,
}

impl Builder<'_> {
    fn constraint<'p>(&mut self, projection: &'p Value, place: &Place<'p>) -> Result<Constraint, Obstacle> {
        let rule = match projection {
            Value::Object(fields) => self.record(fields, place)?,
            Value::Array(items) => self.list(items, place)?,
            scalar => self.leaf(scalar, place)?,
        };
        let (presence, origin) = match place.text {
            None => (Presence::Optional, Origin::Default),
            Some(text) if text.has_variable() => (Presence::Required, Origin::Processor),
            Some(_) => (Presence::Required, Origin::Author),
        };
        let mut constraint = Constraint::required(origin, rule);
        let is_software = matches!(self.source.concern.family, Family::Software | Family::Repositories);
        let stated = place.value["presence"].as_str().filter(|_| is_software).and_then(|word| word.parse().ok());
        constraint.presence = stated.unwrap_or(presence);
        Ok(constraint)
    }

    fn leaf(&self, scalar: &Value, place: &Place<'_>) -> Result<Rule, Obstacle> {
        Ok(match place.text {
            Some(text) if text.has_variable() => {
                let values = text.allowed_values();
                Obstacle::SecretChoices.unless(!place.is_classified)?;
                Obstacle::UnlistedChoices
                    .unless(!values.is_empty() && values.iter().collect::<HashSet<_>>().len() == values.len())?;
                Rule::Domain { domain: Choice::Enum { values: values.to_vec() } }
            }
            Some(text) if text.is_open() => Rule::Knowledge { state: Knowledge::Unknown },
            None if (self.source.is_open)(&place.in_scenario) => Rule::Delegated,
            _ => Rule::Literal { value: scalar.clone() },
        })
    }

    fn open_scope(&mut self, place: &Place<'_>) -> Closure {
        let posture = if (self.source.is_open)(&place.in_scenario) { Posture::Open } else { Posture::Closed };
        let closure = Closure::new(self.source.concern.kind, posture);
        self.scopes.push(Scope::new(place.in_document.clone(), closure.clone()));
        closure
    }

    fn record<'p>(&mut self, fields: &'p Map<String, Value>, place: &Place<'p>) -> Result<Rule, Obstacle> {
        self.open_scope(place);
        let place = Place { is_classified: place.is_classified || place.may_hold_secret(), ..place.clone() };
        let fields = fields.iter().map(|(name, field)| Ok((name.clone(), self.constraint(field, &place.field(name))?)));
        Ok(Rule::Record { fields: fields.collect::<Result<_, Obstacle>>()?, closure: Closure::default() })
    }

    fn list<'p>(&mut self, items: &'p [Value], place: &Place<'p>) -> Result<Rule, Obstacle> {
        let (concern, closure) = (self.source.concern, self.open_scope(place));
        let sources = place.value.as_array().ok_or(Obstacle::NoProjection)?.iter().enumerate();
        let projected = sources.filter(|(_, item)| place.name.is_some() || projection::covers(concern, item));
        let indexes: Vec<_> = projected.map(|(index, _)| index).collect();
        Obstacle::NoProjection.unless(indexes.len() == items.len())?;
        let pairs = items.iter().zip(indexes);
        let Some(key) = self.key(place, items) else {
            let items = pairs.map(|(item, index)| self.constraint(item, &place.item(index, &index.to_string())));
            return Ok(Rule::Sequence(Sequence::new(items.collect::<Result<_, _>>()?)));
        };
        let members = pairs.map(|(item, index)| {
            let identity = Identity::of(item, key).ok_or(Obstacle::NoIdentity)?;
            Ok(Member { constraint: self.constraint(item, &place.item(index, &identity.token()?))?, identity })
        });
        let mut keyed = Keyed::new(concern.kind, key, members.collect::<Result<_, Obstacle>>()?, closure);
        keyed.aliases = aliases(key, &keyed.members)?;
        Ok(Rule::Keyed(keyed.into()))
    }

    fn key(&self, place: &Place<'_>, items: &[Value]) -> Option<&'static [&'static str]> {
        let concern = self.source.concern;
        let is_ambiguous =
            || items.iter().map(|item| Identity::of(item, concern.key)).collect::<HashSet<_>>().len() < items.len();
        match place.name {
            Some(name) => concern.nested_key(name),
            None if concern.family == Family::Packages && is_ambiguous() => Some(&["manager", "name", "architecture"]),
            None => Some(concern.key).filter(|key| !key.is_empty()),
        }
    }
}

/// The other identities that members may be returned under, because a variable gave one. No two may share any.
fn aliases(key: &[&str], members: &[Member]) -> Result<Vec<Alias>, Obstacle> {
    let mut owners: HashMap<_, _> = members.iter().map(|member| (member.identity.clone(), &member.identity)).collect();
    Obstacle::NoIdentity.unless(owners.len() == members.len())?;
    let mut aliases = Vec::new();
    for member in members {
        for identity in identities(key, member)? {
            match owners.insert(identity.clone(), &member.identity) {
                Some(owner) => Obstacle::NoIdentity.unless(*owner == member.identity)?,
                None => aliases.push(Alias { identity, target: member.identity.clone() }),
            }
        }
        Obstacle::TooLarge.unless(aliases.len() <= MAX_ALIASES)?;
    }
    Ok(aliases)
}

/// Every combination of the values that a member's identity fields may take.
fn identities(key: &[&str], member: &Member) -> Result<Vec<Identity>, Obstacle> {
    let Rule::Record { fields, .. } = &member.constraint.rule else { return Err(Obstacle::NoIdentity) };
    let mut combinations = vec![Vec::new()];
    for (&field, own) in key.iter().zip(member.identity.parts()) {
        let choices = match fields.get(field).map(|field| &field.rule) {
            Some(Rule::Domain { domain: Choice::Enum { values } }) => values.as_slice(),
            _ => std::slice::from_ref(own),
        };
        Obstacle::TooLarge.unless(combinations.len() * choices.len() <= MAX_ALIASES)?;
        let extended = |start: &Vec<Value>| -> Vec<_> {
            choices.iter().map(|choice| [&start[..], std::slice::from_ref(choice)].concat()).collect()
        };
        combinations = combinations.iter().flat_map(extended).collect();
    }
    combinations.into_iter().map(|parts| Identity::new(parts).ok_or(Obstacle::NoIdentity)).collect()
}
