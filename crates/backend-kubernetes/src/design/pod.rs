//! A node as the spec of its pods.
//!
//! A container that is restarted loses its files, and starts before anything can be put in it. So a pod idles, and
//! its processes are started in it. Only an image whose entrypoint the scenario does not give runs by itself.

use reeve_backend::{Intent, PlannedNode, model::runtime::Container, planned_node};
use reeve_blueprint::{
    InstanceDesign, Launch, Limits, NodeDesign, Privilege, Restart, Shortfalls, Workload, asks_for_namespaces,
    capability_changes, digest_of, given, image_command, interior::IDLE, main_process, own_part,
};
use serde_json::{Value, json};

use super::NodePart;
use crate::{
    Result,
    names::{fitted, is_dns_label, key},
    node::is_variable,
    objects::merged,
    pods::CONTAINER,
};

/// The container that has writable what the node has read-only.
pub(crate) const WRITER: &str = "writer";

/// What it takes to place files, to change user and to end a command.
const NEEDED: [&str; 6] = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"];
/// A limit is no reservation, or a scenario would need all the memory that its nodes could ever use.
const RESERVED_BYTES: i64 = 32 << 20;

/// A node's whole design.
pub(crate) struct Node<'a> {
    pub design: &'a NodeDesign,
    pub part: NodePart,
    pub has_source: bool,
    /// Whether its pod runs the image's own process, and does not idle.
    pub runs_image: bool,
    /// Whether Reeve reads and writes its files. If not, its image needs no shell.
    pub is_entered: bool,
    /// Whether the scenario says what system it runs.
    pub names_system: bool,
    /// With the entrypoint that the scenario gives its image.
    pub workload: Workload,
    /// What is the same for every instance.
    pub spec: Value,
}

/// The spec of a pod that knows nothing of the cluster.
pub(crate) fn plain_pod(containers: Vec<Value>) -> Value {
    json!({
        "containers": containers,
        "restartPolicy": "Never",
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "terminationGracePeriodSeconds": 2,
        "nodeSelector": { "kubernetes.io/os": "linux" },
        "securityContext": { "seccompProfile": { "type": "RuntimeDefault" } },
    })
}

impl<'a> Node<'a> {
    pub(crate) fn of(intent: &Intent, design: &'a NodeDesign) -> Result<Self> {
        Self::noting(intent, design, &mut Shortfalls::new(&design.resource, &mut Vec::new()))
    }

    pub(super) fn noting(intent: &Intent, design: &'a NodeDesign, shortfalls: &mut Shortfalls<'_>) -> Result<Self> {
        let (planned, part) = (planned_node(&intent.resource)?, own_part::<NodePart>(intent)?);
        let has_source = planned.node.source.is_some();
        let [entrypoint, command] = image_command(&planned, shortfalls);
        let runs_image = has_source && entrypoint.is_empty();
        let has_files = part.furnished || !design.deliveries.is_empty() || !design.workload.inventory.is_empty();
        let (is_entered, names_system) = (!runs_image || has_files, planned.node.os.is_some());
        let workload = design.workload.clone();
        let mut node =
            Self { design, part, has_source, runs_image, is_entered, names_system, workload, spec: Value::Null };

        let process = if runs_image {
            node.images_process(&planned, &command, shortfalls)
        } else {
            node.workload
                .programs
                .extend(has_source.then(|| main_launch(&planned, [entrypoint, command].concat(), shortfalls)));
            if let Some((name, _)) = design.environment.iter().find(|(name, _)| !is_variable(name)) {
                shortfalls.disclose("runtime-environment", format!("a shell cannot pass on {name:?}"));
            }
            json!({ "command": IDLE, "securityContext": { "runAsUser": 0, "runAsGroup": 0 } })
        };
        node.spec = node.pod(&planned, process, shortfalls);
        Ok(node)
    }

    /// The Secret that holds the variables of an image's process, each under its index.
    pub(crate) fn variables_secret(&self) -> String {
        format!("variables.{}", key(&self.design.resource))
    }

    /// An instance's spec, and its digest.
    pub(crate) fn spec_of(&self, instance: &InstanceDesign) -> (Value, String) {
        let spec = merged(self.spec.clone(), json!({ "hostname": fitted(&instance.shape.hostname) }));
        let shape = digest_of(&spec);
        (spec, shape)
    }

    fn images_process(&self, planned: &PlannedNode, command: &[String], shortfalls: &mut Shortfalls<'_>) -> Value {
        const REMEDY: &str = "give the node a `container.entrypoint`";
        if self.is_entered {
            shortfalls
                .disclose("start-order", format!("the image's process starts before its files are there; {REMEDY}"));
        }
        if planned.runtime().and_then(main_process).is_some() {
            shortfalls.disclose("runtime-processes", format!("`main` has the image's user and directory; {REMEDY}"));
        }
        let secret = self.variables_secret();
        let variables = self.design.environment.iter().enumerate().map(|(index, (name, _))| {
            json!({ "name": name, "valueFrom": { "secretKeyRef": { "name": secret, "key": index.to_string() } } })
        });
        // Kubernetes would expand `$(NAME)`.
        let arguments: Value = command.iter().map(|word| word.replace('$', "$$")).collect();
        // An image whose process is a shell would end at once without an input.
        json!({ "args": arguments, "env": variables.collect::<Value>(), "stdin": true })
    }

    fn pod(&self, planned: &PlannedNode, process: Value, shortfalls: &mut Shortfalls<'_>) -> Value {
        let (volumes, mounts, written) = self.volumes(planned, shortfalls);
        let of_image = json!({ "image": self.part.image, "imagePullPolicy": "IfNotPresent" });
        let own = json!({
            "name": CONTAINER,
            "volumeMounts": mounts,
            "resources": resources(planned, shortfalls),
            "securityContext": self.security(planned, shortfalls),
        });
        let writer = (!written.is_empty()).then(|| {
            json!({ "name": WRITER, "command": IDLE, "volumeMounts": written, "securityContext": { "runAsUser": 0 } })
        });
        let containers = [merged(own, process)].into_iter().chain(writer).map(|it| merged(of_image.clone(), it));
        let mut spec = merged(plain_pod(containers.collect()), json!({ "volumes": volumes }));
        match self.workload.restart {
            Restart::Always if self.runs_image => spec["restartPolicy"] = "Always".into(),
            Restart::OnFailure if self.runs_image => spec["restartPolicy"] = "OnFailure".into(),
            _ => {}
        }
        if let Some(architecture) = &planned.node.architecture {
            let word = if architecture.as_str() == "aarch64" { "arm64" } else { "amd64" };
            spec["nodeSelector"]["kubernetes.io/arch"] = word.into();
        }
        spec["hostAliases"] = self.host_aliases(planned, shortfalls);
        spec
    }

    fn host_aliases(&self, planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) -> Value {
        let Some(instance) = self.design.instances.first() else { return Value::Null };
        if !is_dns_label(&instance.shape.hostname) {
            let concern =
                if instance.shape.hostname == instance.name { "hostname" } else { "runtime-network-hostname" };
            shortfalls.disclose(concern, format!("its pod's host name is {}", fitted(&instance.shape.hostname)));
        }
        let is_authored =
            |name: &str| settings(planned).is_some_and(|it| it.extra_hosts.iter().any(|it| it.hostname == name));
        let aliases = instance.view.extra.iter().filter(|(name, _)| is_authored(name)).filter_map(|(name, address)| {
            let name = name.to_ascii_lowercase();
            if !name
                .split('.')
                .all(|part| is_dns_label(&format!("x{part}")) && !part.is_empty() && !part.starts_with('-'))
            {
                shortfalls.disclose("runtime-container-extra-hosts", format!("{name:?} is not a DNS name"));
                return None;
            }
            Some(json!({ "ip": address, "hostnames": [name] }))
        });
        aliases.collect()
    }

    fn security(&self, planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) -> Value {
        let (mut security, may) = (json!({}), |privilege| self.part.allowed.contains(&privilege));
        if let Some(policy) = planned.runtime().and_then(|it| it.linux_capabilities.as_deref()) {
            let [mut add, mut drop] = capability_changes(policy, shortfalls);
            add.retain(|_| may(Privilege::Capabilities));
            let is_lost = |name: &&str| !add.contains(name) && drop.iter().any(|it| it == name || *it == "ALL");
            let kept: Vec<_> = NEEDED.into_iter().filter(|_| self.is_entered).filter(is_lost).collect();
            if !kept.is_empty() {
                shortfalls
                    .disclose("linux-capabilities", format!("it keeps {}, which building it takes", kept.join(", ")));
            }
            drop.retain(|name| !kept.contains(name));
            security["capabilities"] = json!({ "add": ([add, kept].concat()), "drop": drop });
        }
        let Some(it) = settings(planned) else { return security };
        match it.seccomp_profile.as_str() {
            "unconfined" if may(Privilege::Privileged) => security["seccompProfile"] = json!({ "type": "Unconfined" }),
            "" | "default" | "unconfined" => {}
            _ => shortfalls.disclose("runtime-container-seccomp-profile", "the runtime's default profile applies"),
        }
        let is_privileged = it.privileged == Some(true.into()) && may(Privilege::Privileged);
        if is_privileged {
            security["privileged"] = true.into();
        }
        for option in &it.security_opt {
            match option.strip_prefix("no-new-privileges") {
                Some("" | ":true" | "=true") if !is_privileged => security["allowPrivilegeEscalation"] = false.into(),
                Some(":false" | "=false") => {}
                _ => shortfalls.disclose("runtime-container-security-opt", format!("{option:?} is not applied")),
            }
        }
        if asks_for_namespaces(it) {
            shortfalls.disclose("runtime-container-namespaces", "a pod shares no namespace with its host or another");
        }
        security
    }
}

pub(super) fn settings(planned: &PlannedNode) -> Option<&Container> {
    planned.runtime()?.container.as_deref()
}

fn main_launch(planned: &PlannedNode, argv: Vec<String>, shortfalls: &mut Shortfalls<'_>) -> Launch {
    let authored = planned.runtime().and_then(main_process);
    let [user, group, directory] =
        authored.map(|it| [&it.user, &it.group, &it.working_directory].map(|text| given(text))).unwrap_or_default();
    if user.is_none() {
        shortfalls.disclose("image-user", "the entrypoint runs as root, unless a process named `main` gives its user");
    }
    // A shell in the pod starts in the image's own directory.
    Launch { name: "main".into(), argv, user, group, directory: directory.or(Some(".".into())), ..Launch::default() }
}

fn resources(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) -> Value {
    if planned.runtime().and_then(|it| it.resource_limits()).is_some_and(|it| !it.process_limits.is_empty()) {
        shortfalls.disclose("process-resource-limits", "a pod has the limits that its runtime gives every process");
    }
    let (Limits { memory_bytes, nano_cpus, .. }, mut resources) = (Limits::of(planned), json!({}));
    if let Some(bytes) = memory_bytes {
        resources["limits"]["memory"] = bytes.to_string().into();
        resources["requests"]["memory"] = bytes.min(RESERVED_BYTES).to_string().into();
    }
    if let Some(thousandths) = nano_cpus.map(|nano| (nano / 1_000_000).max(1)) {
        resources["limits"]["cpu"] = format!("{thousandths}m").into();
        resources["requests"]["cpu"] = format!("{}m", thousandths.min(10)).into();
    }
    resources
}
