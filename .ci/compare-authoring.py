"""Compares Reeve's authoring commands with an installed RAES 5.0.0.

Usage, with the Python that has RAES: compare-authoring.py REEVE [SCENARIO...]
"""

import base64
import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

# RAES is there only at run time, and so has no types here.
raes = importlib.import_module("raes")
contracts = importlib.import_module("raes_contracts.contracts")
library = importlib.import_module("raes.transformations")
modules = importlib.import_module("raes.module_registry")
serialization = importlib.import_module("cryptography.hazmat.primitives.serialization")
ed25519 = importlib.import_module("cryptography.hazmat.primitives.asymmetric.ed25519")

REEVE = Path(sys.argv[1]).resolve()
CORPUS = Path(contracts.__path__[0]).parent / "_corpus/fixtures"
KIT = "name: kit\nmodule: {id: acme/kit, version: 1.2.0, exports: {nodes: [db]}}\nnodes: {db: {type: compute}}\n"

# What was compared, and whether it agrees.
Verdict = tuple[str, bool]


def reeve(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([REEVE, *map(str, arguments)], capture_output=True, text=True, check=False)


def without_prose(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_prose(inner) for key, inner in value.items() if key not in ("message", "limitations")}
    return [without_prose(item) for item in value] if isinstance(value, list) else value


def transform(*arguments: object) -> Any:
    """Reeve's report, once RAES has accepted it as one."""
    report = json.loads(reeve("transform", *arguments, "--format", "json").stdout)
    contracts.ArtifactTransformationReportModel.model_validate(report)
    return without_prose(report)


def both_reports(path: Path, scenario: Any, request: dict[str, str], losses: list[str]) -> tuple[Any, Any]:
    address = request["target_address"]
    if "new_local_name" in request:
        ours = transform("rename", path, address, request["new_local_name"], "--dry-run")
        theirs = library.rename_sdl_declaration(scenario, library.RenameSDLDeclarationRequest(**request))
    else:
        ours = transform("remove", path, address, "--dry-run", *(["--allow-loss"] if losses else []))
        policy = library.ArtifactTransformationPolicy(tuple(map(contracts.ArtifactTransformationLossKind, losses)))
        theirs = library.remove_sdl_declaration(scenario, library.RemoveSDLDeclarationRequest(**request), policy=policy)
    return ours, without_prose(theirs.report.model_dump(mode="json"))


def corpus() -> Iterator[Verdict]:
    for file in sorted(CORPUS.glob("artifact-transformations-v1/cases/*.json")):
        case = json.loads(file.read_text())
        path = CORPUS / case["source_path"]
        if case["request"]:
            losses = case["policy"]["allowed_loss_kinds"]
            ours, theirs = both_reports(path, raes.parse_sdl_file(path), case["request"], losses)
            yield f"report of {file.stem}", ours == theirs
        else:
            ours = transform("canonicalize", path)
        identity_map = [{"before": entry["before"], "after": entry["after"]} for entry in ours["identity_map"]]
        yield f"case {file.stem}", {"status": ours["status"], "identity_map": identity_map} == case["expected"]


def scenario(original: Path, scratch: Path) -> Iterator[Verdict]:
    """Formats a copy, and then renames and removes the first declaration of each section."""
    path = Path(shutil.copyfile(original, scratch / "copy.sdl.yaml"))
    yield f"fmt {original.name}", reeve("fmt", path).returncode == 0 and reeve("fmt", "--check", path).returncode == 0
    parsed = raes.parse_sdl_file(path)
    for section, entries in parsed.model_dump(exclude_unset=True, exclude={"module", "realization"}).items():
        if isinstance(entries, dict) and entries:
            target = {"target_address": f"{section}.{next(iter(entries))}"}
            for request in ({**target, "new_local_name": "renamed"}, target):
                ours, theirs = both_reports(path, parsed, request, ["declaration-removed"])
                what = f"{original.name} {request}"
                yield what, ours == theirs or ("new_local_name" in request and goes_further(path, request, theirs))


def goes_further(path: Path, request: dict[str, str], theirs: Any) -> bool:
    """Whether Reeve makes a rename that RAES refuses, and RAES reads the result as Reeve's report says."""
    copy = Path(shutil.copyfile(path, path.with_name("renamed.sdl.yaml")))
    ours = transform("rename", copy, *request.values())
    digest = raes.canonical_sdl_digest(raes.parse_sdl_file(copy)).value
    return bool(theirs["status"] == "refused" and ours["target_digest"] == digest)


def serve(layout: Path) -> HTTPServer:
    """A registry on loopback, of one OCI layout that has one tag."""
    manifest = json.loads((layout / "index.json").read_text())["manifests"][0]["digest"]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            name = self.path.rsplit("/", 1)[1]
            blob = layout / "blobs/sha256" / (name if ":" in name else manifest).removeprefix("sha256:")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"tags": ["1.2.0"]}' if name == "list" else blob.read_bytes())

        def log_message(self, format: str, *arguments: Any) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def lock(scratch: Path) -> Iterator[Verdict]:
    """Locks a local module, and one that RAES has signed and published."""
    key = ed25519.Ed25519PrivateKey.generate()
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (scratch / "key.pem").write_bytes(pem)
    (scratch / "kit.yaml").write_text(KIT)
    published = modules.publish_module_to_oci_layout(
        scratch / "kit.yaml", output_dir=scratch / "dist", signer_id="release", private_key_path=scratch / "key.pem"
    )
    with serve(Path(published["layout_dir"])) as server:
        host = f"127.0.0.1:{server.server_port}"
        signers = {"release": base64.b64encode(key.public_key().public_bytes_raw()).decode()}
        (scratch / "raes-trust.yaml").write_text(json.dumps({"registries": {host: {"trusted_signers": signers}}}))
        imports = [{"path": "./kit.yaml", "namespace": "a"}, {"source": f"oci:{host}/acme/kit", "namespace": "b"}]
        root = scratch / "root.sdl.yaml"
        root.write_text(json.dumps({"name": "root", "imports": imports}))
        expected = json.dumps(modules.resolve_lock_records(root).model_dump(), indent=2, sort_keys=True) + "\n"
        yield "lock", reeve("lock", root).returncode == 0 and (scratch / "raes.lock.json").read_text() == expected
        yield "locked imports", reeve("validate", root).returncode == 0 and len(raes.parse_sdl_file(root).nodes) == 2
        server.shutdown()


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["XDG_CACHE_HOME"] = name
        verdicts = [*corpus(), *(verdict for path in sys.argv[2:] for verdict in scenario(Path(path), scratch))]
        verdicts += lock(scratch)
    differences = [f"differs: {what}" for what, agrees in verdicts if not agrees]
    print(*differences, f"{len(verdicts) - len(differences)} of {len(verdicts)}", sep="\n")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
