use super::{prelude::*, *};

const MAX_NODE_NAME_LENGTH: usize = 35;

const DECLARED: Rule = declared().on_keys();

record! {
    /// Every section of a scenario, in the author's order.
    pub struct Document {
        name: String [identifier()],
        version: String = "*",
        description?: String,
        semantic_revision?: Option<String> [one_of(&["raes-progressive-semantics/v1"]), omit_blank()],
        /// Hosts and switches.
        nodes?: Map<Node> [DECLARED, text(is_short_node_name, "be at most 35 characters long").on_keys()],
        /// How many there are of each node, and how they are wired.
        infrastructure?: Map<InfraNode> [DECLARED],
        /// Software and configuration that nodes can bind.
        features?: Map<Feature> [DECLARED],
        /// Probes that nodes can bind.
        conditions?: Map<Condition> [DECLARED],
        /// Statements about the environment, which are true or false.
        propositions?: Map<Proposition> [DECLARED],
        /// Propositions in a role.
        assertions?: Map<Assertion> [DECLARED],
        /// Organizations, teams and people.
        entities?: Map<Entity> [DECLARED],
        injects?: Map<Inject> [DECLARED],
        events?: Map<Event> [DECLARED],
        scripts?: Map<Script> [DECLARED],
        stories?: Map<Story> [DECLARED],
        /// Files, directories and data sets on nodes.
        content?: Map<Content> [DECLARED],
        generated_artifacts?: Map<GeneratedArtifact> [DECLARED],
        persistent_volumes?: Map<PersistentVolume> [DECLARED],
        accounts?: Map<Account> [DECLARED],
        identity_domains?: Map<IdentityDomain> [DECLARED],
        identity_forests?: Map<IdentityForest> [DECLARED],
        identity_facades?: Map<IdentityFacade> [DECLARED],
        deployment_tenants?: Map<DeploymentTenant> [DECLARED],
        deployment_cells?: Map<DeploymentCell> [DECLARED],
        relationships?: Map<Relationship> [DECLARED],
        forwarding_agents?: Vec<runtime::ForwardingAgent>,
        agents?: Map<Agent> [DECLARED],
        action_contracts?: Map<ActionContract> [DECLARED],
        observation_boundaries?: Map<ObservationBoundary> [DECLARED],
        outcome_interpretation_rules?: Map<OutcomeRule> [DECLARED],
        behavior_specifications?: Map<BehaviorSpecification> [DECLARED],
        evidence_requirements?: Map<EvidenceRequirement> [DECLARED],
        time_domains?: Map<TimeDomain> [DECLARED],
        clocks?: Map<Clock> [DECLARED],
        time_domain_mappings?: Map<TimeDomainMapping> [DECLARED],
        time_progression_policies?: Map<TimeProgressionPolicy> [DECLARED],
        temporal_constraints?: Map<TemporalConstraint> [DECLARED],
        objectives?: Map<Objective> [DECLARED],
        workflows?: Map<Workflow> [DECLARED],
        /// What lets other scenarios import this one.
        module?: Option<ModuleDescriptor>,
        imports?: Vec<Import>,
        /// How much a backend may choose. A loaded scenario's `designations` have those of its imports too.
        realization?: Option<Realization>,
        /// The values that `${NAME}` can stand for. A loaded scenario has none left.
        variables?: Map<Variable> [DECLARED],
        variation_points?: Map<VariationPoint> [DECLARED],
    }
}

pub(crate) fn is_short_node_name(name: &str) -> bool {
    name.rsplit('.').next().is_some_and(|local| local.len() <= MAX_NODE_NAME_LENGTH)
}
