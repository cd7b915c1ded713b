"""Follows docs/backends.md in a directory outside the workspace, with the given binary as `reeve`: guide.py REEVE"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
GUIDE = (REPOSITORY / "docs/backends.md").read_text()


def first_block(language: str) -> str:
    return str(re.findall(rf"^```{language}\b.*?\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)[0])


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        crate, programs = Path(scratch, "inventory"), Path(scratch, "bin")
        (crate / "src").mkdir(parents=True)
        programs.mkdir()
        (programs / "reeve").symlink_to(Path(sys.argv[1]).resolve())
        Path(scratch, "reeve").symlink_to(REPOSITORY)
        for name, language in ("Cargo.toml", "toml"), ("src/main.rs", "rust"), ("lab.sdl.yaml", "yaml"):
            (crate / name).write_text(first_block(language))
        # The workspace's versions and its build directory, so that most dependencies are built already.
        shutil.copy(REPOSITORY / "Cargo.lock", crate)
        (crate / "target").symlink_to(Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target")).resolve())
        variables = {name: value for name, value in os.environ.items() if name != "REEVE_STATE"}
        variables |= {"PATH": f"{programs}:{os.environ['PATH']}", "CARGO_PROFILE_DEV_DEBUG": "false"}
        subprocess.run(["sh", "-exc", first_block("sh")], cwd=crate, env=variables, check=True)
        assert not (crate / ".reeve/environments/default").exists()


if __name__ == "__main__":
    main()
