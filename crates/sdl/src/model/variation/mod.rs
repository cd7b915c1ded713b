//! The places where the members of a family of scenarios differ.

mod order;

use super::prelude::*;
use crate::{decode::duplicates, graph, name::is_qualified};

words! {
    /// A field that names one declaration.
    pub enum ReferenceSlot {
        ConditionProposition = "conditions.proposition", ContentTarget = "content.target",
        AccountNode = "accounts.node", AccountDomain = "accounts.domain_ref",
        DomainAuthority = "identity_domains.authority_account_ref", ObjectiveAgent = "objectives.agent",
        ObjectiveEntity = "objectives.entity",
    }

    /// A field that names several declarations.
    pub enum CollectionSlot {
        NodeFeatures = "nodes.features", NodeConditions = "nodes.conditions", NodeInjects = "nodes.injects",
        EventAssertions = "events.assertions", EventInjects = "events.injects", StoryScripts = "stories.scripts",
        AgentAccounts = "agents.starting_accounts", AgentAssertions = "agents.starting_assertions",
        ObjectiveTargets = "objectives.targets", ObjectiveDependencies = "objectives.depends_on",
    }

    pub enum TimingSlot {
        ConditionInterval = "conditions.interval", ScriptStart = "scripts.start_time", ScriptEnd = "scripts.end_time",
        ScriptSpeed = "scripts.speed", StorySpeed = "stories.speed",
    }

    pub enum TimingUnit { Seconds = "seconds", LogicalTicks = "logical-ticks", Multiplier = "multiplier" }

    pub enum IntervalType { Integer = "integer", Number = "number" }
}

tagged! {
    /// A place where the members of a family of scenarios differ. A loaded scenario has none.
    pub enum VariationPoint by "kind" {
        Parameter(ParameterPoint) = "parameter",
        GovernedReference(ReferencePoint) = "governed-reference",
        Alternative(AlternativePoint) = "alternative",
        Subset(SubsetPoint) = "subset",
        Order(OrderPoint) = "order",
        LogicalTiming(TimingPoint) = "logical-timing",
    }

    /// The values that a variation point may take.
    pub enum ScalarDomain by "kind" {
        Exact(ExactDomain) = "exact",
        Enum(EnumDomain) = "enum",
        Boolean(BooleanDomain) = "boolean",
        Interval(IntervalDomain) = "numeric-interval",
    }
}

const NAME: Rule = text(is_qualified, "be the name of a declaration");

record! {
    /// Varies a variable.
    pub struct ParameterPoint {
        kind: String,
        target: VariableTarget,
        domain: ScalarDomain,
        description?: String,
    }

    /// Varies a reference, among those that an authority allows.
    pub struct ReferencePoint {
        kind: String,
        target: ReferenceTarget,
        domain: ReferenceDomain,
        description?: String,
    }
    check = |point: &Self, check: &mut Check<'_>| check.refers("domain/allowed_refs", point.target.slot().candidate());

    /// Chooses one of several references.
    pub struct AlternativePoint {
        kind: String,
        target: ReferenceTarget,
        alternatives: Map<VariationMember> [min_items(1), identifier().on_keys()],
        description?: String,
    }
    check = |point: &Self, check: &mut Check<'_>| {
        check_members("alternatives", &point.alternatives, point.target.slot(), check);
    };

    /// Chooses some of several references.
    pub struct SubsetPoint {
        kind: String,
        target: CollectionTarget,
        members: Map<VariationMember> [min_items(1), identifier().on_keys()],
        minimum?: i64 [min(0)],
        maximum?: Option<i64> [min(0)],
        description?: String,
    }
    check = Self::check;

    /// Chooses the order of several references.
    pub struct OrderPoint {
        kind: String,
        target: CollectionTarget,
        members: Map<VariationMember> [min_items(1), identifier().on_keys()],
        precedence?: Vec<OrderPrecedence> [unique()],
        /// Positions count from 0.
        fixed_positions?: Map<i64> [min(0), identifier().on_keys()],
        description?: String,
    }
    check = Self::check;

    /// Varies a time or a speed.
    pub struct TimingPoint {
        kind: String,
        target: TimingTarget,
        domain: ScalarDomain,
        unit: TimingUnit,
        description?: String,
    }

    /// The variable that a [`ParameterPoint`] sets.
    pub struct VariableTarget {
        kind: String [one_of(&["variable"])] = "variable",
        variable: String [NAME, refers(Section::Variables)],
    }

    /// A declaration, and its field that names one other.
    pub struct ReferenceTarget {
        kind: String [one_of(&["reference"])] = "reference",
        owner: String [NAME],
        slot: ReferenceSlot,
    }
    check = |target: &Self, check: &mut Check<'_>| target.slot().mark_owner(check);

    /// A declaration, and its field that names several others.
    pub struct CollectionTarget {
        kind: String [one_of(&["collection"])] = "collection",
        owner: String [NAME],
        slot: CollectionSlot,
    }
    check = |target: &Self, check: &mut Check<'_>| target.slot().mark_owner(check);

    /// A declaration, and its field that has a time or a speed.
    pub struct TimingTarget {
        kind: String [one_of(&["logical-timing"])] = "logical-timing",
        owner: String [NAME],
        slot: TimingSlot,
    }
    check = |target: &Self, check: &mut Check<'_>| target.slot().mark_owner(check);

    /// One reference that a point may choose.
    pub struct VariationMember {
        reference: String [NAME],
        description?: String,
        /// What must be chosen with it.
        requires?: Vec<MemberRelation>,
        /// What cannot be chosen with it.
        excludes?: Vec<MemberRelation>,
    }

    /// Members of a point, as another member requires or excludes them.
    pub struct MemberRelation {
        point: String [NAME, refers(Section::VariationPoints)],
        members: Vec<String> [min_items(1), identifier(), unique()],
    }

    /// Two members of an [`OrderPoint`], of which one must come first.
    pub struct OrderPrecedence {
        before: String [identifier()],
        after: String [identifier()],
    }

    /// A single value, which leaves no choice.
    pub struct ExactDomain {
        kind: String,
        value: Json [before(scalar)],
    }

    /// A list of distinct values to choose from.
    pub struct EnumDomain {
        kind: String,
        values: Vec<Json> [before(|tree| tree.children_mut().try_for_each(scalar)), min_items(1), unique()],
    }

    /// True and false, or only `value` if that is given.
    pub struct BooleanDomain {
        kind: String,
        value?: Option<bool>,
    }

    /// The numbers, or the whole numbers, between two bounds.
    pub struct IntervalDomain {
        kind: String,
        numeric_type: IntervalType,
        lower: f64,
        upper: f64,
        lower_closed: bool = true,
        upper_closed: bool = true,
    }
    check = Self::check;

    /// The references that an authority allows a [`ReferencePoint`].
    pub struct ReferenceDomain {
        kind: String [one_of(&["governed-reference"])] = "governed-reference",
        authority: String [non_empty()],
        allowed_refs: Vec<String> [min_items(1), non_empty(), unique()],
    }
}

fn scalar(tree: &mut Tree) -> Result<(), String> {
    match tree.value {
        Value::Null | Value::List(_) | Value::Map(_) => Err("hold only text, numbers, true or false".into()),
        _ => Ok(()),
    }
}

/// The field that a variation point varies.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) section: Section,
    pub(crate) field: &'static str,
    /// The section that the field names, unless it names anything or nothing.
    pub(crate) names: Option<Section>,
    pub(crate) is_collection: bool,
}

impl Slot {
    fn new(word: &'static str) -> Self {
        let (section, field) = word.split_once('.').expect("a slot is `SECTION.FIELD`");
        let names = match field {
            "proposition" => Some(Section::Propositions),
            "target" | "node" => Some(Section::Nodes),
            "domain_ref" => Some(Section::IdentityDomains),
            "authority_account_ref" | "starting_accounts" => Some(Section::Accounts),
            "agent" => Some(Section::Agents),
            "entity" => Some(Section::Entities),
            "starting_assertions" => Some(Section::Assertions),
            "depends_on" => Some(Section::Objectives),
            _ => field.parse().ok(),
        };
        Self { section: section.parse().expect("a slot starts with a section"), field, names, is_collection: false }
    }

    fn candidate(self) -> Target {
        self.names.map_or(Target::Any, Target::Bare)
    }

    fn mark_owner(self, check: &mut Check<'_>) {
        check.refers("owner", Target::Bare(self.section));
    }
}

impl ReferenceTarget {
    pub(crate) fn slot(&self) -> Slot {
        Slot::new(self.slot.as_str())
    }
}

impl CollectionTarget {
    pub(crate) fn slot(&self) -> Slot {
        Slot { is_collection: true, ..Slot::new(self.slot.as_str()) }
    }
}

impl TimingTarget {
    pub(crate) fn slot(&self) -> Slot {
        Slot::new(self.slot.as_str())
    }
}

impl VariationPoint {
    /// The field that holds the point's members, and those members.
    pub(crate) fn members(&self) -> Option<(&'static str, &Map<VariationMember>)> {
        match self {
            Self::Alternative(point) => Some(("alternatives", &point.alternatives)),
            Self::Subset(SubsetPoint { members, .. }) | Self::Order(OrderPoint { members, .. }) => {
                Some(("members", members))
            }
            _ => None,
        }
    }
}

fn check_members(field: &str, members: &Map<VariationMember>, slot: Slot, check: &mut Check<'_>) {
    members.keys().for_each(|id| check.refers(&format!("{field}/{id}/reference"), slot.candidate()));
    let repeats = duplicates(members.values().map(|member| Some(&member.reference)));
    for (id, _) in repeats.into_iter().filter_map(|(_, again)| members.get_index(again)) {
        check.refuse(&format!("{field}/{id}/reference"), "another member has this reference");
    }
}

impl SubsetPoint {
    fn check(&self, check: &mut Check<'_>) {
        check_members("members", &self.members, self.target.slot(), check);
        let count = self.members.len() as i64;
        let most = self.maximum.unwrap_or(count);
        check.require(most <= count, "maximum", "this is more than there are members");
        check.require(self.minimum <= most, "minimum", "this is more than can be chosen");
    }
}

impl OrderPoint {
    fn check(&self, check: &mut Check<'_>) {
        check_members("members", &self.members, self.target.slot(), check);
        let edges = self.precedence.iter().map(|edge| (edge.before.as_str(), edge.after.as_str()));
        for (index, (before, after)) in edges.clone().enumerate() {
            let holds = self.members.contains_key(before) && self.members.contains_key(after);
            check.require(holds, &format!("precedence/{index}"), "both of these must be `members`");
        }
        for (id, position) in &self.fixed_positions {
            let holds = self.members.contains_key(id) && *position < self.members.len() as i64;
            check.require(holds, &format!("fixed_positions/{id}"), "this must give a member one of the positions");
        }
        if let Some(cycle) = graph::cycle(edges) {
            check.refuse("precedence", format!("members precede each other: {cycle}"));
        }
        if check.passed() {
            check.require(order::exists(self), "fixed_positions", "no order has these positions and this `precedence`");
        }
    }
}

impl IntervalDomain {
    fn check(&self, check: &mut Check<'_>) {
        let is_whole = self.lower.fract() == 0.0 && self.upper.fract() == 0.0;
        check.require(is_whole || self.numeric_type == IntervalType::Number, "", "the bounds must be whole numbers");
        let is_point = self.lower == self.upper && self.lower_closed && self.upper_closed;
        let has_values = match self.numeric_type {
            IntervalType::Integer => !self.integers().is_empty(),
            IntervalType::Number => self.lower < self.upper || is_point,
        };
        check.require(has_values, "", "this interval is empty");
    }

    pub(crate) fn integers(&self) -> std::ops::RangeInclusive<i64> {
        let first = (self.lower as i64).saturating_add((!self.lower_closed).into());
        first..=(self.upper as i64).saturating_sub((!self.upper_closed).into())
    }
}
