//! The users, groups and sudo rules that a node knows by itself.

use super::{Stability, prelude::*};

words! {
    pub enum LocalProvenance {
        Image = "image", Package = "package", RuntimeCreated = "runtime_created", Operator = "operator",
        Unknown = "unknown", Other = "other",
    }
    pub enum SudoPrincipalKind { User = "user", Group = "group", Other = "other", Unknown = "unknown" }
}

record! {
    /// The users, groups and sudo rules that a node knows with no directory.
    pub struct LocalIdentity {
        users?: Vec<LocalUser> [unique_by("username")],
        groups?: Vec<LocalGroup> [unique_by("name")],
        sudo_rules?: Vec<SudoRule>,
        description?: String,
    }
    check = Self::check;

    /// An entry of `/etc/passwd`.
    pub struct LocalUser {
        username: String [non_blank()],
        uid?: Count [min(0)],
        primary_gid?: Count [min(0)],
        primary_group?: String,
        gecos?: String,
        home?: String [path().or_empty()],
        shell?: String [path().or_empty()],
        supplemental_groups?: Vec<String> [one_or_many()],
        disabled?: Var<bool>,
        locked?: Var<bool>,
        no_login?: Var<bool>,
        provenance: Governed<LocalProvenance> = LocalProvenance::Unknown,
        stability: Governed<Stability> = Stability::Unknown,
        description?: String,
    }

    /// An entry of `/etc/group`.
    pub struct LocalGroup {
        name: String [non_blank()],
        gid?: Count [min(0)],
        members?: Vec<String> [one_or_many()],
        provenance: Governed<LocalProvenance> = LocalProvenance::Unknown,
        description?: String,
    }

    /// The commands that a user or a group may run as another.
    pub struct SudoRule {
        principal: String [non_blank()],
        principal_kind: Var<SudoPrincipalKind> = SudoPrincipalKind::User,
        run_as_users?: Vec<String> [one_or_many()],
        run_as_groups?: Vec<String> [one_or_many()],
        commands?: Vec<String> [one_or_many()],
        host_scope?: String,
        nopasswd?: Var<bool>,
        command_redacted?: Var<bool>,
        raw_entry?: String,
        description?: String,
    }
    check = Self::check;
}

impl LocalIdentity {
    fn check(&self, check: &mut Check<'_>) {
        check.distinct("groups", "`gid`", self.groups.iter().map(|group| group.gid.as_ref()?.value()));
        let rules = self.sudo_rules.iter().map(|rule| Some((&rule.principal_kind, &rule.principal, &rule.commands)));
        check.distinct("sudo_rules", "rule", rules);
    }
}

impl SudoRule {
    fn check(&self, check: &mut Check<'_>) {
        let keeps_secret = self.command_redacted != true || self.commands.is_empty();
        check.require(keeps_secret, "commands", "redacted commands must be left out");
    }
}
