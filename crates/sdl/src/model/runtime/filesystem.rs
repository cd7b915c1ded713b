//! Files, mounts and the sockets through which a node is controlled.

use super::prelude::*;

words! {
    pub enum EntryType {
        File = "file", Directory = "directory", Symlink = "symlink", Device = "device", Socket = "socket",
        Fifo = "fifo", Other = "other", Unknown = "unknown",
    }
    pub enum EntryPresence {
        Present = "present", ExpectedAbsent = "expected_absent", Unknown = "unknown", Other = "other",
    }
    pub enum Stability {
        Stable = "stable", Generated = "generated", Log = "log", Cache = "cache", RuntimeCreated = "runtime_created",
        VolumeBacked = "volume_backed", Transient = "transient", Unknown = "unknown", Other = "other",
    }
    pub enum MountSourceKind {
        Volume = "volume", Bind = "bind", Tmpfs = "tmpfs", Image = "image", Other = "other", Unknown = "unknown",
    }
    pub enum MountPropagation {
        Private = "private", Rprivate = "rprivate", Shared = "shared", Rshared = "rshared", Slave = "slave",
        Rslave = "rslave", Unknown = "unknown", Other = "other",
    }
    pub enum ControlInterfaceKind {
        UnixSocket = "unix_socket", NamedPipe = "named_pipe", File = "file", Other = "other", Unknown = "unknown",
    }
    pub enum ControlInterfaceAccess {
        ReadOnly = "read_only", ReadWrite = "read_write", Unknown = "unknown", Other = "other",
    }
}

record! {
    /// A path that is there, or that must not be.
    pub struct FilesystemEntry {
        path: String [path()],
        entry_type: Var<EntryType> = EntryType::Other,
        presence: Var<EntryPresence> = EntryPresence::Present,
        owner_user?: String,
        owner_group?: String,
        uid?: Count [min(0)],
        gid?: Count [min(0)],
        /// Three or four octal digits, which may follow `0o`.
        mode?: String [
            before(octal), pattern!("(0o)?[0-7]{3,4}", r#"octal digits, such as "0644""#).or_empty().or_variable(),
        ],
        size?: Count [min(0)],
        content_digest?: String,
        digest_algorithm?: String,
        source_path?: String,
        provenance?: String,
        stability: Governed<Stability> = Stability::Unknown,
        sensitivity: Var<Sensitivity> = Sensitivity::Unknown,
        description?: String,
    }
    check = Self::check;

    /// A bind, a `tmpfs` or a volume at a path of the node.
    pub struct Mount {
        target: String [path()],
        source?: String,
        source_sensitivity: Var<Sensitivity> = Sensitivity::Unknown,
        source_kind: Governed<MountSourceKind> = MountSourceKind::Other,
        filesystem_type?: String,
        read_only?: Var<bool>,
        options?: Vec<String>,
        options_sensitivity: Var<Sensitivity> = Sensitivity::Unknown,
        propagation: Var<MountPropagation> = MountPropagation::Unknown,
        stability: Governed<Stability> = Stability::Unknown,
        backend_generated?: Flag,
        description?: String,
    }
    check = Self::check;

    /// A socket, pipe or file that gives control over something, such as a container engine.
    pub struct ControlInterface {
        control_interface_id: String [identifier()],
        path: String [socket_or_pipe()],
        kind: Governed<ControlInterfaceKind> = ControlInterfaceKind::UnixSocket,
        protocol?: String,
        bind_source?: String [socket_or_pipe().or_empty()],
        bind_source_sensitivity: Var<Sensitivity> = Sensitivity::Unknown,
        access: Var<ControlInterfaceAccess> = ControlInterfaceAccess::Unknown,
        description?: String,
    }
    check = Self::check;
}

/// A number is the mode's value, so `0o644` is `"0644"` and `644` is `"1204"`.
fn octal(tree: &mut Tree) -> Result<(), String> {
    match &mut tree.value {
        Value::Int(bits @ 0..=0o7777) => tree.value = Value::Text(format!("{bits:04o}")),
        Value::Text(digits) if !digits.trim().is_empty() => *digits = digits.trim().to_owned(),
        _ => {}
    }
    Ok(())
}

impl FilesystemEntry {
    /// The permission bits, if `mode` gives them.
    pub fn mode_bits(&self) -> Option<u32> {
        u32::from_str_radix(self.mode.trim_start_matches("0o"), 8).ok()
    }

    fn check(&self, check: &mut Check<'_>) {
        both_or_neither(check, ("content_digest", &self.content_digest), ("digest_algorithm", &self.digest_algorithm));
        if self.presence != EntryPresence::ExpectedAbsent {
            return;
        }
        for (field, is_given) in [
            ("owner_user", !self.owner_user.is_empty()),
            ("owner_group", !self.owner_group.is_empty()),
            ("uid", self.uid.is_some()),
            ("gid", self.gid.is_some()),
            ("mode", !self.mode.is_empty()),
            ("size", self.size.is_some()),
            ("content_digest", !self.content_digest.is_empty()),
        ] {
            check.require(!is_given, field, &format!("a path that is expected to be absent has no `{field}`"));
        }
    }
}

impl Mount {
    fn check(&self, check: &mut Check<'_>) {
        withhold(check, "source", self.source.is_empty(), self.source_sensitivity.as_str());
        withhold(check, "options", self.options.is_empty(), self.options_sensitivity.as_str());
    }
}

impl ControlInterface {
    fn check(&self, check: &mut Check<'_>) {
        withhold(check, "bind_source", self.bind_source.is_empty(), self.bind_source_sensitivity.as_str());
        if is_named_pipe(&self.path) || is_named_pipe(&self.bind_source) {
            let says_so = self.kind.is_variable() || self.kind == ControlInterfaceKind::NamedPipe;
            check.require(says_so, "kind", "a Windows named pipe needs `kind: named_pipe`");
        }
    }
}
