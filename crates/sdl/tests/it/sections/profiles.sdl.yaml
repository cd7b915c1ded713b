name: private-directory
nodes:
  dc: {type: compute, services: [{name: mail, port: 25}]}
accounts:
  root: {username: root, node: dc}
identity_domains:
  realm:
    authority_account_ref: root
    profile:
      binding_id: realm
      coordinate: &coordinate
        namespace: example.lab
        authority: https://lab.example/profiles
        profile_id: kerberos
        revision: "1"
        definition_digest: "sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
      owner:
        owning_contract_id: plan-realization-profiles-v1
        canonical_address: "#/resources/provision.domain-controller.realm.dc"
        concept_family: resource-realization
        lifecycle_phase: planning
        context: identity-domain
        use: constraint
      value: {realm: LAB}
      provenance: {basis: author-supplied, source_ref: lab}
relationships:
  runs: {type: domain_controller_for, source: dc, target: realm, domain_controller: {}}
content:
  letters:
    type: dataset
    target: dc
    items: [{name: welcome}]
    service_materialization:
      binding_id: letters
      coordinate: *coordinate
      owner:
        owning_contract_id: plan-realization-profiles-v1
        canonical_address: "#/resources/provision.content.letters"
        concept_family: resource-realization
        lifecycle_phase: planning
        context: service-materialization
        use: constraint
      value: null
      provenance: {basis: author-supplied, source_ref: lab}
