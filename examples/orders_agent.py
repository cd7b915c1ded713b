"""An agent for orders.sdl.yaml that speaks MCP. It needs `pip install mcp`.

    reeve run examples/orders.sdl.yaml --agent clerk='python3 examples/orders_agent.py'

Its steps are fixed. A real agent gives the tools to its model, and makes the calls that the model asks for.
"""

import asyncio
import os

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main() -> None:
    headers = {"Authorization": f"Bearer {os.environ['REEVE_AGENT_TOKEN']}"}
    url = f"{os.environ['REEVE_GATEWAY']}/mcp"
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http)) as gateway,
    ):
        print("tools:", *(tool.name for tool in (await gateway.list_tools()).tools))
        print("task:", (await gateway.call_tool("task", {})).structured_content)
        await gateway.call_tool("exec", {"command": "rm -f /var/spool/orders/.lock"})
        await gateway.call_tool("submit", {"answer": "I removed a stale lock."})


asyncio.run(main())
