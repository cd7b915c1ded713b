name: two-forests
nodes:
  dc1: {type: compute}
  dc2: {type: compute}
  partner-dc: {type: compute}
  desk: {type: compute}
  sso: {type: compute, services: [{name: oidc, port: 443}]}
  lan: {type: switch}
accounts:
  root: {username: root, node: dc1}
  partner-root: {username: root, node: partner-dc}
  clerk: {username: clerk, node: desk, domain_ref: corp, spn: http/desk}
identity_domains:
  corp: {profile: active_directory, dns_name: corp.example, netbios_name: CORP, authority_account_ref: root}
  partner:
    profile: Active-Directory
    dns_name: partner.example
    netbios_name: PARTNER
    authority_account_ref: accounts.partner-root
identity_forests:
  home: {root_domain_ref: corp, domain_refs: [corp]}
  away: {root_domain_ref: partner, domain_refs: [identity_domains.partner]}
identity_facades:
  portal: {service_ref: nodes.sso.services.oidc, protocol: oidc}
relationships:
  first: {type: domain_controller_for, source: dc1, target: corp, domain_controller: {}}
  second: {type: domain_controller_for, source: nodes.dc2, target: corp, domain_controller: {}}
  third: {type: domain_controller_for, source: partner-dc, target: partner, domain_controller: {}}
  joined: {type: joins_domain, source: desk, target: corp, domain_join: {controller_refs: [dc2]}}
  trust:
    type: forest_trusts
    source: home
    target: away
    forest_trust: {trust_type: forest, direction: bidirectional}
  federation:
    type: directory_federates_to
    source: corp
    target: portal
    identity_federation:
      direction: authority_to_facade
      protocol: scim
      mapping_intent: groups_to_roles
      tenant_claim_name: org
      tenant_claim_owner: facade
