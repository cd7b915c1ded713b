name: shared-search
nodes:
  rack: {type: compute, endpoint_persona: carrier}
  app: {type: compute}
  search: {type: compute, services: [{name: index, port: 9200}, {name: docs, port: 9201}]}
persistent_volumes:
  shards:
    lifecycle: retain
    access_mode: read_write_once
    consumers: [{node: search, mount_destination: /data, access_mode: read_write}]
deployment_tenants:
  shop: {description: The customer.}
  platform: {}
deployment_cells:
  front: {tenant_ref: shop, node_refs: [rack, app], cross_tenant_isolation: default_deny}
  back: {tenant_ref: platform, node_refs: [search], cross_tenant_isolation: default_deny}
relationships:
  hosted: {type: placed_on_carrier, source: app, target: rack, carrier_placement: {kernel_boundary: shared_kernel}}
  queries: {type: connects_to, source: app, target: nodes.search.services.index}
  lease:
    type: uses_shared_service
    source: shop
    target: nodes.search.services.index
    shared_service:
      tenant_isolation: tenant_partitioned
      workload_authentication: tenant_scoped_workload_identity
      mutable_state_refs: [shards]
      mutable_state_owner: shared_service
      reset_generation_owner: shared_service
content:
  fields:
    type: dataset
    target: search
    service_materialization:
      interface_profile: service-search-index-schema
      target_service_ref: nodes.search.services.index
      shared_service_relationship_ref: lease
      requirements: {field_semantics: {sku: exact-token, title: full-text}}
      readback_assertion_refs: [loaded]
      evidence_requirement_refs: [readback]
      observation_boundary_refs: [shopper]
  catalogue:
    type: dataset
    target: search
    items: [{name: kettle}]
    service_materialization:
      target_service_ref: nodes.search.services.docs
      ordering_content_refs: [fields]
      requirements: {}
      readback_assertion_refs: [loaded]
      evidence_requirement_refs: [readback]
      observation_boundary_refs: [shopper]
propositions:
  visible:
    description: The catalogue can be searched.
    subjects: [content.fields, catalogue]
    basis: observed_state
    predicate: {kind: boolean, property: searchable, semantic_ref: "urn:example:searchable", expected: true}
    evidence_requirements: [readback]
assertions:
  loaded: {proposition: visible, role: postcondition}
observation_boundaries:
  shopper:
    projection_basis: the search page
    observable_refs: [fields, content.catalogue]
    redaction_policy: none
    latency_profile: immediate
evidence_requirements:
  readback:
    source_refs: [content.catalogue]
    scope: a search
    boundary_kind: participant_equivalent
    channel: api_response
    sensitivity: plain
    redaction: none
    integrity: checksum
    retention: run_lifetime
    loss_disclosure: required
