"""Has the runner solve the repair task on each protocol, whole and with its engine killed at every turn.

usage: runner-repairs.py REEVE SCENARIO [COPIES]
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

# A call that ran twice would show: `ln` would fail, and the tally would be longer. The delay leaves time for a kill.
SCRIPT = """
[[turn]]
expect = "port 8200"
delay_ms = DELAY
calls = [{ tool = "exec", arguments = { command = "cat RUNBOOK; printf a >>/tmp/tally" } }]
[[turn]]
expect_new = "newest release"
delay_ms = DELAY
calls = [{ tool = "exec", arguments = { command = "cd /etc/ledger; ln -s release-2.json current.json && FIXED" } }]
[[turn]]
expect_new = "<ab>"
delay_ms = DELAY
text = "The configuration is a link to release 2 again."
""".replace("FIXED", "printf b >>/tmp/tally; echo '<'$(cat /tmp/tally)'>'")
TURNS = 3


def turns_asked(log: Path) -> set[int]:
    return {json.loads(line)["turn"] for line in log.read_text().splitlines(keepends=True) if line.endswith("\n")}


def play(reeve: str, scenario: str, api: str, options: list[str], kills: bool) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        script, log, state = (Path(folder, name) for name in ("script.toml", "log", "state"))
        script.write_text(SCRIPT.replace("DELAY", "300" if kills else "0"))
        serve = [reeve, "model", "serve", str(script), "--listen", "127.0.0.1:0", "--log", str(log)]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as model:
            try:
                assert model.stdout
                run = [reeve, "--state", str(state), "run", scenario, "--agent", "oncall=runner", "--format", "json"]
                run += ["--model", "m", "--model-url", model.stdout.readline().strip(), "--model-api", api, *options]
                for turn in range(1, TURNS + 1) if kills else ():
                    with subprocess.Popen(run, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as doomed:
                        while turn not in turns_asked(log):
                            assert doomed.poll() is None, f"the run ended before turn {turn}"
                            time.sleep(0.005)
                        os.kill(int((state / "engine.lock").read_text()), signal.SIGKILL)
                report = json.loads(subprocess.run(run, stdout=subprocess.PIPE, check=True, timeout=600).stdout)
                listing = [reeve, "--state", str(state), "env", "list", "--format", "json"]
                left = json.loads(subprocess.check_output(listing))["environments"]
                assert not any(it["scenario_name"] or it["name"].startswith("repeat-") for it in left), left
            finally:
                subprocess.run([reeve, "--state", str(state), "down"], stderr=subprocess.DEVNULL, check=False)
                model.terminate()
        assert model.returncode == 0, "a request differed from the script"
        return report["agents"]["oncall"]


def main(reeve: str, scenario: str, copies: str = "4") -> None:
    for api in ("openai", "anthropic"):
        killed = play(reeve, scenario, api, [], kills=True)
        assert (killed["end_reasons"], killed["calls"]) == ({"completed": 1}, 2), killed
        print(f"{api}: passed, with the engine killed at each of {TURNS} turns")
    series = play(reeve, scenario, "openai", ["--repeat", copies, "--jobs", "4", "--model-price", "3,15"], kills=False)
    assert (series["rate"], series["end_reasons"]) == (1.0, {"completed": int(copies)}), series
    assert series["calls"] == 2 * int(copies) and series["tokens"] > 0 and series["usd"] > 0, series
    print(series)


main(*sys.argv[1:])
