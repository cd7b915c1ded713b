//! Processes, and the Linux capabilities that they hold.

use super::prelude::*;

words! {
    pub enum ProcessRole {
        Primary = "primary", Supervisor = "supervisor", Worker = "worker", Sidecar = "sidecar", Agent = "agent",
        Other = "other", Unknown = "unknown",
    }
    /// Whether something applies to one process, or to its descendants too.
    pub enum ProcessScope { Process = "process", Subtree = "subtree" }
}

record! {
    /// A process or, as a `subject`, the fields by which one is picked out.
    pub struct Process {
        name?: String,
        pid?: Count [min(1)],
        parent_pid?: Count [min(1)],
        command?: Vec<String> [one_or_many()],
        command_redacted?: Var<bool>,
        role: Governed<ProcessRole> = ProcessRole::Other,
        user?: String,
        group?: String,
        working_directory?: String [path().or_empty()],
        description?: String,
    }

    /// The Linux capabilities of a node, each spelt as `CAP_NET_ADMIN` is.
    pub struct CapabilityPolicy {
        required?: Vec<String> [one_or_many(), before(in_capitals), CAPABILITY, unique()],
        effective?: Vec<String> [one_or_many(), before(in_capitals), CAPABILITY, unique()],
        add?: Vec<String> [one_or_many(), before(in_capitals), CAPABILITY, unique()],
        drop?: Vec<String> [one_or_many(), before(in_capitals), CAPABILITY, unique()],
        process_overrides?: Vec<CapabilityOverride>,
        description?: String,
    }
    check = Self::check;

    /// Where some processes differ from their node's [`CapabilityPolicy`].
    pub struct CapabilityOverride {
        subject: Process,
        scope: Var<ProcessScope> = ProcessScope::Process,
        effective?: Vec<String> [one_or_many(), before(in_capitals), CAPABILITY, unique()],
        add?: Vec<String> [one_or_many(), before(in_capitals), CAPABILITY, unique()],
        drop?: Vec<String> [one_or_many(), before(in_capitals), CAPABILITY, unique()],
        description?: String,
    }
    check = Self::check;
}

const CAPABILITY: Rule = text(is_capability, "be the name of a capability, such as `CAP_NET_ADMIN`").or_variable();

fn is_capability(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
    name.strip_prefix("CAP_").is_some_and(|rest| !rest.is_empty() && rest.bytes().all(is_plain))
}

fn in_capitals(tree: &mut Tree) -> Result<(), String> {
    respell(tree, |name| name.to_uppercase().replace('-', "_"))
}

/// The fields of a process that say something about which one it is, by name.
pub(crate) type Selector = Vec<(&'static str, Json)>;

impl Process {
    pub(crate) fn selector(&self) -> Selector {
        let role = (self.role != ProcessRole::Other).then(|| self.role.as_str());
        let fields = [
            ("name", json!(self.name)),
            ("pid", json!(self.pid)),
            ("parent_pid", json!(self.parent_pid)),
            ("command", json!(self.command)),
            ("role", json!(role)),
            ("user", json!(self.user)),
            ("group", json!(self.group)),
            ("working_directory", json!(self.working_directory)),
        ];
        fields.into_iter().filter(|(_, value)| !(value.is_null() || value == "" || *value == json!([]))).collect()
    }
}

impl CapabilityPolicy {
    fn check(&self, check: &mut Check<'_>) {
        let subjects = self.process_overrides.iter().map(|each| (each.subject.selector(), &each.scope));
        check.distinct("process_overrides", "subject", subjects.map(|key| (!key.0.is_empty()).then_some(key)));
    }
}

impl CapabilityOverride {
    fn check(&self, check: &mut Check<'_>) {
        let selects = !(self.subject.selector().is_empty() && self.subject.description.is_empty());
        check.require(selects, "subject", "`subject` must say which process it means");
        let changes = !(self.effective.is_empty() && self.add.is_empty() && self.drop.is_empty());
        check.require(changes, "", "an override needs `effective`, `add` or `drop`");
    }
}
