// Signing in, the frame, and which view an address shows.

import { Api, session } from "./api.js";
import { h, patch } from "./dom.js";
import { Page } from "./page.js";
import { agent, agents } from "./views/agents.js";
import { environments } from "./views/environments.js";
import { inbox } from "./views/inbox.js";
import { node } from "./views/node.js";
import { operation, operations } from "./views/operations.js";
import { overview } from "./views/overview.js";
import { plan } from "./views/plan.js";
import { reference } from "./views/reference.js";
import { resource, resources } from "./views/resources.js";
import { run, runs } from "./views/runs.js";
import { button, empty, form, heading, problem } from "./widgets.js";

/** By the address's segment after the environment: the view of all, and the view of one. */
const TABS = [
  { segment: "", title: "Overview", all: overview },
  { segment: "nodes", under: "", all: overview, one: node },
  { segment: "plan", title: "Plan", all: plan, isOperators: true },
  { segment: "operations", title: "Operations", all: operations, one: operation },
  { segment: "resources", title: "Resources", all: resources, one: resource },
  { segment: "runs", title: "Runs", all: runs, one: run },
  { segment: "agents", title: "Agents", all: agents, one: agent },
  { segment: "inbox", title: "Inbox", all: inbox, isOperators: true },
];
const THEMES = ["system", "light", "dark"];
const REASON = "reeve-signed-out";

const [frame, main] = [document.getElementById("frame"), document.querySelector("main")];
let identity, page;

const nowhere = (page) =>
  page.draw(() => [heading("Not found"), empty("There is no such page, or not for your role.")]);

function segments() {
  try {
    const all = location.hash.split("/").slice(1).map(decodeURIComponent);
    return all.some((segment) => /^\.\.?$/.test(segment)) ? ["?"] : all;
  } catch {
    return ["?"];
  }
}

function show() {
  const [area = "", ...rest] = segments();
  const [environment, segment = "", name] = area === "e" ? rest : [];
  page?.leave();
  page = new Page(main, identity, environment);
  const tabs = TABS.filter((tab) => environment && (page.mayOperate || !tab.isOperators));
  const tab = tabs.find((tab) => tab.segment === segment);
  const view = area === "" ? environments : area === "api" ? reference : (tab?.[name ? "one" : "all"] ?? nowhere);

  const to = (href, text, isHere) => h("a", { href, "aria-current": isHere && "page" }, text);
  const tabLink = (it) => it.title && to(page.href(it.segment), it.title, it.segment === (tab?.under ?? segment));
  patch(
    frame,
    h("button.skip", { onclick: () => main.focus() }, "Skip to the content"),
    h(
      "div.bar",
      h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "Reeve"),
      h(
        "nav.crumbs",
        { "aria-label": "Server" },
        to("#/", "Environments", area === ""),
        environment && [h("span.dim", "/"), to(page.href(""), environment, true)],
      ),
      to("#/api", "API", area === "api"),
      h("span.dim", `${identity.name} (${identity.role})`),
      themeChoice(),
      button("Sign out", () => signOut()),
    ),
    environment && h("nav.tabs", { "aria-label": "Environment" }, tabs.map(tabLink)),
  );
  document.title = [name, tab?.title, environment, area === "api" && "API", "Reeve"].filter(Boolean).join(" · ");
  document.getElementById("notices").replaceChildren();
  document.querySelector("dialog")?.close();
  main.replaceChildren();
  scrollTo(0, 0);
  page.draw();
  view(page, area === "api" ? rest[0] : name);
}

function themeChoice() {
  const onchange = ({ target }) => (localStorage.theme = document.documentElement.dataset.theme = target.value);
  const option = (theme) => h("option", { value: theme, selected: theme === localStorage.theme }, `${theme} theme`);
  return h("select", { "aria-label": "Theme", onchange }, THEMES.map(option));
}

/** Loading the page again forgets all that the token was shown, and every draft. */
function signOut(reason = "") {
  session.end();
  sessionStorage.setItem(REASON, reason);
  location.reload();
}

async function signIn(token) {
  try {
    if (!/^[!-~]+$/.test(token)) throw new Error("That is not a token.");
    identity = await new Api(null, undefined, token).get("/whoami");
  } catch (error) {
    return askForToken(error);
  }
  session.begin(token);
  addEventListener("lapse", ({ detail }) => signOut(detail.message));
  addEventListener("hashchange", () => (show(), main.focus({ preventScroll: true })));
  show();
}

function askForToken(error) {
  patch(
    main,
    form(
      "form.card.sign-in",
      ({ token }) => signIn(token.trim()),
      h("h1.brand", h("img", { src: "icon.svg", alt: "" }), "Reeve"),
      h("label", "Token", h("input", { name: "token", type: "password", autocomplete: "off", required: true })),
      h("div", { role: "alert" }, error && problem(error)),
      h("button.primary", "Sign in"),
      h("p.dim", "To make one, run this beside the server:"),
      h("pre", "reeve token create --role operator"),
    ),
  );
  main.querySelector("input").focus();
}

document.documentElement.dataset.theme = localStorage.theme ?? "system";
const reason = sessionStorage.getItem(REASON);
sessionStorage.removeItem(REASON);
if (session.token) signIn(session.token);
else askForToken(reason && new Error(`You were signed out: ${reason}.`));
