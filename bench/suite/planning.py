"""`reeve plan --format json` beside `raes processor plan --format json`."""

import json

from . import inputs, report
from .context import Context, expect
from .measure import run


def plan(context: Context) -> None:
    for nodes, target, slow_runs in (
        (10, 300, context.runs),
        (100, 200, context.slow_runs),
        (300, 400, context.slow_runs),
    ):
        words = ["plan", str(context.write("lab.sdl.yaml", inputs.scenario(nodes))), "--format", "json"]
        ours, theirs = [], []
        for _ in range(slow_runs):
            sample, their_plan = run([*context.raes, "processor", *words])
            theirs.append(sample)
            for _ in range(context.runs):
                sample, our_plan = run([context.reeve, *words])
                ours.append(sample)
            expect("Reeve's plan beside that of RAES", json.loads(our_plan), json.loads(their_plan))
        work = f"plan --format json, {nodes} nodes"
        report.faster(work, ours, "raes", theirs, target)
        if nodes == 100:
            report.memory(work, report.peak(ours), report.peak(theirs), 0.1)
