//! A service's process, and how its container is confined.

use serde_json::{Map, Value, json};

use super::{Fields, distinct, names};
use crate::{
    Result,
    tree::{self, Node},
    units,
};

/// What a scenario calls the process that a node's image or `container.command` starts.
const MAIN: &str = "main";

/// The keys that carry over only with the operator's leave, and what `up` must then be told to allow.
const PRIVILEGED: [(&str, &str); 4] = [
    ("privileged", "privileged"),
    ("devices", "devices"),
    ("device_cgroup_rules", "devices"),
    ("cgroup_parent", "privileged"),
];

pub(super) fn needs_allowance(fields: &Fields<'_>, key: &str, privilege: &str) {
    fields.note(key, &fields.place, format!("`reeve up` builds it only with `--allow {privilege}`"));
}

/// A node's `runtime.container`.
pub(super) fn settings(fields: &mut Fields<'_>) -> Result<Value> {
    let [entrypoint, command] = process(fields)?;
    let mut logging = fields.within("logging")?;
    let options = logging.settings("options")?;
    let options = options.iter().map(|(key, value)| Ok((key.clone(), value.text()?.into())));
    let options = options.collect::<Result<Map<_, _>>>()?;
    // Options without a driver are for Docker's usual one.
    let driver = logging.text("driver")?.or((!options.is_empty()).then(|| "json-file".into()));
    if driver.as_ref().is_some_and(|driver| !["json-file", "local", "none"].contains(&driver.as_str())) {
        needs_allowance(fields, "logging", "privileged");
    }
    logging.finish();
    let security = fields.texts("security_opt")?;
    if security.iter().any(|option| !option.starts_with("no-new-privileges")) {
        needs_allowance(fields, "security_opt", "privileged");
    }
    let settings = json!({
        "entrypoint": entrypoint,
        "command": command,
        "init_process": { "enabled": fields.flag("init")? },
        "privileged": fields.flag("privileged")?,
        "read_only_rootfs": fields.flag("read_only")?,
        "shm_size": fields.read("shm_size", units::bytes)?,
        "namespaces": namespaces(fields),
        "cgroup_parent": fields.text("cgroup_parent")?,
        "runtime_name": fields.text("runtime")?,
        "devices": devices(fields)?,
        "device_cgroup_rules": fields.texts("device_cgroup_rules")?,
        "security_opt": security,
        "extra_hosts": extra_hosts(fields)?,
        "dns": fields.texts("dns")?,
        "dns_options": fields.texts("dns_opt")?,
        "dns_search": fields.texts("dns_search")?,
        "group_add": fields.texts("group_add")?,
        "log_driver": driver,
        "log_options": options,
    });
    let asked = PRIVILEGED.into_iter().filter(|(key, _)| !settings[key].is_null() && settings[key] != json!([]));
    asked.for_each(|(key, privilege)| needs_allowance(fields, key, privilege));
    Ok(settings)
}

/// The entrypoint and the command, as a scenario has to write them to mean the same words.
fn process(fields: &mut Fields<'_>) -> Result<[Vec<String>; 2]> {
    let (entrypoint, command) = (fields.take("entrypoint").map(words), fields.take("command").map(words));
    let [entrypoint, command] = match (entrypoint.transpose()?, command.transpose()?.unwrap_or_default()) {
        // A scenario cannot clear an image's entrypoint, but can put the command in its place.
        (Some(cleared), command) if cleared.concat().is_empty() => [command, Vec::new()],
        (entrypoint, command) => [entrypoint.unwrap_or_default(), command],
    };
    let is_script = entrypoint.last().is_some_and(|last| last == "-c");
    // A scenario splits a list of one word again, unless it is the script of `sh -c`.
    let whole = |words: Vec<String>| match &words[..] {
        [only] => shlex::try_quote(only).map(|quoted| vec![quoted.into_owned()]).unwrap_or(words.clone()),
        _ => words,
    };
    Ok([whole(entrypoint), if is_script { command } else { whole(command) }])
}

fn words(node: Node) -> Result<Vec<String>> {
    let words = match &node.value {
        tree::Value::Text(line) => shlex::split(line).ok_or_else(|| node.place.error("a quote here is not closed"))?,
        _ => node.into_texts()?,
    };
    Ok(words.iter().map(|word| names::shielded(word)).collect())
}

/// A node's `runtime.processes`, which has to list the subject of each limit in its `policy`.
pub(super) fn main_process(fields: &mut Fields<'_>, policy: &Value) -> Result<Value> {
    let (owner, directory) = (fields.text("user")?, fields.text("working_dir")?);
    let mut names =
        owner.iter().flat_map(|owner| owner.splitn(2, ':')).map(|name| Some(name).filter(|it| !it.is_empty()));
    let (user, group) = (names.next().flatten(), names.next().flatten());
    let main = json!({ "name": MAIN, "role": "primary", "user": user, "group": group, "working_directory": directory });
    let is_limited = policy["resource_limits"]["process_limits"] != json!([]);
    Ok(Value::from_iter((owner.is_some() || directory.is_some() || is_limited).then_some(main)))
}

fn namespaces(fields: &mut Fields<'_>) -> Value {
    let mut modes = json!({});
    for (key, kind) in [("cgroup", "cgroup"), ("ipc", "ipc"), ("pid", "pid"), ("userns_mode", "userns"), ("uts", "uts")]
    {
        let Some(mode) = fields.take(key) else { continue };
        match mode.text() {
            Ok("host") => {
                modes[kind] = "host".into();
                needs_allowance(fields, key, "host-namespaces");
            }
            Ok("" | "private") => {}
            _ => fields.note(key, &mode.place, "it is left out, so the node has a namespace of its own"),
        }
    }
    modes
}

fn devices(fields: &mut Fields<'_>) -> Result<Vec<Value>> {
    let mut devices = Vec::new();
    for device in fields.items("devices")? {
        let place = device.place.clone();
        let [source, target, permissions] = if device.is_map() {
            let mut terms = fields.open("devices", device)?;
            [terms.text("source")?, terms.text("target")?, terms.text("permissions")?]
        } else {
            let mut parts = device.text()?.splitn(3, ':').map(str::to_owned).peekable();
            [parts.next(), parts.next_if(|part| part.starts_with('/')), parts.next()]
        };
        let Some(source) = source.filter(|source| source.starts_with('/')) else {
            fields.note("devices", &place, "it is left out, since it is not a path");
            continue;
        };
        let target = target.as_ref().unwrap_or(&source);
        devices.push(json!({ "host_path": source, "container_path": target, "permissions": permissions }));
    }
    Ok(distinct(devices))
}

fn extra_hosts(fields: &mut Fields<'_>) -> Result<Vec<Value>> {
    let mut hosts = Map::new();
    for (written, node) in fields.settings("extra_hosts")? {
        let first = if node.is_null() { None } else { node.clone().into_texts()?.into_iter().next() };
        let pair = first.as_deref().map(|address| (written.as_str(), address)).or(written.split_once(':'));
        let (name, address) = pair.ok_or_else(|| node.place.error("this must be `NAME=ADDRESS`"))?;
        match address.trim().trim_matches(['[', ']']).parse::<std::net::IpAddr>() {
            Ok(address) => _ = hosts.insert(name.into(), json!({ "hostname": name, "address": address })),
            Err(_) => {
                fields.note(&format!("extra_hosts.{name}"), &node.place, "it is left out, since it has no IP address")
            }
        }
    }
    Ok(hosts.into_values().collect())
}

/// A node's `runtime.linux_capabilities`.
pub(super) fn capabilities(fields: &mut Fields<'_>) -> Result<Value> {
    let mut read = |key| {
        let spelt = |name: String| format!("CAP_{}", name.to_uppercase().trim_start_matches("CAP_"));
        fields.texts(key).map(|names| distinct(names.into_iter().map(spelt)))
    };
    let (add, drop) = (read("cap_add")?, read("cap_drop")?);
    if !add.is_empty() {
        needs_allowance(fields, "cap_add", "capabilities");
    }
    Ok(json!({ "add": add, "drop": drop }))
}

/// A node's `runtime.operational_policy`.
pub(super) fn policy(fields: &mut Fields<'_>, deploy: &mut Fields<'_>) -> Result<Value> {
    let mut resources = deploy.within("resources")?;
    let mut limits = resources.within("limits")?;
    let cpus = |node: &Node| node.read("a number", |text| text.parse::<f64>().ok().filter(|it| it.is_finite()));
    let positive = |limit: Option<i64>| limit.filter(|limit| *limit > 0);
    let policy = json!({
        "restart": restart(fields, deploy)?,
        "resource_limits": {
            "memory": positive(limits.read("memory", units::bytes)?.or(fields.read("mem_limit", units::bytes)?)),
            "memory_swap": positive(fields.read("memswap_limit", units::bytes)?),
            "cpu": limits.read("cpus", cpus)?.or(fields.read("cpus", cpus)?).filter(|cpus| *cpus > 0.0),
            "pids": positive(limits.read("pids", Node::integer)?.or(fields.read("pids_limit", Node::integer)?)),
            "process_limits": ulimits(fields)?,
        },
    });
    limits.finish();
    resources.finish();
    Ok(policy)
}

fn restart(fields: &mut Fields<'_>, deploy: &mut Fields<'_>) -> Result<Option<&'static str>> {
    let mut terms = deploy.within("restart_policy")?;
    let written = terms.take("condition").or(fields.take("restart")).filter(|node| !matches!(node.text(), Ok("")));
    terms.finish();
    let Some(written) = written else { return Ok(None) };
    written.read("`no`, `always`, `on-failure` or `unless-stopped`", |text| match text {
        "no" | "none" | "false" => Some(None),
        "always" | "any" => Some(Some("always")),
        "unless-stopped" => Some(Some("unless_stopped")),
        "on-failure" => Some(Some("on_failure")),
        _ => text.starts_with("on-failure:").then(|| {
            fields.note("restart", &written.place, "there is no limit to the number of restarts");
            Some("on_failure")
        }),
    })
}

fn ulimits(fields: &mut Fields<'_>) -> Result<Vec<Value>> {
    let (mut all, mut limits) = (fields.within("ulimits")?, Vec::new());
    let number = |node: &Node| node.integer().map(|it| if it < 0 { json!("unlimited") } else { json!(it) });
    for (key, resource) in [("nofile", "open_file_descriptors"), ("memlock", "locked_memory_bytes")] {
        let Some(limit) = all.take(key) else { continue };
        let (soft, hard) = if limit.is_map() {
            let mut both = all.open(key, limit)?;
            (number(&both.need("soft")?)?, number(&both.need("hard")?)?)
        } else {
            (number(&limit)?, number(&limit)?)
        };
        limits.push(json!({ "resource": resource, "soft": soft, "hard": hard, "subject": { "name": MAIN }, "scope": "subtree" }));
    }
    all.finish();
    Ok(limits)
}
