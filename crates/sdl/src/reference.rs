//! Which texts name a declaration, and how they follow it when it is renamed.

use std::collections::HashMap;

reeve_contracts::vocabulary! {
    /// A top-level section whose entries have names.
    #[non_exhaustive]
    pub enum Section {
        Nodes = "nodes",
        Infrastructure = "infrastructure",
        Features = "features",
        Conditions = "conditions",
        Propositions = "propositions",
        Assertions = "assertions",
        Entities = "entities",
        Injects = "injects",
        Events = "events",
        Scripts = "scripts",
        Stories = "stories",
        Content = "content",
        GeneratedArtifacts = "generated_artifacts",
        PersistentVolumes = "persistent_volumes",
        Accounts = "accounts",
        IdentityDomains = "identity_domains",
        IdentityForests = "identity_forests",
        IdentityFacades = "identity_facades",
        DeploymentTenants = "deployment_tenants",
        DeploymentCells = "deployment_cells",
        Relationships = "relationships",
        ForwardingAgents = "forwarding_agents",
        Agents = "agents",
        ActionContracts = "action_contracts",
        ObservationBoundaries = "observation_boundaries",
        OutcomeInterpretationRules = "outcome_interpretation_rules",
        BehaviorSpecifications = "behavior_specifications",
        EvidenceRequirements = "evidence_requirements",
        TimeDomains = "time_domains",
        Clocks = "clocks",
        TimeDomainMappings = "time_domain_mappings",
        TimeProgressionPolicies = "time_progression_policies",
        TemporalConstraints = "temporal_constraints",
        Objectives = "objectives",
        Workflows = "workflows",
        Variables = "variables",
        VariationPoints = "variation_points",
    }
}

/// What a reference may name, and so how it is spelt.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// `NAME`, in this section.
    Bare(Section),
    /// `NAME` or `SECTION.NAME`, in this section.
    Qualifiable(Section),
    /// `NAME` or `SECTION.NAME` in any section, or a part of one such as `nodes.NAME.services.SERVICE`.
    Any,
    /// Spelt in a way of its own. The function gives the new spelling, if there is one.
    Custom(fn(&str, &Renames) -> Option<String>),
}

/// The new names of a module's declarations. Each method gives `None` for a reference that does not change.
#[derive(Default)]
pub(crate) struct Renames {
    sections: HashMap<Section, HashMap<String, String>>,
    any: HashMap<String, String>,
}

impl Renames {
    /// Where two sections share a name, a bare reference to any section follows the one that was inserted last.
    pub(crate) fn insert(&mut self, section: Section, old: &str, new: &str) {
        self.sections.entry(section).or_default().insert(old.to_owned(), new.to_owned());
        self.any.insert(format!("{section}.{old}"), format!("{section}.{new}"));
        if section != Section::ForwardingAgents {
            self.any.insert(old.to_owned(), new.to_owned());
        }
    }

    /// Makes `SECTION.OWNER.PART` follow its owner.
    pub(crate) fn insert_part(&mut self, section: Section, owner: &str, part: &str) {
        if let Some(new) = self.bare(section, owner) {
            self.any.insert(format!("{section}.{owner}.{part}"), format!("{section}.{new}.{part}"));
        }
    }

    pub(crate) fn bare(&self, section: Section, name: &str) -> Option<String> {
        self.sections.get(&section)?.get(name).cloned()
    }

    pub(crate) fn qualifiable(&self, section: Section, reference: &str) -> Option<String> {
        match section.strip_from(reference) {
            Some(name) => Some(format!("{section}.{}", self.bare(section, name)?)),
            None => self.bare(section, reference),
        }
    }

    pub(crate) fn any(&self, reference: &str) -> Option<String> {
        self.any.get(reference).cloned()
    }

    /// A JSON pointer into a declaration.
    pub(crate) fn pointer(&self, pointer: &str) -> Option<String> {
        let (section, rest) = pointer.strip_prefix('/')?.split_once('/')?;
        let (name, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        Some(format!("/{section}/{}{rest}", self.bare(section.parse().ok()?, name)?))
    }

    pub(crate) fn follow(&self, target: Target, reference: &str) -> Option<String> {
        match target {
            Target::Bare(section) => self.bare(section, reference),
            Target::Qualifiable(section) => self.qualifiable(section, reference),
            Target::Any => self.any(reference),
            Target::Custom(follow) => follow(reference, self),
        }
    }
}

impl Section {
    /// The `NAME` of `SECTION.NAME`.
    pub fn strip_from(self, reference: &str) -> Option<&str> {
        reference.strip_prefix(self.as_str())?.strip_prefix('.')
    }
}
