// The API, called with the token of this tab. No cookie is involved, so no other site can have a request sent with it.

const ROOT = new URL("..", import.meta.url);
const TOKEN = "reeve-token";

export const session = {
  get token() {
    return sessionStorage.getItem(TOKEN);
  },
  begin: (token) => sessionStorage.setItem(TOKEN, token),
  end: () => sessionStorage.removeItem(TOKEN),
};

/** What the server refused, or with no status, that it did not answer. */
export class Problem extends Error {
  constructor({ detail, hint, obstacles = [] }, status) {
    super(detail);
    Object.assign(this, { hint, obstacles, status });
  }
}

/** A tag for templates, by which a name stays one segment of a path. */
export function path(parts, ...names) {
  if (names.some((name) => /^\.\.?$/.test(name))) throw new Problem({ detail: "That is not a name." }, 404);
  return String.raw(parts, ...names.map(encodeURIComponent));
}

export class Api {
  /** With no environment it addresses the whole server. `signal` ends all of its requests. */
  constructor(environment, signal, token = session.token) {
    Object.assign(this, { prefix: environment ? path`/environments/${environment}` : "", signal, token });
  }

  async get(route, query = {}, signal) {
    const given = Object.entries(query).filter(([, value]) => value != null);
    return (await this.#fetch("GET", `${route}?${new URLSearchParams(given)}`, undefined, signal)).json();
  }

  async send(method, route, body) {
    return (await this.#fetch(method, route, JSON.stringify(body))).json();
  }

  /** Asks for an operation, and gives its id without waiting for its end. */
  async submit(method, route, body) {
    const receipt = await this.send(method, route, body);
    if (!receipt.accepted) throw new Problem({ detail: receipt.diagnostics.map((it) => it.message).join("; ") }, 409);
    return receipt.operation_id;
  }

  /** The lines of a stream, in the batches in which they come. */
  async *lines(route, signal) {
    const { body } = await this.#fetch("GET", route, undefined, signal);
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", piece; !(piece = await reader.read()).done; ) {
      const lines = (rest + piece.value).split("\n");
      rest = lines.pop();
      yield lines;
    }
  }

  async #fetch(method, route, body, signal = this.signal) {
    const headers = { authorization: `Bearer ${this.token}`, prefer: "respond-async" };
    if (body) headers["content-type"] = "application/json";
    const url = new URL(`.${this.prefix}${route}`, ROOT);
    const reply = await fetch(url, { method, headers, body, signal, redirect: "error" }).catch((error) => {
      throw signal?.aborted ? error : new Problem({ detail: "The server does not answer." });
    });
    if (reply.ok) return reply;
    const unreadable = () => ({ detail: `The server answered ${reply.status}.` });
    const problem = new Problem(await reply.json().catch(unreadable), reply.status);
    if (reply.status === 401 && this.token === session.token)
      dispatchEvent(new CustomEvent("lapse", { detail: problem }));
    throw problem;
  }
}
