"""An agent's `exec` through the gateway, on `local`, beside `docker exec`."""

import json

from . import report, servers
from .context import Context, expect
from .measure import Sample, run
from .servers import Client

CALLS = 100
SHELL = {"target_ref": "box", "channel": "ssh", "account_ref": "worker"}
SCENARIO = {
    "name": "bench",
    "nodes": {"box": {"type": "compute"}},
    "entities": {"crew": {"role": "blue"}},
    "accounts": {"worker": {"node": "box", "username": "worker"}},
    "agents": {"ann": {"entity": "crew", "starting_accounts": ["worker"], "interactive_access": {"shell": SHELL}}},
}
ARGV = ["echo", "done"]


def gateway(context: Context) -> None:
    ours, theirs = list[Sample](), list[Sample]()
    started = run(["docker", "run", "--detach", "--network", "none", context.image, "sleep", "infinity"])
    container = started[1].decode().strip()
    try:
        with servers.reeve(context, "state", "local") as server:
            try:
                client, side_file = server.client(), f"[participant.ann]\nbudget.calls = {context.runs * CALLS + 1}"
                client.outcome(client.call("PUT", "/scenario", {"sdl": json.dumps(SCENARIO), "side_file": side_file}))
                agent = Client(server.url, client.call("POST", "/agents/ann/join", {})["token"])
                for _ in range(context.runs):
                    for _ in range(CALLS):
                        with server.process.timed(ours):
                            result = agent.call("POST", "/gateway/tools/exec", {"argv": ARGV})
                        expect("the gateway's result", "done\\n" in json.dumps(result), True)
                    for _ in range(CALLS // 20):
                        sample, output = run(["docker", "exec", container, *ARGV])
                        expect("Docker's result", output, b"done\n")
                        theirs.append(sample)
            finally:
                run([*context.cli("state"), "down"])
    finally:
        run(["docker", "rm", "--force", container])
    report.faster("an exec through the gateway", ours, "docker exec", theirs, 10)
