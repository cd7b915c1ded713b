"""Brings a scenario up on Docker, and holds `docker inspect` to the file: as-authored.py REEVE IMAGE SCENARIO

Every source is mapped to IMAGE. The file is read here as plain YAML, so that nothing of Reeve's vouches for Reeve.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

Json = dict[str, Any]
UNITS = {"MiB": 1 << 20, "GiB": 1 << 30}


def run(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def objects(kind: str, environment: str) -> dict[str, Json]:
    """The environment's containers or networks, by their names in the scenario."""
    every = ["--all"] if kind == "container" else []
    ids = run("docker", kind, "ls", *every, "--quiet", "--filter", f"label=reeve.environment={environment}").split()
    return {it["Name"].partition(".")[2]: it for it in json.loads(run("docker", kind, "inspect", *ids) if ids else "[]")}


def comparisons(scenario: Json, environment: str, image: str) -> Iterator[tuple[str, object, object]]:
    containers, networks = objects("container", environment), objects("network", environment)
    image_id, cpus = run("docker", "image", "inspect", "-f", "{{.Id}}", image).strip(), run("nproc")
    for name, node in scenario["nodes"].items():
        place = scenario["infrastructure"][name]
        if node["type"].lower() == "switch":
            seen, wanted = networks[name]["IPAM"]["Config"][0], place["properties"]
            yield f"{name}: subnet", (seen["Subnet"], seen["Gateway"]), (wanted["cidr"], wanted["gateway"])
            continue
        container, (amount, unit) = containers[name], node["resources"]["ram"].split()
        yield f"{name}: state", container["State"]["Status"], "running"
        yield f"{name}: image", container["Image"], image_id
        yield f"{name}: host name", container["Config"]["Hostname"], name
        yield f"{name}: memory", container["HostConfig"]["Memory"], int(amount) * UNITS[unit]
        yield f"{name}: CPUs", container["HostConfig"]["NanoCpus"], min(node["resources"]["cpu"], int(cpus)) * 10**9
        links = {key.partition(".")[2]: it for key, it in container["NetworkSettings"]["Networks"].items()}
        yield f"{name}: links", sorted(links), sorted(place["links"])
        for network, address in (pair for entry in place.get("properties", []) for pair in entry.items()):
            yield f"{name}: address on {network}", links[network]["IPAddress"], address
        for needed in place.get("dependencies", []):
            is_later = container["State"]["StartedAt"] > containers[needed]["State"]["StartedAt"]
            yield f"{name}: started after {needed}", is_later, True


def main() -> None:
    binary, image, file = sys.argv[1:]
    with tempfile.TemporaryDirectory(prefix="as-authored-") as state:
        environment = Path(state).name.replace("_", "0") + "0"
        reeve = [binary, "--state", state, "--env", environment]
        images = ["--image", f"*={image}", "--backend-option", f"image={image}"]
        try:
            print(run(*reeve, "up", file, "--backend", "docker", "--stand-in", *images), end="")
            results = list(comparisons(yaml.safe_load(Path(file).read_text()), environment, image))
        finally:
            run(*reeve, "down")
        results += [(f"{kind}s left", list(objects(kind, environment)), []) for kind in ("container", "network")]
    wrong = [f"{what}: got {got!r}, want {want!r}" for what, got, want in results if got != want]
    print(*wrong, f"{len(results) - len(wrong)} of {len(results)} hold", sep="\n")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
