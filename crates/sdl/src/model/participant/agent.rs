use crate::model::{ExerciseRole, Profiled, prelude::*};

words! {
    pub enum AccessChannel { Ssh = "ssh", Rdp = "rdp" }
}

record! {
    /// A person or program that acts in the scenario.
    pub struct Agent {
        /// The entity that it acts for, as RAES 5.0.0 spells it.
        entity?: String [omit_blank(), refers(Section::Entities)],
        /// The entities that it belongs to, as RAES 8.1.0 spells it.
        affiliations?: Vec<String> [omit_blank(), unique(), refers(Section::Entities)],
        /// Its own role, which RAES 8.1.0 prefers to that of its affiliation.
        role?: Option<Var<ExerciseRole>> [omit_blank()],
        description?: String,
        actions?: Vec<String> [refers(Section::ActionContracts)],
        starting_accounts?: Vec<String> [refers(Section::Accounts)],
        initial_knowledge?: Option<InitialKnowledge>,
        allowed_subnets?: Vec<String> [refers(Section::Infrastructure)],
        starting_assertions?: Vec<String> [refers(Section::Assertions)],
        /// What its authority derives from.
        authority_anchors?: Vec<String> [refers_any()],
        /// The nodes, networks, services and content that it may act on.
        operating_scope?: Vec<String> [refers_any()],
        observation_boundaries?: Vec<String> [refers(Section::ObservationBoundaries)],
        interactive_access?: Map<InteractiveAccess> [identifier().on_keys()],
    }

    /// What an agent knows before it starts.
    pub struct InitialKnowledge {
        hosts?: Vec<String> [refers(Section::Nodes)],
        subnets?: Vec<String> [refers(Section::Infrastructure)],
        services?: Vec<String>,
        accounts?: Vec<String> [refers(Section::Accounts)],
    }

    /// A session that an agent may open on a node.
    pub struct InteractiveAccess {
        target_ref: String [non_empty(), refers_qualifiable(Section::Nodes)],
        channel: Profiled<AccessChannel>,
        account_ref?: Option<String> [non_empty(), refers_qualifiable(Section::Accounts)],
    }
}

impl Agent {
    /// The entities that the agent belongs to, in either spelling.
    pub fn entities(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.entity).filter(|name| !name.is_empty()).chain(&self.affiliations).map(String::as_str)
    }
}
