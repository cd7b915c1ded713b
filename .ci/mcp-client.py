"""The Python MCP SDK, given only what `reeve agent join` prints, plays the on-call agent of a repair task.

Usage: mcp-client.py REEVE SCENARIO
"""

# mypy: disable-error-code="import-not-found"

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

Play = Callable[[Client], Awaitable[None]]


async def call(client: Client, tool: str, **arguments: object) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return dict(result.structured_content)


async def solve(client: Client) -> None:
    assert {"task", "exec", "read_file", "submit"} <= {tool.name for tool in (await client.list_tools()).tools}
    assert "runbook" in (await call(client, "task"))["objectives"][0]["description"]
    runbook = (await call(client, "read_file", path="RUNBOOK"))["content"]
    log = next(word for word in runbook.split() if word.startswith("/var/log")).rstrip(".")
    missing = (await call(client, "exec", argv=["tail", "-n", "1", log]))["stdout"].split()[-1]
    newest = max((await call(client, "list_files", path=os.path.dirname(missing)))["entries"])
    assert (await call(client, "exec", argv=["ln", "-s", newest, missing]))["exit_code"] == 0

    refused = await client.call_tool("exec", {"command": "id", "node": "monitor"})
    assert refused.is_error and refused.structured_content["code"] == "gateway.not-granted", refused
    try:
        await client.call_tool("delegate", {})
    except MCPError as error:
        assert error.code == -32602, error
    else:
        raise AssertionError("a tool that is not offered was no protocol error")


async def idle(_: Client) -> None:
    pass


@asynccontextmanager
async def connect(server: dict[str, Any], mode: str) -> AsyncIterator[Client]:
    if server["type"] == "stdio":
        program = StdioServerParameters(command=server["command"], args=server["args"], env=server["env"])
        async with Client(stdio_client(program), mode=mode) as client:
            yield client
        return
    async with (
        httpx2.AsyncClient(headers=server["headers"], trust_env=False, timeout=120) as http,
        Client(streamable_http_client(server["url"], http_client=http), mode=mode) as client,
    ):
        yield client


async def play(server: dict[str, Any], mode: str, part: Play) -> str:
    async with connect(server, mode) as client:
        await part(client)
        await call(client, "submit", answer="done")
        assert (await client.call_tool("task", {})).structured_content["code"] == "gateway.episode-over"
        return str(client.protocol_version)


def trial(reeve: str, scenario: str, place: list[str], mode: str, part: Play) -> int:
    """The exit status of a run in a fresh lab, in which the client plays `part`."""
    subprocess.run([reeve, "up", scenario, *place], check=True, capture_output=True)
    try:
        joined = subprocess.check_output([reeve, "agent", "join", "oncall", "--format", "mcp", *place])
        server = json.loads(joined)["mcpServers"]["reeve"]
        with subprocess.Popen([reeve, "run", scenario, "--keep", *place], stdout=subprocess.DEVNULL) as run:
            try:
                version = asyncio.run(play(server, mode, part))
                print(f"{server['type']}, protocol {version}, {part.__name__}: exit {run.wait(120)}")
            finally:
                run.kill()
        return run.returncode
    finally:
        subprocess.run([reeve, "down", *place], check=True, capture_output=True)


def main(reeve: str, scenario: str) -> None:
    with tempfile.TemporaryDirectory() as state:
        os.environ |= {"REEVE_STATE": state, "REEVE_LOG": "error"}
        os.environ["REEVE_TOKEN"] = subprocess.check_output([reeve, "token", "create", "--role", "operator"], text=True)
        with subprocess.Popen([reeve, "serve", "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                url = next(word for line in server.stderr for word in line.split() if "://" in word)
                assert trial(reeve, scenario, ["--server", url, "--env", "a"], "auto", solve) == 0
                assert trial(reeve, scenario, ["--env", "b"], "legacy", solve) == 0
                assert trial(reeve, scenario, ["--server", url, "--env", "c"], "legacy", idle) == 5
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
