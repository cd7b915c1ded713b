use super::{RuntimeConfiguration, Source, prelude::*, quantity::bytes};
use crate::name;

words! {
    pub enum NodeType { Compute = "compute", Switch = "switch" }

    pub enum OsFamily { Windows = "windows", Linux = "linux", Macos = "macos", Freebsd = "freebsd", Other = "other" }

    pub enum OsDistribution {
        Ubuntu = "ubuntu",
        Debian = "debian",
        RockyLinux = "rocky-linux",
        RedHatEnterpriseLinux = "red-hat-enterprise-linux",
        WindowsServer = "windows-server",
        WindowsClient = "windows-client",
        Solaris = "solaris",
    }

    pub enum Architecture { X86_64 = "x86_64", Aarch64 = "aarch64" }

    pub enum AssetValueLevel { None = "none", Low = "low", Medium = "medium", High = "high", Critical = "critical" }

    pub enum EndpointPersona {
        Workforce = "workforce",
        Engineering = "engineering",
        PrivilegedAdmin = "privileged_admin",
        Participant = "participant",
        Service = "service",
        Carrier = "carrier",
    }
}

record! {
    /// A host or a switch.
    pub struct Node {
        r#type: NodeType [fold_case()],
        description?: String,
        /// The image that the host starts from.
        source?: Option<Source>,
        resources?: Option<Resources>,
        os?: Option<Governed<OsFamily>>,
        os_distribution?: Option<Governed<OsDistribution>> [lower_case()],
        os_version?: String [
            pattern!("[!-~](?:[ -~]{0,126}[!-~])?", "at most 128 printable characters").or_empty().or_variable(),
        ],
        architecture?: Option<Governed<Architecture>> [lower_case(), before(canonical_architecture)],
        /// The role that each bound feature runs as, or `""`.
        features?: Map<String> [before(bindings_shorthand), refers(Section::Features).on_keys()],
        conditions?: Map<String> [before(bindings_shorthand), refers(Section::Conditions).on_keys()],
        injects?: Map<String> [before(bindings_shorthand), refers(Section::Injects).on_keys()],
        roles?: Map<Role> [identifier().on_keys()],
        services?: Vec<ServicePort>,
        asset_value?: Option<AssetValue>,
        endpoint_persona?: Option<Var<EndpointPersona>>,
        runtime?: Option<Box<RuntimeConfiguration>>,
    }
    check = Self::check;

    /// The memory and the processors that a host asks for.
    pub struct Resources {
        /// Bytes. Written with a unit, such as `4 GiB`.
        ram: Var<i64> [before(bytes).or_variable()],
        cpu: Var<i64> [min(1)],
    }

    /// A user that features, conditions and injects can run as.
    pub struct Role [before(role_shorthand)] {
        username: String,
        entities?: Vec<String> [refers(Section::Entities)],
    }

    /// A name for a port.
    pub struct ServicePort {
        port: Var<i64> [min(1), max(65535)],
        protocol: String = "tcp",
        name?: String [identifier().or_empty()],
        description?: String,
    }

    /// How much a loss of each kind would matter.
    pub struct AssetValue {
        confidentiality: Var<AssetValueLevel> = AssetValueLevel::Medium,
        integrity: Var<AssetValueLevel> = AssetValueLevel::Medium,
        availability: Var<AssetValueLevel> = AssetValueLevel::Medium,
    }
}

impl Node {
    /// Whether it stands for a network, and so runs nothing.
    pub fn is_switch(&self) -> bool {
        self.r#type == NodeType::Switch
    }

    fn check(&self, check: &mut Check<'_>) {
        if self.is_switch() {
            for (field, _) in self.host_fields().into_iter().filter(|(_, is_set)| *is_set) {
                check.refuse(field, format!("a switch cannot have `{field}`"));
            }
        }
        let ports = self.services.iter().map(|service| {
            let port = service.port.value().filter(|_| !is_variable(&service.protocol))?;
            Some((service.protocol.to_lowercase(), port))
        });
        check.distinct("services", "port", ports);
        check.distinct("services", "service name", self.services.iter().map(|service| given(&service.name)));
    }

    fn host_fields(&self) -> [(&'static str, bool); 14] {
        [
            ("source", self.source.is_some()),
            ("resources", self.resources.is_some()),
            ("os", self.os.is_some()),
            ("os_distribution", self.os_distribution.is_some()),
            ("os_version", !self.os_version.is_empty()),
            ("architecture", self.architecture.is_some()),
            ("features", !self.features.is_empty()),
            ("conditions", !self.conditions.is_empty()),
            ("injects", !self.injects.is_empty()),
            ("roles", !self.roles.is_empty()),
            ("services", !self.services.is_empty()),
            ("asset_value", self.asset_value.is_some()),
            ("endpoint_persona", self.endpoint_persona.is_some()),
            ("runtime", self.runtime.is_some()),
        ]
    }
}

/// Reads the other names of the architectures.
pub(crate) fn canonical_architecture(tree: &mut Tree) -> Result<(), String> {
    let architecture = match tree.text().map(name::folded).as_deref() {
        Some("amd64" | "x64") => Architecture::X86_64,
        Some("arm64") => Architecture::Aarch64,
        _ => return Ok(()),
    };
    tree.value = Value::Text(architecture.to_string());
    Ok(())
}

fn role_shorthand(tree: &mut Tree) -> Result<(), String> {
    if tree.text().is_some() {
        tree.wrap_in_map("username");
    }
    Ok(())
}

/// `[NAME]` is `{NAME: ""}`: a binding with no role.
fn bindings_shorthand(bindings: &mut Tree) -> Result<(), String> {
    let binding = |item: &Tree| {
        Some((
            item.text()?.to_owned(),
            Tree { key_span: item.span, ..Tree::new(Value::Text(String::new()), item.span) },
        ))
    };
    if let Some(entries) = bindings.items().and_then(|items| items.iter().map(binding).collect()) {
        bindings.value = Value::Map(Box::new(entries));
    }
    Ok(())
}
