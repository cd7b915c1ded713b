"""The policy engine of the test cluster: NetworkPolicy as nftables rules.

Debian and conda-forge package none. This knows Kubernetes' objects and nothing of Reeve.
In a namespace with `unenforced` in its name, policies are ignored, as by a plugin that knows none.
"""

import json
import ssl
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]
PATHS = {
    "namespaces": "api/v1/namespaces",
    "pods": "api/v1/pods",
    "policies": "apis/networking.k8s.io/v1/networkpolicies",
}
World = dict[str, list[Json]]


def watch(home: Path, path: str, objects: dict[str, Json], changed: threading.Event) -> None:
    token = (home / "tokens").read_text().split(",")[0]
    request = urllib.request.Request(
        f"https://127.0.0.1:6443/{path}?watch=1", headers={"Authorization": f"Bearer {token}"}
    )
    while True:
        objects.clear()
        try:
            with urllib.request.urlopen(
                request, context=ssl.create_default_context(cafile=home / "pki/apiserver.crt")
            ) as events:
                for event in map(json.loads, events):
                    if event["type"] == "DELETED":
                        objects.pop(event["object"]["metadata"]["uid"], None)
                    elif event["type"] != "ERROR":
                        objects[event["object"]["metadata"]["uid"]] = event["object"]
                    changed.set()
        except OSError:
            time.sleep(1)


def selects(selector: Json, item: Json) -> bool:
    labels = item["metadata"].get("labels", {})

    def holds(term: Json) -> bool:
        found = labels.get(term["key"]) in term["values"] if "values" in term else term["key"] in labels
        return bool(found == (term["operator"] in ("In", "Exists")))

    equal = all(labels.get(key) == value for key, value in selector.get("matchLabels", {}).items())
    return equal and all(map(holds, selector.get("matchExpressions", [])))


def peer_matches(world: World, namespace: str, peer: Json, field: str) -> Iterator[str]:
    if block := peer.get("ipBlock"):
        yield " ".join([f"ip {field} {block['cidr']}", *(f"ip {field} != {cidr}" for cidr in block.get("except", []))])
        return
    names = {namespace}
    if "namespaceSelector" in peer:
        names = {it["metadata"]["name"] for it in world["namespaces"] if selects(peer["namespaceSelector"], it)}
    for pod in world["pods"]:
        if pod["metadata"]["namespace"] in names and selects(peer.get("podSelector", {}), pod):
            yield f"ip {field} {pod['status']['podIP']}"


def port_match(port: Json) -> str:
    protocol = port["protocol"].lower()
    if "port" not in port:
        return f"meta l4proto {protocol}"
    return f"{protocol} dport {port['port']}" + (f"-{port['endPort']}" if "endPort" in port else "")


def admitted(world: World, pod: Json, direction: str, side: str, field: str) -> Iterator[str]:
    """The packets that a pod's policies let through in one direction."""
    namespace = pod["metadata"]["namespace"]
    specs = [it["spec"] for it in world["policies"] if it["metadata"]["namespace"] == namespace]
    specs = [it for it in specs if direction.title() in it["policyTypes"] and selects(it["podSelector"], pod)]
    if not specs or "unenforced" in namespace:
        yield ""
    for rule in (rule for spec in specs for rule in spec.get(direction, [])):
        peers = [match for peer in rule.get(side, []) for match in peer_matches(world, namespace, peer, field)]
        ports = [port_match(port) for port in rule.get("ports", [])] or [""]
        yield from (f"{peer} {port}" for peer in (peers if rule.get(side) else [""]) for port in ports)


def ruleset(world: World) -> str:
    """A packet must pass both chains. That of a pod which is not known yet passes neither."""
    lines = ["flush ruleset", "table ip policies {"]
    for direction, own, side, other in (("egress", "saddr", "to", "daddr"), ("ingress", "daddr", "from", "saddr")):
        lines += [f"chain pod_{direction} {{", "type filter hook forward priority 0; policy drop;"]
        lines.append("ct state established,related accept")
        for pod in world["pods"]:
            matches = admitted(world, pod, direction, side, other)
            lines += [f"ip {own} {pod['status']['podIP']} {match} accept" for match in matches]
        lines.append("}")
    return "\n".join([*lines, "}", ""])


def main() -> None:
    changed, rules = threading.Event(), ""
    seen: dict[str, dict[str, Json]] = {kind: {} for kind in PATHS}
    for kind, path in PATHS.items():
        threading.Thread(target=watch, args=(Path(sys.argv[1]), path, seen[kind], changed), daemon=True).start()
    while changed.wait():
        changed.clear()
        world = {kind: list(objects.values()) for kind, objects in seen.items()}
        world["pods"] = [it for it in world["pods"] if it["status"].get("podIP")]
        if rules != (rules := ruleset(world)):
            subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)


if __name__ == "__main__":
    main()
