//! What is disclosed, and what is refused.

use std::env::consts::ARCH;

use super::{Backend, Site, on_both};

on_both![what_only_describes_is_disclosed, what_cannot_be_built_stops_up_unless_a_stand_in_will_do];

fn what_only_describes_is_disclosed(backend: Backend) {
    let scenario = format!(
        "name: lab
nodes:
  old: {{type: vm}}
  box:
    type: compute
    os: linux
    architecture: {ARCH}
    features: {{suite: ''}}
    conditions: {{packaged: ''}}
    runtime:
      packages: [{{manager: apt, name: nginx, version: '1.22'}}]
      local_identity: {{sudo_rules: [{{principal: root, commands: [/bin/true]}}]}}
      container: {{autoremove: true}}
features:
  suite: {{type: service, source: office}}
conditions:
  packaged: {{source: checker}}
accounts:
  ann: {{node: box, username: ann, mail: ann@lab.test, password_strength: weak}}
content:
  rows: {{type: dataset, target: box, items: [{{name: first}}]}}
"
    );
    let Some(site) = Site::with(backend, &scenario) else { return };
    let mut disclosed = site.up("");
    disclosed.retain(|concern| concern != "account-separation");
    let expected = "account-feature.mail compute-substrate content-type.dataset feature password_strength \
                    runtime-container-autoremove runtime-local-identity runtime-packages source";
    assert_eq!(disclosed.join(" "), expected);
    assert_eq!(site.sh("box", "grep ^ann: /etc/shadow | cut -d: -f2; uname -m"), format!("!\n{ARCH}\n"));
    assert_eq!(site.sh("old", "uname -n"), "old\n");
}

fn what_cannot_be_built_stops_up_unless_a_stand_in_will_do(backend: Backend) {
    let other = if ARCH == "x86_64" { "aarch64" } else { "x86_64" };
    let machine = "realization:\n  default: closed\n  constraints:
    - {field_pointer: /nodes/box, concern: compute-substrate, posture: exact, domain: {kind: exact, value: virtual-machine}}";
    // `local` offers only its host's system, so the planner names what was asked for. An image is named by what it is.
    let [release, architecture] = if backend == Backend::Local { ["ubuntu", other] } else { ["is debian 12", ARCH] };
    let mut cases = vec![
        ("os: windows".to_owned(), "", "windows"),
        ("os: linux, os_distribution: ubuntu, os_version: '14.04'".into(), "", release),
        (format!("architecture: {other}"), "", architecture),
        ("os: linux".into(), machine, "a virtual machine"),
        ("os: linux".into(), "infrastructure: {box: {acls: [{ports: [80], action: deny}]}}", "ports"),
    ];
    if backend == Backend::Local {
        cases.push(("source: nginx".into(), "", "nginx"));
    }
    cases.push(("roles: {admin: {username: ghost}}".into(), "", "ghost"));
    let Some(site) = Site::with(backend, "") else { return };
    for (fields, rest, words) in cases {
        site.write("lab.sdl.yaml", format!("name: lab\nnodes: {{box: {{type: compute, {fields}}}}}\n{rest}"));
        site.assert_refused("", &[words]);
    }
    assert!(site.up("--stand-in").contains(&"roles".into()));
    assert_eq!(site.sh("box", "id -u ghost"), "1000\n");
}
