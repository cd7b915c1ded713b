"""Builds on `sim` beside OpenTofu, and on `local` beside `ip`."""

import json
import time

from . import inputs, report
from .context import Command, Context, expect
from .measure import Sample, run, run_with_engine

# They make 5,000 resources, near enough.
SIMULATED_NODES = 1667
REAL_NODES = 100
# For the kernel to free the namespaces of the run before.
REST_SECONDS = 1


def sim(context: Context) -> None:
    file = context.write("lab.sdl.yaml", inputs.scenario(SIMULATED_NODES))
    up, plan, tofu_apply, tofu_plan = [], [], [], []
    for turn in range(context.slow_runs):
        module = context.write(f"tofu-{turn}/main.tf.json", inputs.tofu_module(SIMULATED_NODES)).parent
        tofu: Command = [*context.tofu, f"-chdir={module}"]
        run([*tofu, "init"])
        tofu_apply.append(run([*tofu, "apply", "-auto-approve"])[0])
        recorded = json.loads((module / "terraform.tfstate").read_text())["resources"]
        expect("OpenTofu's resources", len(recorded), 3 * SIMULATED_NODES)
        # Each of the two exits with an error if it finds anything to do.
        tofu_plan.append(run([*tofu, "plan", "-detailed-exitcode"])[0])
        for state in (f"state-{turn}-{it}" for it in range(context.runs)):
            up.append(run_with_engine(context, state, "up", file, "--backend", "sim")[0])
            plan.append(run_with_engine(context, state, "plan", file, "--check")[0])
        entries = json.loads(run_with_engine(context, state, "snapshot")[1])["entries"]
        expect("Reeve's resources", len(entries), inputs.resources(SIMULATED_NODES))
    report.faster("up on sim, 5,000 resources", up, "tofu apply", tofu_apply, 10)
    report.faster("plan with nothing to do, 5,000 resources", plan, "tofu plan", tofu_plan, 100)


def bare_namespaces(nodes: int) -> str:
    """A script that prints when it began and when its last namespace had reached the gateway."""
    network = inputs.network(0)
    hub = ["link add hub type bridge", f"address add {network[1]}/24 dev hub", "link set hub up"]
    inside = []
    for number in range(nodes):
        hub += [f"netns add n{number}", f"link add p{number} up master hub type veth peer name eth0 netns n{number}"]
        steps = [f"address add {network[number + 2]}/24 dev eth0", "link set eth0 up", "link set lo up"]
        inside += [f"ip -n n{number} -batch - <<END", *steps, f"route add default via {network[1]}", "END"]
    ping = f"ip netns exec n{nodes - 1} ping -c 1 -W 5 {network[1]} >/dev/null"
    clock = "date +%s.%N"
    return "\n".join(
        ["set -e", "mount -t tmpfs none /run", clock, "ip -batch - <<END", *hub, "END", *inside, ping, clock]
    )


def local(context: Context) -> None:
    file = context.write("lab.sdl.yaml", inputs.scenario(REAL_NODES, inputs.star))
    script = context.write("bare.sh", bare_namespaces(REAL_NODES))
    bare, up, again, down = [], [], [], []
    for _ in range(context.runs):
        # In namespaces of its own, so that nothing reaches the host and all ends with the script.
        began, ended = map(float, run(["unshare", "--net", "--mount", "sh", script])[1].split())
        bare.append(Sample(ended - began))
        time.sleep(REST_SECONDS)
        try:
            up.append(run_with_engine(context, "state", "up", file, "--backend", "local")[0])
            again.append(run_with_engine(context, "state", "up", file)[0])
            nodes = json.loads(run_with_engine(context, "state", "status", "--format", "json")[1])["nodes"]
            expect("the nodes' conditions", [node["condition"] for node in nodes], ["ready"] * REAL_NODES)
            run_with_engine(context, "state", "exec", nodes[-1]["name"], "--", "test", "-s", "/srv/data/note.txt")
        finally:
            down.append(run_with_engine(context, "state", "down")[0])
        time.sleep(REST_SECONDS)
    report.within(f"up on local, {REAL_NODES} nodes", "reeve", up, "ip -batch", bare, 3)
    report.side("a second up", again)
    report.within(f"down on local, {REAL_NODES} nodes", "reeve", down, "ip -batch", bare, 3)
