use super::{prelude::*, *};

words! {
    pub enum RelationshipType {
        AuthenticatesWith = "authenticates_with",
        Trusts = "trusts",
        FederatesWith = "federates_with",
        ConnectsTo = "connects_to",
        DependsOn = "depends_on",
        Manages = "manages",
        ReplicatesTo = "replicates_to",
        DomainControllerFor = "domain_controller_for",
        JoinsDomain = "joins_domain",
        ForestTrusts = "forest_trusts",
        DirectoryFederatesTo = "directory_federates_to",
        PlacedOnCarrier = "placed_on_carrier",
        UsesSharedService = "uses_shared_service",
    }
}

record! {
    /// A typed edge between two declarations.
    pub struct Relationship {
        r#type: RelationshipType [fold_case()],
        source: String [refers_any()],
        target: String [refers_any()],
        description?: String,
        properties?: Map<String>,
        database_access?: Option<runtime::DatabaseAccess>,
        mail_access?: Option<runtime::MailAccess>,
        forwarding_edge?: Option<runtime::ForwardingEdge>,
        service_integration?: Option<runtime::ServiceIntegration>,
        proxy_upstream?: Option<runtime::ProxyUpstream>,

        domain_controller?: Option<DomainController>,
        domain_join?: Option<DomainJoin>,
        forest_trust?: Option<ForestTrust>,
        identity_federation?: Option<IdentityFederation>,
        carrier_placement?: Option<CarrierPlacement>,
        shared_service?: Option<SharedService>,
    }
}
