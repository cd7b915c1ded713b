use super::{IDENTITY, PROFILES, TENANCY, refuses_each};

#[test]
fn a_domain_has_controllers_an_authority_and_members_that_join_it() {
    refuses_each(
        IDENTITY,
        &[
            ("dns_name: corp.example", "dns_name: corp..example", "a DNS name"),
            ("netbios_name: CORP", "netbios_name: CORP-", "up to 15"),
            ("netbios_name: CORP, ", "", "needs `netbios_name`"),
            ("source: dc1, target: corp, domain_controller: {}", "source: dc1, target: corp", "go together"),
            ("source: nodes.dc2", "source: dc1", "already controls or joins"),
            ("source: nodes.dc2", "source: lan", "is a switch"),
            ("source: partner-dc, target: partner", "source: partner-dc, target: corp", "has no controller"),
            ("source: partner-dc", "source: dc1", "two Active Directory domains"),
            ("controller_refs: [dc2]", "controller_refs: [partner-dc]", "is not a controller of `corp`"),
            ("authority_account_ref: root", "authority_account_ref: clerk", "on one of the domain's controllers"),
            ("domain_ref: corp, spn", "spn", "needs a `domain_ref`"),
            ("node: desk, domain_ref: corp", "node: sso, domain_ref: corp", "is not in `corp`"),
        ],
    );
}

#[test]
fn forests_divide_the_domains_and_a_facade_has_one_directory() {
    refuses_each(
        IDENTITY,
        &[
            ("domain_refs: [corp]", "domain_refs: [corp, partner]", "already in the forest"),
            ("home: {root_domain_ref: corp, domain_refs: [corp]}", "", "in none of the forests"),
            ("root_domain_ref: corp", "root_domain_ref: partner", "the root must be"),
            ("target: away", "target: home", "cannot trust itself"),
            ("nodes.sso.services.oidc", "oidc", "is not a service"),
            ("    source: corp\n", "    source: desk\n", "an identity domain or forest"),
        ],
    );
}

#[test]
fn tenants_stay_in_their_cells_unless_they_share_a_service() {
    refuses_each(
        TENANCY,
        &[
            ("node_refs: [rack, app]", "node_refs: [rack]", "in none of the deployment cells"),
            ("node_refs: [search]", "node_refs: [search, app]", "already in the cell"),
            (", endpoint_persona: carrier", "", "`endpoint_persona: carrier`"),
            ("source: app, target: rack", "source: search, target: rack", "in one cell"),
            ("source: app, target: rack", "source: rack, target: rack", "cannot itself be placed"),
            (
                "source: app, target: nodes.search.services.index",
                "source: app, target: nodes.search.services.docs",
                "another deployment cell",
            ),
            ("tenant_isolation: tenant_partitioned", "tenant_isolation: none", "`stateless` or `tenant_partitioned`"),
            ("tenant_isolation: tenant_partitioned", "tenant_isolation: stateless", "owns no state"),
            ("tenant_scoped_workload_identity", "shared_credential", "needs `tenant_scoped_workload_identity`"),
            (
                "reset_generation_owner: shared_service",
                "reset_generation_owner: none",
                "must be the `mutable_state_owner`",
            ),
            ("{node: search, mount", "{node: app, mount", "the service's node must use"),
        ],
    );
}

#[test]
fn content_in_a_service_can_be_read_back() {
    refuses_each(
        TENANCY,
        &[
            ("    target: search\n    items", "    target: app\n    items", "not on the content's `target`"),
            ("ordering_content_refs: [fields]", "ordering_content_refs: [catalogue]", "after itself"),
            ("requirements: {}", "requirements: {operation: ensure-search-index-field-schema}", "`ensure-owned-items`"),
            ("requirements: {}", "requirements: {field_semantics: {a: integer}}", "go together"),
            ("role: postcondition", "role: invariant", "a postcondition"),
            ("subjects: [content.fields, catalogue]", "subjects: [catalogue]", "among its `subjects`"),
            ("observable_refs: [fields, ", "observable_refs: [", "must be observable"),
            ("relationship_ref: lease", "relationship_ref: queries", "`uses_shared_service`"),
        ],
    );
}

#[test]
fn a_profile_is_pinned_and_its_authority_holds_no_secret() {
    refuses_each(
        PROFILES,
        &[
            ("https://lab.example", "https://me:secret@lab.example", "no credentials"),
            ("lab.example/profiles", "lab.example/profiles?Api_Key=1", "no credentials"),
            ("https://lab.example", "file://", "no `file:`"),
            ("sha256:a", "sha256:", "a digest"),
            ("basis: author-supplied", "basis: observed", "go together"),
        ],
    );
}
