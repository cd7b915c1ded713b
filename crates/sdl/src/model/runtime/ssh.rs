//! SSH servers.

use super::prelude::*;

words! {
    pub enum ForcedCommandKind { AbsolutePath = "absolute_path", InternalSftp = "internal_sftp", Redacted = "redacted" }
    pub enum MatchCriterionKind {
        User = "user", Group = "group", Host = "host", Address = "address", LocalUser = "local_user",
        LocalPort = "local_port", Rdomain = "rdomain", All = "all",
    }
}

/// A record that has the directives of `sshd_config` before its own fields.
macro_rules! with_directives {
    ($($(#[$meta:meta])* pub struct $name:ident { $($own:tt)* } $(check = $check:expr;)?)+) => {
        record! {$(
            $(#[$meta])*
            pub struct $name {
                forced_command?: Option<ForcedCommand>,
                accept_env?: Vec<String> [one_or_many(), one_word(), variable_name(), unique()],
                allow_users?: Vec<String> [one_or_many()],
                deny_users?: Vec<String> [one_or_many()],
                allow_groups?: Vec<String> [one_or_many()],
                deny_groups?: Vec<String> [one_or_many()],
                authentication_methods?: Vec<String> [one_or_many()],
                password_authentication?: Flag,
                pubkey_authentication?: Flag,
                permit_tty?: Flag,
                chroot_directory?: String [path().or_empty()],
                authorized_keys_file?: String [path().or_empty()],
                description?: String,
                $($own)*
            }
            $(check = $check;)?
        )+}
    };
}

with_directives! {
    /// The directives of an `sshd_config`.
    pub struct SshServer {
        ssh_server_id: String [identifier()],
        service: String [non_blank()],
        match_rules?: Vec<MatchRule> [unique_by("match_id")],
    }
    check = Self::check;

    /// Directives for the connections that meet every criterion.
    pub struct MatchRule {
        match_id: String [non_blank(), text(|id| !is_variable(id), "not be a variable")],
        criteria: Vec<MatchCriterion> [min_items(1), unique()],
    }
}

record! {
    /// One condition of a `Match` line.
    pub struct MatchCriterion {
        kind: Var<MatchCriterionKind>,
        pattern: String [non_blank()],
    }

    /// What runs in place of the command that a client asks for.
    pub struct ForcedCommand {
        command_kind: Var<ForcedCommandKind> = ForcedCommandKind::AbsolutePath,
        command?: String,
        command_redacted?: Var<bool>,
        description?: String,
    }
    check = Self::check;
}

impl SshServer {
    fn check(&self, check: &mut Check<'_>) {
        check.distinct(
            "match_rules",
            "set of criteria",
            self.match_rules.iter().map(|rule| Some(json!(rule.criteria))),
        );
    }
}

impl ForcedCommand {
    fn check(&self, check: &mut Check<'_>) {
        check_command(check, self.command_kind.as_str(), &self.command, &self.command_redacted);
        if self.command_kind == ForcedCommandKind::InternalSftp && self.command_redacted == false {
            check.require(self.command == "internal-sftp", "command", "`command` must be `internal-sftp`");
        }
    }
}
