use serde_json::Value;

pub type ContainerImageBuildProvenance = Value;
pub type RelationshipDatabaseAccess = Value;
pub type RelationshipForwardingEdge = Value;
pub type RelationshipMailAccess = Value;
pub type RelationshipProxyUpstream = Value;
pub type RelationshipServiceIntegration = Value;
pub type RuntimeConfiguration = Value;
pub type RuntimeForwardingAgent = Value;
