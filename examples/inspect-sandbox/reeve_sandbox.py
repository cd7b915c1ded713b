"""A sandbox provider for Inspect AI, on Reeve's routes. Each sample gets an environment, and each node is a sandbox.

Import this module beside a task, set REEVE_URL and REEVE_TOKEN, and write `sandbox=("reeve", "lab.sdl.yaml")`.
The node called `default` is the default sandbox, or else the first by name.
"""

# mypy: disable-error-code="import-not-found,misc,untyped-decorator"

import asyncio
import errno
import os
import uuid
from pathlib import Path
from typing import Any

import aiohttp
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxUserUnsupportedError,
    sandboxenv,
)

CHUNK_BYTES = 64 << 10
CANNOT_RUN = 126


def session() -> aiohttp.ClientSession:
    headers = {"Authorization": f"Bearer {os.environ['REEVE_TOKEN'].strip()}"}
    return aiohttp.ClientSession(os.environ["REEVE_URL"], headers=headers, timeout=aiohttp.ClientTimeout(total=None))


async def request(method: str, path: str, body: str | None = None) -> Any:
    async with session() as http, http.request(method, path, data=body) as reply:
        if not reply.ok:
            raise RuntimeError(f"{method} {path}: {await reply.text()}")
        return await reply.json()


async def operate(method: str, environment: str, scenario: str | None = None) -> None:
    """Sets or removes an environment's scenario, and waits for that to succeed."""
    receipt = await request(method, f"{environment}/scenario", scenario)
    status = {"state": "accepted"} if receipt["accepted"] else receipt
    while status.get("state") in ("accepted", "running"):
        await asyncio.sleep(0.05)
        status = await request("GET", f"{environment}/operations/{receipt['operation_id']}")
    if status.get("state") != "succeeded":
        raise RuntimeError(f"{method} {environment}/scenario: {status['diagnostics']}")


def os_error(complaint: bytes, path: str) -> OSError:
    said = complaint.decode(errors="replace").strip()
    known = (errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ENOTDIR)
    code = next((code for code in known if said.endswith(os.strerror(code))), errno.EIO)
    return OSError(code, said, path)


@sandboxenv(name="reeve")
class ReeveSandbox(SandboxEnvironment):
    def __init__(self, environment: str, node: str) -> None:
        super().__init__()
        self.environment, self.node = environment, node

    @classmethod
    async def sample_init(cls, task_name: str, config: str | None, metadata: dict[str, str]) -> dict[str, Any]:
        scenario = Path(config).read_text() if config else "{name: sample, nodes: {default: {type: compute}}}"
        environment = f"/environments/inspect-{uuid.uuid4().hex[:12]}"
        try:
            await operate("PUT", environment, scenario)
            entries = (await request("GET", f"{environment}/snapshot"))["entries"]
        except BaseException:
            await asyncio.gather(cls.remove(environment), return_exceptions=True)
            raise
        nodes = [name.removeprefix("provision.node.") for name in entries if name.startswith("provision.node.")]
        return {node: cls(environment, node) for node in sorted(nodes, key=lambda node: (node != "default", node))}

    @classmethod
    async def sample_cleanup(cls, task_name: str, config: Any, environments: dict[str, Any], interrupted: bool) -> None:
        for environment in {sandbox.as_type(ReeveSandbox).environment for sandbox in environments.values()}:
            await cls.remove(environment)

    @staticmethod
    async def remove(environment: str) -> None:
        await operate("DELETE", environment)
        await request("DELETE", f"{environment}/record")

    async def run(
        self, argv: list[str], stdin: bytes, user: str | None, timeout: int | None, limit: int
    ) -> tuple[int, bytes, bytes]:
        """The exit code and both streams. Of a longer stream it keeps the last `limit` bytes."""
        streams = {1: bytearray(), 2: bytearray()}
        async with session() as http, http.ws_connect(f"{self.environment}/nodes/{self.node}/exec") as socket:

            async def feed() -> None:
                for start in range(0, len(stdin), CHUNK_BYTES):
                    await socket.send_bytes(stdin[start : start + CHUNK_BYTES])
                await socket.send_bytes(b"")

            await socket.send_json({"argv": argv, "user": user, "timeout_seconds": timeout})
            feeding = asyncio.create_task(feed())
            try:
                while (message := await socket.receive()).type == aiohttp.WSMsgType.BINARY:
                    stream = streams[message.data[0]]
                    stream += message.data[1:]
                    del stream[:-limit]
            finally:
                feeding.cancel()
                await asyncio.gather(feeding, return_exceptions=True)
        match message.json() if message.type == aiohttp.WSMsgType.TEXT else None:
            case {"exit": "timed_out"}:
                raise TimeoutError(f"the command was killed after {timeout} s")
            case {"exit": {"code": code}}:
                return code, bytes(streams[1]), bytes(streams[2])
            case {"exit": {"signal": signal}}:
                return 128 + signal, bytes(streams[1]), bytes(streams[2])
            case {"error": {"status": 404, "problem": {"detail": detail}}} if user and user in detail:
                raise SandboxUserUnsupportedError(detail)
            case end:
                raise RuntimeError(f"the command did not run to its end: {end}")

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        argv = ["sh", "-c", 'cd -- "$1" && shift && exec env -- "$@"', "sh", cwd or "/", *variables, *cmd]
        stdin = input.encode() if isinstance(input, str) else input or b""
        code, stdout, stderr = await self.run(argv, stdin, user, timeout, SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE)
        if code == CANNOT_RUN and stderr.startswith(b"env: ") and stderr.endswith(b"Permission denied\n"):
            raise os_error(stderr, cmd[0])
        return ExecResult(code == 0, code, stdout.decode(errors="replace"), stderr.decode(errors="replace"))

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        argv = ["sh", "-c", 'mkdir -p -- "$(dirname -- "$1")" && cat >"$1"', "sh", file]
        stdin = contents.encode() if isinstance(contents, str) else contents
        code, _, stderr = await self.run(argv, stdin, user, None, CHUNK_BYTES)
        if code:
            raise os_error(stderr, file)

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        limit = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        code, content, stderr = await self.run(["head", "-c", str(limit + 1), "--", file], b"", user, None, limit + 1)
        if code:
            raise os_error(stderr, file)
        if len(content) > limit:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return content.decode() if text else content
