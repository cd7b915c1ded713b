"""Runs Inspect's own checks of a sandbox against the provider. It needs REEVE_URL and REEVE_TOKEN."""

# mypy: disable-error-code="import-not-found"

import asyncio
import sys

from inspect_ai.util._sandbox import self_check
from reeve_sandbox import ReeveSandbox

# They expect a file's mode to stop the default user, who is root.
NOT_FOR_ROOT = {
    "test_read_file_not_allowed",
    "test_write_binary_file_without_permissions",
    "test_write_text_file_without_permissions",
}


async def main() -> int:
    sandboxes = await ReeveSandbox.sample_init("self-check", None, {})
    failed = set()
    try:
        # Some checks run `adduser`, which needs a skeleton, and a `chfn` that works without PAM's files.
        await sandboxes["default"].exec(["sh", "-c", "mkdir -p /etc/skel; ln -sf /bin/true /usr/bin/chfn"])
        for name in self_check.__all__:
            try:
                await getattr(self_check, name)(sandboxes["default"])
            except Exception as error:  # noqa: BLE001
                failed.add(name)
                print(f"{name}: {error!r:.300}")
    finally:
        await ReeveSandbox.sample_cleanup("self-check", None, sandboxes, interrupted=False)
    print(f"{len(self_check.__all__) - len(failed)} of {len(self_check.__all__)} passed")
    return int(failed != NOT_FOR_ROOT)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
