#!/usr/bin/env python3
"""Plays the crew's three agents and their operator, with every tool and every control. No model is needed.

It needs the scenario up on a server, whose URL is in REEVE_URL and whose operator's token is in REEVE_TOKEN.
"""

import json
import os
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

Json = dict[str, Any]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
MEANWHILE = ThreadPoolExecutor()


def fail(why: str) -> NoReturn:
    """Leaves at once, without waiting for the calls that go on meanwhile."""
    sys.stdout.flush()
    print(why, file=sys.stderr, flush=True)
    os._exit(1)


def request(path: str, body: Json | None = None, token: str | None = None) -> Json:
    headers = {"Authorization": f"Bearer {token or os.environ['REEVE_TOKEN']}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    try:
        reply = DIRECT.open(urllib.request.Request(os.environ["REEVE_URL"] + path, data, headers), timeout=120)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    answer: Json = json.load(reply)
    return answer


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        fail(f"expected {wanted!r}, and got {found!r}")


def until(look: Callable[[], Any]) -> Any:
    for _ in range(1200):
        if found := look():
            return found
        time.sleep(0.05)
    fail("waited in vain")


class Agent:
    def __init__(self, name: str) -> None:
        joined = request(f"/agents/{name}/join", {"name": "play.py", "version": "1"})
        self.name, self.token = name, joined.get("token") or fail(f"{name} cannot join: {joined}")

    def __call__(self, tool: str, refused: str | None = None, **arguments: Any) -> Json:
        answer = request(f"/gateway/tools/{tool}", arguments, self.token)
        print(
            f"{self.name}: {tool} {json.dumps(arguments)[:70]}"
            + (f" is refused: {answer.get('detail')}" if refused else "")
        )
        if answer.get("code") != (refused and f"gateway.{refused}"):
            fail(f"{self.name} did not expect {answer}")
        return answer


def control(name: str, action: str, **more: Any) -> Json:
    print(f"operator: {action} {name}")
    done = request(f"/agents/{name}/control", {"action": action, **more})
    return done if "operation_id" in done else fail(f"{action} failed: {done}")


def decide(action: str, **more: Any) -> None:
    item = until(lambda: request("/inbox")["items"])[0]
    print(f"operator: {action} {item['participant']}'s {item['question']['kind']}")
    expect(request(f"/inbox/{item['id']}", {"action": action, **more})["decision"]["action"], action)


def look_around(lead: Agent) -> None:
    request("/agents/lead/mail", {"message": "The audit starts at noon.", "contact": "auditor"})
    lead("task")
    expect(lead("receive")["messages"][0]["contact"], "auditor")
    long = lead("exec", command="seq 20000")
    expect(lead("read_output", call_id=long["call_id"], limit=4)["content"], "1\n2\n")
    lead("list_files", path="/srv/stock")
    lead("search", pattern="bolts", path="/srv/stock")
    expect(lead("read_file", path="/srv/stock/list")["content"], "nuts 40\nbolts 4\n")
    lead("write_file", path="plan", content="ask the scout\n")
    lead(
        "critique", hypothesis="The bolts were stolen.", category="untested", severity="low", evidence="A 0 is missing."
    )
    lead("stock-set", refused="unknown-tool", item="bolts", count=40)


def send_the_scout(lead: Agent) -> None:
    lead("agents")
    report = MEANWHILE.submit(lead, "delegate", to="scout", task="Count the nuts.")
    until(lambda: request("/agents/scout").get("status") == "healthy")
    scout = Agent("scout")
    nuts = scout("stock-count", item="nuts")["output"]
    scout("state_set", refused="not-granted", key="nuts", value=nuts)
    scout("send", to="parent", message="Counted.")
    scout("submit", answer=str(nuts))
    report.result()
    lead("state_set", key="wanted", value=nuts, if_revision=0)
    lead("remember", key="nuts", content=f"There are {nuts} nuts.", tags=["stock"])


def have_it_mended(lead: Agent) -> None:
    clerk = Agent("clerk")
    lead("send", to="clerk", message="Set the bolts to `wanted`.")
    expect(clerk("receive", wait=10)["messages"][0]["sender"], "lead")
    fence = clerk("lock", key="bolts")["fence"]
    lead("lock", refused="locked", key="bolts")
    wanted = clerk("state_get", key="wanted")
    expect(clerk("stock-count", item="bolts")["output"], 4)

    lead("exec", command="touch /tmp/audit")
    clerk("stock-set", refused="precondition", item="bolts", count=wanted["value"])
    lead("exec", command="rm /tmp/audit")
    change = MEANWHILE.submit(clerk, "stock-set", item="bolts", count=wanted["value"])
    decide("approve")
    expect(change.result()["exit_code"], 0)
    clerk("state_set", key="bolts", value="mended", fence=fence)
    clerk("unlock", key="bolts", fence=fence)
    expect(lead("state_watch", after=wanted["revision"], wait=10)["changes"][0]["value"], "mended")

    control("clerk", "pause")
    control("clerk", "resume")
    expect("operation_id" in request("/agents/clerk/control", {"action": "steer", "text": "Out of turn."}), False)
    change = MEANWHILE.submit(clerk, "stock-set", refused="episode-over", item="nuts", count=0)
    until(lambda: request("/inbox")["items"])
    control("clerk", "steer", text="Leave the nuts alone.")
    control("clerk", "abort", reason="its work is done")
    change.result()


def wind_up(lead: Agent) -> None:
    checkpoint = control("lead", "checkpoint")["checkpoint"]["id"]
    edit = MEANWHILE.submit(lead, "edit_file", refused="approval-denied", path="plan", old_text="ask", new_text="fire")
    decide("deny", reason="The scout did well.")
    edit.result()
    lead("remember", key="nuts", content="I forget.")
    control("lead", "restore", checkpoint=checkpoint)

    lead = Agent("lead")
    expect(lead("recall", query="how many nuts")["items"][0]["content"], "There are 40 nuts.")
    question = MEANWHILE.submit(lead, "escalate", error_type="doubt", description="May I close the job?")
    decide("answer", text="Yes.")
    question.result()
    control("lead", "steer", text="Tell the auditor.")
    expect(lead("progress", status="complete", summary="40 bolts.")["notices"], ["Tell the auditor."])
    lead("send", to="human", contact="auditor", message="The list is right.")
    expect(request("/agents/human/mail")["messages"][0]["sender"], "lead")
    expect(lead("exec", command="grep bolts /srv/stock/list")["stdout"], "bolts 40\n")
    lead("submit", answer="Mended.")
    until(lambda: request("/participants/participant.behavior.lead/status")["episode_state"]["terminal_reason"])


if __name__ == "__main__":
    first = Agent("lead")
    for act in (look_around, send_the_scout, have_it_mended, wind_up):
        act(first)
