"""At ten times the usual size of anything, time and memory may grow twelvefold. Past a limit, refusal is quick."""

import json
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from . import inputs, report, servers
from .context import Context, expect
from .measure import Sample, run, run_with_engine

MOST_GROWTH = 12
MEMORY_CAP = 1 << 30
QUICK_SECONDS = 5

# Does its work at a size, in a state directory of that name.
Trial = Callable[[Context, int, str], Sample]


def plan(context: Context, nodes: int, _: str) -> Sample:
    file = context.write("lab.sdl.yaml", inputs.scenario(nodes))
    # The larger plan has 440 MB, which a file would spend more time on than Reeve does.
    sample, count = run(
        ["bash", "-o", "pipefail", "-c", '"$@" | wc -l', "-", context.reeve, "plan", file, "--format", "json"]
    )
    expect("a plan with every node's authority", int(count) > 500 * nodes, True)
    return sample


def up(shape: inputs.Shape) -> Trial:
    def trial(context: Context, nodes: int, state: str) -> Sample:
        file = context.write("lab.sdl.yaml", inputs.scenario(nodes, shape))
        sample, said = run_with_engine(context, state, "up", file, "--backend", "sim", "--format", "json")
        expect("what was built", len(json.loads(said)["operation"]["changed_addresses"]), inputs.resources(nodes))
        return sample

    return trial


def history(context: Context, revisions: int, state: str) -> Sample:
    samples = list[Sample]()
    with servers.reeve(context, state) as server, server.process.timed(samples):
        client = server.client()
        for edition in range(revisions):
            client.up(inputs.scenario(3, edition=edition))
            client.call("GET", "/operations?limit=10")
            client.call("GET", "/snapshot")
        expect("the revision", client.call("GET", "/scenario")["revision"], revisions)
    return samples[0]


def workflow(context: Context, steps: int, state: str) -> Sample:
    file = context.write("lab.sdl.yaml", json.dumps(inputs.drill("true", {f"s{it}": {} for it in range(steps)})))
    return run_with_engine(context, state, "run", file, "--backend", "local")[0]


def environments(context: Context, count: int, state: str) -> Sample:
    samples, scenario = list[Sample](), inputs.scenario(10)
    with servers.reeve(context, state) as server, server.process.timed(samples):
        client = server.client()
        for number in range(count):
            client.up(scenario, f"/environments/lab-{number}")
    return samples[0]


def clients(context: Context, count: int, state: str) -> Sample:
    samples, together = list[Sample](), threading.Barrier(count)
    with servers.reeve(context, state) as server:

        def work(number: int) -> None:
            client, lab = server.client(), f"/environments/lab-{number}"
            together.wait()
            client.outcome([client.operate(lab) for _ in range(20)][-1], lab)

        with ThreadPoolExecutor(count) as pool, server.process.timed(samples):
            list(pool.map(work, range(count)))
    return samples[0]


TRIALS: dict[str, tuple[Trial, int]] = {
    "nodes in plan --format json": (plan, 1000),
    "nodes in up on sim": (up(inputs.layers), 1000),
    "nodes in one chain of dependencies": (up(inputs.chain), 100),
    "revisions, each made and read": (history, 50),
    "steps in a workflow that is run on local": (workflow, 100),
    "environments of 10 nodes": (environments, 30),
    "clients at once, each with 20 operations in a lab of its own": (clients, 16),
}


def growth(context: Context) -> None:
    for number, (what, (trial, usual)) in enumerate(TRIALS.items()):
        small, large = [], []
        for turn in range(context.slow_runs):
            small.append(trial(context, usual, f"small-{number}-{turn}"))
            large.append(trial(context, 10 * usual, f"large-{number}-{turn}"))
        work = f"ten times the {what}"
        report.within(work, f"{10 * usual:,}", large, f"{usual:,}", small, MOST_GROWTH)
        report.memory(work, report.peak(large), report.peak(small), MOST_GROWTH)


def past_limits() -> dict[str, str]:
    aliases = "".join(f"  l{it + 1}: &l{it + 1} [{', '.join([f'*l{it}'] * 9)}]\n" for it in range(20))
    return {
        "a file of 64 MiB": "name: lab\n" + "# padding\n" * ((64 << 20) // 10),
        "a value of 8 MiB": f"name: lab\ndescription: {'x' * (8 << 20)}\n",
        "nesting 1,000,000 deep": f"name: lab\ndescription: {'[' * 1_000_000}\n",
        "10,000,000 values": f"name: lab\ndescription: [{'1,' * 10_000_000}]\n",
        "aliases that stand for 9^20 values": f"name: lab\ndescription:\n  l0: &l0 x\n{aliases}",
        "20,000 steps in a workflow": json.dumps(inputs.drill("true", {f"s{it}": {} for it in range(20_000)})),
        "a count of 1,000,000,000": "name: lab\nnodes: {a: {type: compute}}\ninfrastructure: {a: {count: 1000000000}}\n",
    }


def refusals(context: Context) -> None:
    print(f"refusals of `up`, with {MEMORY_CAP >> 20:,} MiB of address space")
    for what, text in past_limits().items():
        file = context.write("lab.sdl.yaml", text)
        sample, _ = run(
            ["prlimit", f"--as={MEMORY_CAP}", *context.cli("state"), "up", file, "--backend", "sim"], exits=1
        )
        figures = f"{report.figure(sample.seconds * 1000)} ms, {report.figure(sample.peak_mib or 0)} MiB"
        report.verdict("a refusal", f"{what}: {figures}", sample.seconds < QUICK_SECONDS)
