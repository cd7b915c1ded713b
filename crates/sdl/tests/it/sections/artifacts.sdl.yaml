name: pinned
nodes:
  web:
    type: compute
    features: [proxy]
    source:
      name: web-image
      version: "1"
      artifact_requirement:
        requirement_id: web
        explicitness: exact
        exact_artifact: {artifact_id: web-image, version: "1", digest: &digest "sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", media_type: application/x-tar}
        permitted_routes:
          - {mechanism: {mechanism: exact-artifact, profile: plain, version: "1", digest: *digest}, acquisition: pull, timing: realization}
        trust_policy_refs: [signed]
features:
  proxy:
    type: service
    source:
      name: proxy
      artifact_requirement:
        requirement_id: proxy
        explicitness: constrained
        constraints: [{constraint_id: licence, kind: spdx, allowed_values: [MIT, ISC]}]
        candidates:
          - {candidate_id: stable, artifact: {artifact_id: proxy, version: "2", digest: *digest, media_type: application/x-tar}}
        locked_inputs:
          - input_id: base
            artifact: {artifact_id: base, version: "3", digest: *digest, media_type: application/x-tar}
            associated_artifact_manifest_ref: parts
            trust_policy_ref: signed
        materialization_specifications:
          - specification_id: recipe
            profile: {mechanism: materialization-specification, profile: make, version: "1", digest: *digest}
            digest: *digest
            locked_input_ids: [base]
        permitted_routes:
          - {mechanism: {mechanism: "x-shop:mirror", profile: plain, version: "1", digest: *digest}, acquisition: copy, timing: publication}
injects:
  patch:
    source:
      name: patch
      artifact_requirement:
        requirement_id: patch
        explicitness: open
        permitted_routes:
          - {mechanism: {mechanism: backend-owned-artifact, profile: any, version: "1", digest: *digest}, acquisition: none, timing: realization}
