//! A service as a node.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Fields, Notes, Translation, container, distinct, ports};
use crate::{
    Result,
    tree::{Entries, Node},
};

/// The services that have no profile, or one of `profiles`.
pub(super) fn enabled(services: Entries, profiles: &[String], notes: &Notes) -> Result<Entries> {
    let mut enabled = Entries::new();
    for (name, mut service) in services {
        let own = service.take("profiles").map_or(Ok(Vec::new()), Node::into_texts)?;
        let count = service.get("deploy").and_then(|it| it.get("replicas")).or(service.get("scale"));
        let why_not = match own.first() {
            Some(first) if !profiles.iter().any(|it| it == "*" || own.contains(it)) => {
                format!("it is left out, unless it is asked for with `--profile {first}`")
            }
            _ if count.is_some_and(|count| matches!(count.integer(), Ok(0))) => {
                "it is left out, as it has no replica".into()
            }
            _ => {
                enabled.insert(name, service);
                continue;
            }
        };
        notes.add(&service.place, format!("services.{name}"), why_not);
    }
    Ok(enabled)
}

/// The names that `links` give each service.
pub(super) fn link_aliases(services: &Entries) -> HashMap<String, Vec<String>> {
    let links = services.values().filter_map(|service| service.get("links")?.clone().into_texts().ok());
    let mut aliases = HashMap::<_, Vec<_>>::new();
    for link in links.flatten() {
        if let Some((service, alias)) = link.split_once(':') {
            aliases.entry(service.to_owned()).or_default().push(alias.to_owned());
        }
    }
    aliases
}

impl Translation<'_> {
    pub(super) fn service(&mut self, name: &str, service: Node) -> Result<()> {
        let node = self.services[name].clone();
        let mut fields = Fields::of(service, format!("services.{name}"), self.notes)?;
        let mut deploy = fields.within("deploy")?;
        let count = deploy.read("replicas", Node::integer)?.or(fields.read("scale", Node::integer)?).unwrap_or(1);
        deploy.leave_unless("mode", &["replicated"], "there is one host, so the service has its `replicas`");
        // A node's standard input always stays open.
        fields.take("stdin_open");

        let source = self.image(name, &mut fields)?;
        let attachment = self.attach(name, &mut fields)?;
        let (published_ports, services) = ports::read(&mut fields)?;
        let storage = self.storage(&node, &mut fields)?;
        let mut settings = container::settings(&mut fields)?;
        settings["namespaces"]["network"] = json!({ "target_node_ref": attachment.shares });
        let (hostname, domainname) = (fields.text("hostname")?, fields.text("domainname")?);
        let policy = container::policy(&mut fields, &mut deploy)?;
        let runtime = json!({
            "container": settings,
            "processes": container::main_process(&mut fields, &policy)?,
            "environment": self.environment(&mut fields)?,
            "network": {
                "hostname": hostname,
                "domainname": domainname,
                "endpoints": attachment.endpoints,
                "published_ports": published_ports,
            },
            "mounts": storage.mounts,
            "filesystem_inventory": storage.inventory,
            "linux_capabilities": container::capabilities(&mut fields)?,
            "operational_policy": policy,
        });
        let conditions = Vec::from_iter(self.health(&node, count, &mut fields)?);
        let declaration = json!({
            "type": "compute", "source": source, "services": services, "conditions": conditions, "runtime": runtime,
        });
        let dependencies = self.dependencies(&mut fields)?;
        let count = Some(count).filter(|count| *count != 1 || attachment.links.is_empty());
        let wiring = json!({
            "count": count, "links": attachment.links, "properties": attachment.addresses, "dependencies": dependencies,
        });
        self.declare("nodes", &node, declaration);
        self.declare("infrastructure", &node, wiring);
        deploy.finish();
        fields.finish();
        Ok(())
    }

    /// The node of the service that `name` names, up to any `:`.
    pub(super) fn node_of(&self, name: &str, naming: &Node) -> Result<String> {
        let service = name.split(':').next().unwrap_or_default();
        let node = self.services.get(service).cloned();
        node.ok_or_else(|| {
            naming.place.error(format!("there is no service `{service}`, or its profile is not asked for"))
        })
    }

    fn dependencies(&self, fields: &mut Fields<'_>) -> Result<Value> {
        let mut nodes = Vec::new();
        for (name, terms) in fields.settings("depends_on")? {
            let node = self.node_of(&name, &terms);
            let mut terms = fields.open(&format!("depends_on.{name}"), terms)?;
            let is_required = terms.read("required", Node::flag)? != Some(false);
            nodes.extend(if is_required { Some(node?) } else { node.ok() });
            let wait = "the node waits only until the other has started and its `service_listeners` are open";
            terms.leave_unless("condition", &["service_started"], wait);
            terms.leave_unless("restart", &["false"], "a node is not restarted with those that it depends on");
            terms.finish();
        }
        for link in fields.items("links")? {
            nodes.push(self.node_of(link.text()?, &link)?);
        }
        Ok(distinct(nodes).into())
    }
}
