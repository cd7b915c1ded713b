"""Uses the dashboard in Chromium, against a server whose labs are on the local backend.

usage: dashboard.py REEVE [DIRECTORY-FOR-SCREENSHOTS]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from selenium.webdriver import ActionChains, Chrome, ChromeOptions, ChromeService
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.webelement import WebElement

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>"
PATIENCE_SECONDS = 60
Found = TypeVar("Found")

# `up` cannot end until the node `slow` has the file /go, so the page must show it under way.
LAB = f"""\
name: shop
nodes:
  lan: {{type: switch}}
  slow: {{type: compute, roles: {{admin: root}}, features: {{gate: admin}}}}
  web:
    type: compute
    runtime:
      processes: [{{name: talker, command: [sh, -c, "cat /etc/motd; exec sleep 1000"]}}]
infrastructure:
  lan: {{properties: {{cidr: 10.40.0.0/24, gateway: 10.40.0.1, internal: true}}}}
  slow: {{links: [lan]}}
  web: {{links: [lan]}}
features:
  gate: {{type: configuration, source: gate}}
content:
  motd: {{type: file, target: web, path: /etc/motd, text: "{MARKUP}\\n"}}
"""
GATE = '[feature.gate]\nrun = "until test -e /go; do sleep 0.1; done"\n'


class Server:
    def __init__(self, reeve: str, folder: Path, url: str) -> None:
        self.folder, self.url = folder, url
        self.command = [reeve, "--state", str(folder / "state")]

    def reeve(self, *words: str | Path) -> str:
        done = subprocess.run([*self.command, *words], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def token(self, role: str) -> str:
        return self.reeve("token", "create", "--role", role, "--name", f"the-{role}")


class Tab:
    def __init__(self, driver: Chrome, url: str, shots: Path | None) -> None:
        self.driver, self.url, self.shots = driver, url, shots

    def visit(self, place: str) -> None:
        self.driver.get(f"{self.url}/dashboard/#/{place}")

    def all(self, selector: str) -> list[WebElement]:
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector: str, text: str = "") -> WebElement:
        """Waits for an element whose text has a match of the pattern `text`."""
        script = (
            "const pattern = new RegExp(arguments[1], 's');"
            "return [...document.querySelectorAll(arguments[0])].find((it) => pattern.test(it.textContent))"
        )
        found: WebElement = until(
            lambda: self.driver.execute_script(script, selector, text),
            lambda: f"there is no {selector} with {text!r} in:\n{self.all('body')[0].text}\n{self.errors()}",
        )
        return found

    def errors(self) -> list[str]:
        """The exceptions, failed requests and breaches of the policy since this was last asked."""
        return [entry["message"] for entry in self.driver.execute("getLog", {"type": "browser"})["value"]]

    def press(self, text: str, selector: str = "main :is(button, a)") -> None:
        self.find(selector, f"^{text}$").send_keys(Keys.ENTER)

    def type(self, *keys: str) -> None:
        """Into whatever has the focus."""
        ActionChains(self.driver).send_keys(*keys).perform()

    def sign_in(self, token: str) -> None:
        self.find("input[name=token]:focus").clear()
        self.find("input[name=token]").send_keys(token, Keys.ENTER)

    def shows_as_text(self, selector: str) -> None:
        self.find(selector, re.escape(MARKUP))
        assert not self.all("main :is(img, script, b)")

    def shoot(self, name: str) -> None:
        for scheme in ("dark", "light") if self.shots else ():
            self.prefer(scheme)
            self.driver.save_screenshot(f"{self.shots}/{name}-{scheme}.png")

    def prefer(self, scheme: str) -> None:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


def until(look: Callable[[], Found | None], complaint: Callable[[], str]) -> Found:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, complaint()
        time.sleep(0.1)
    return found


@contextmanager
def served(reeve: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as name, Path(name, "log").open("w") as log:
        folder = Path(name)
        serve = [reeve, "--state", str(folder / "state"), "serve", "--listen", "127.0.0.1:0", "--drift", "off"]
        with subprocess.Popen(serve, stderr=log) as process:
            try:
                said = (folder / "log").read_text
                server = Server(reeve, folder, until(lambda: re.search(r"(http://[0-9.:]+)\n", said()), said)[1])
                try:
                    yield server
                finally:
                    for environment in json.loads(server.reeve("env", "list", "--format", "json"))["environments"]:
                        server.reeve("down", "--env", environment["name"])
            finally:
                process.terminate()


def chromium() -> Chrome:
    options = ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in ["--headless", "--disable-gpu", "--window-size=1280,1000", "--no-proxy-server"]:
        options.add_argument(flag)
    # Whatever Chromium would fetch of its own accord, it can reach only the server.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return Chrome(options, ChromeService("/usr/bin/chromedriver"))


def signing_in(tab: Tab, server: Server) -> None:
    tab.driver.get(server.url)
    tab.sign_in("reeve_mistyped")
    tab.find("[role=alert]", "not known")
    tab.shoot("sign-in")
    tab.sign_in(server.token("operator"))
    tab.find("#frame", r"the-operator \(operator\)")
    assert not tab.driver.get_cookies() and "reeve_" not in tab.driver.current_url
    tab.driver.refresh()
    tab.find("main h1", "Environments")


def a_live_up(tab: Tab, server: Server) -> None:
    (server.folder / "shop.sdl.yaml").write_text(LAB)
    (server.folder / "shop.reeve.toml").write_text(GATE)
    tab.find("input[name=name]").send_keys("shop", Keys.ENTER)
    tab.find("textarea[name=sdl]").send_keys("{name: shop, nodes: {web: {type: compte}}}")
    tab.press("Preview")
    tab.find(".note.bad", ":1:34.*did you mean compute")
    tab.find("input[type=file]").send_keys(f"{server.folder}/shop.sdl.yaml\n{server.folder}/shop.reeve.toml")
    tab.find("label", "shop.sdl.yaml")
    tab.press("Preview")
    tab.find("main", "5 to create")
    tab.press("Apply")
    tab.find("h1", "up shop running")
    tab.find("tr", "feature slow.gate.*waiting")
    tab.shoot("operation")
    tab.press("Overview", ".tabs a")
    tab.find(".topology [aria-label='web, ready']")
    tab.find(".topology [aria-label='slow, changing']")
    tab.find("h1", "shop running")
    tab.shoot("building")
    server.reeve("exec", "--env", "shop", "slow", "--", "touch", "/go")
    tab.find("h1", "shop ready")
    tab.find(".topology .band", "lan.*10.40.0.0/24")


def output_that_is_markup(tab: Tab, _: Server) -> None:
    tab.find(".topology [aria-label='web, ready']").send_keys(Keys.ENTER)
    tab.shows_as_text(".tail pre")
    tab.find("input[name=command]").send_keys(r"cat /etc/motd; printf 'a\342\200\256b'", Keys.ENTER)
    tab.shows_as_text("[role=status] pre")
    tab.find("[role=status] pre", r"a\\u202eb")
    tab.shoot("node")


def outages(tab: Tab, server: Server) -> None:
    tab.press("Take down")
    tab.find("tr", "lan.*down.*Bring up")
    tab.press("Stop")
    tab.find("h1", "web stopped")
    tab.press("Overview", ".tabs a")
    tab.find(".topology .cut")
    server.reeve("link", "up", "--env", "shop", "web", "lan")
    server.reeve("start", "--env", "shop", "web")
    tab.find(".topology:not(:has(.cut)) [aria-label='web, ready']")


def an_edit_and_its_history(tab: Tab, server: Server) -> None:
    tab.press("Plan", ".tabs a")
    (server.folder / "shop.sdl.yaml").write_text(LAB.replace("path: /etc/motd", "path: /etc/sign"))
    tab.find("input[type=file]").send_keys(f"{server.folder}/shop.sdl.yaml\n{server.folder}/shop.reeve.toml")
    until(lambda: "/etc/sign" in str(tab.find("textarea[name=sdl]").get_property("value")), lambda: "it was not read")
    tab.press("Preview")
    tab.find("tr", "content motd.*path")
    tab.shoot("plan")
    tab.press("Apply")
    tab.find("h1", "up shop succeeded")
    tab.press("content motd")
    tab.find("tr", "spec.path/etc/motd/etc/sign")
    tab.shows_as_text("main pre")
    tab.press("Resources", ".tabs a")
    tab.press("node web")
    tab.find("tr", "author declared")
    tab.shoot("resource")


def a_run(tab: Tab, server: Server) -> None:
    for ending in ("sdl.yaml", "reeve.toml"):
        text = (EXAMPLES / f"outage.{ending}").read_text()
        (server.folder / f"outage.{ending}").write_text(text.replace(r'text: "open\n"', f'text: "{MARKUP}"'))
    server.reeve("up", "--env", "drill", server.folder / "outage.sdl.yaml")
    tab.visit("e/drill/runs")
    tab.press("Start a run")
    tab.find("h1", "Run 1 of outage failed")
    tab.find("main", "2 of 3 objectives passed")
    tab.find(".timeline tr", "event disk-fails.*fired")
    tab.find(".timeline tr", "restore.*succeeded")
    tab.find("tr", "^stay-openfailed").find_element(By.TAG_NAME, "summary").send_keys(Keys.ENTER)
    tab.shows_as_text(".evidence[open] pre")
    tab.shoot("run")


def an_agent_and_the_inbox(tab: Tab, server: Server) -> None:
    (server.folder / "orders.sdl.yaml").write_text((EXAMPLES / "orders.sdl.yaml").read_text())
    (server.folder / "orders.reeve.toml").write_text('[participant.clerk]\napprove = ["exec"]\n')
    server.reeve("up", "--env", "depot", server.folder / "orders.sdl.yaml")
    tab.visit("e/depot/inbox")
    arguments = json.dumps({"command": f"echo '{MARKUP}'"})
    call = [*server.command, "agent", "call", "--env", "depot", "clerk", "exec", arguments]
    with subprocess.Popen(call, stdout=subprocess.DEVNULL) as agent:
        try:
            tab.shows_as_text("article pre")
            tab.shoot("inbox")
            tab.press("Approve")
            assert agent.wait(PATIENCE_SECONDS) == 0
        finally:
            agent.kill()
    tab.find("tr", "clerk.*approved.*the-operator")
    tab.press("Agents", ".tabs a")
    tab.press("clerk")
    tab.shows_as_text(".result pre")
    tab.find("input[name=text]").send_keys("half a thou")
    server.reeve("agent", "pause", "--env", "depot", "clerk")
    tab.find("h1", "clerk paused")
    assert tab.find("input[name=text]:focus").get_property("value") == "half a thou", "a redraw lost what was typed"
    tab.shoot("agent")


def the_reference(tab: Tab, _: Server) -> None:
    tab.press("API", "#frame a")
    tab.find("summary", "^POST/scenario/preview").send_keys(Keys.ENTER)
    tab.find("details[open]", "For the role operator")
    tab.shoot("reference")
    tab.press("Preview")
    tab.find("tr", "obstacles.*list of Obstacle")


def themes(tab: Tab, _: Server) -> None:
    def is_dark() -> bool:
        return int(re.findall(r"\d+", tab.find("body").value_of_css_property("background-color"))[0]) < 128

    tab.prefer("dark")
    assert is_dark()
    tab.find("select").send_keys("light")
    assert not is_dark()


def taking_down_by_keyboard(tab: Tab, _: Server) -> None:
    tab.visit("e/drill/")
    tab.find("button", "Take down")
    tab.type(Keys.TAB, Keys.ENTER)
    tab.find("dialog[open] button:focus", "Cancel")
    tab.type(Keys.TAB, Keys.ENTER)
    tab.find("h1", "down.* succeeded")


def an_auditor(tab: Tab, server: Server) -> None:
    tab.press("Sign out", "#frame button")
    tab.sign_in(server.token("auditor"))
    tab.find("#frame", r"the-auditor \(auditor\)")
    for place, shown in [
        ("shop/", "2 of 2 nodes ready"),
        ("shop/nodes/web", "for operators to read"),
        ("shop/plan", "not for your role"),
        ("drill/runs", "Run 1"),
        ("drill/runs/1", "stay-open"),
    ]:
        tab.visit(f"e/{place}")
        tab.find("main", shown)
        assert not tab.all("main :is(button, form, .evidence, .faults *)"), place
    assert "the-auditor" not in server.reeve("audit", "--denied")
    tokens = json.loads(server.reeve("token", "list", "--format", "json"))["tokens"]
    tab.visit("e/shop/")
    server.reeve("token", "revoke", next(token["id"] for token in tokens if token["role"] == "auditor"))
    tab.find("form", "You were signed out.*revoked")


def main(reeve: str, shots: str | None = None) -> None:
    steps = [signing_in, a_live_up, output_that_is_markup, outages, an_edit_and_its_history, a_run]
    steps += [an_agent_and_the_inbox, the_reference, themes, taking_down_by_keyboard, an_auditor]
    with served(reeve) as server, chromium() as driver:
        tab = Tab(driver, server.url, Path(shots) if shots else None)
        for step in steps:
            step(tab, server)
            # The steps ask for these two refusals.
            unexpected = [error for error in tab.errors() if not re.search("status of (401|422)", error)]
            assert not unexpected, unexpected
            print(f"{step.__name__}: holds")


main(*sys.argv[1:])
