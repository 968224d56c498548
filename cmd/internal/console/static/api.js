// Calls to the API, with the session of this tab.

const sessionKey = "sluice.session";

/** Who is signed in and what they may do, as the service reports it. */
export const session = {
  isOpen: () => sessionStorage.getItem(sessionKey) !== null,
  /** The tab keeps the session that the service answers with, and neither the password nor the token. @param {Fields} proof */
  async open(proof) {
    /** @type {{session: string}} */
    const answer = await post("session", {}, proof);
    sessionStorage.setItem(sessionKey, answer.session);
  },
  /** The tab forgets the session even if the service cannot be told. */
  async close() {
    const told = call("session", {}, { method: "DELETE", keepalive: true, signal: AbortSignal.timeout(2000) }, "json");
    sessionStorage.removeItem(sessionKey);
    await told.catch(asProblem);
  },
  /** @type {Owner["role"]} */
  role: undefined,
  /** Empty with a shared token. */
  user: "",
  /** Set for the role sender. */
  sender: "",
  /** @type {string[]} */
  routes: [],
  /** Whether the caller's role may use a route. @param {string} route as in the API's route table, such as "POST /v1/batches/{id}/undo" */
  may: (route) => session.routes.includes(route),
  /** @type {string[]} */
  profiles: [],
};

/** What a call throws. */
export class Problem extends Error {
  /** @param {number} status of HTTP, or 0 if no answer came @param {string} message @param {string} [kind] the API's word for it @param {Coded} [cause] */
  constructor(status, message, kind, { code, values } = {}) {
    super(message);
    this.status = status;
    this.kind = kind;
    this.code = code;
    this.values = values;
  }
}

/** Throws anything else again, as that is a fault of the console. @param {unknown} error */
export function asProblem(error) {
  if (error instanceof Problem) return error;
  throw error;
}

/** @param {string} path under /v1/. The result is relative, so that a proxy may add a prefix @param {Query} query whose empty values are left out */
function address(path, query) {
  const given = Object.entries(query).filter(([, value]) => value);
  return `v1/${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/**
 * @param {string} path
 * @param {Query} query
 * @param {RequestInit} request
 * @param {"json" | "status"} wanted of the answer
 */
async function call(path, query, request, wanted) {
  const headers = new Headers({ "Sluice-Actor": "console" });
  if (session.isOpen()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(sessionKey)}`);
  let response;
  try {
    response = await fetch(address(path, query), { ...request, headers });
    if (response.ok) return await (wanted === "json" ? response.json() : response.body?.cancel());
  } catch (error) {
    throw new Problem(0, String(error));
  }
  const answer = await response.json().catch(() => ({}));
  // An answer without our error field comes from a proxy.
  throw new Problem(answer.error ? response.status : 0, answer.error ?? response.statusText, answer.kind, answer);
}

/** @template T @param {string} path @param {Query} [query] @param {AbortSignal} [signal] @returns {Promise<T>} */
export function get(path, query = {}, signal = undefined) {
  return call(path, query, { signal }, "json");
}

/** @template T @param {string} path @param {Query} query @param {object} [body] a file, or else sent as JSON @param {AbortSignal} [signal] @returns {Promise<T>} */
export function post(path, query, body, signal) {
  return call(path, query, { method: "POST", body: body instanceof File ? body : JSON.stringify(body), signal }, "json");
}

/**
 * Hands a link to the browser, which streams the file to disk, and discards one that is cut short.
 * The browser would not say why a link is refused, so the file is first asked for up to its status.
 * @param {string} path @param {Query} query @param {string} name which says the format
 */
export async function download(path, query, name) {
  const named = { ...query, name };
  await call(path, named, {}, "status");
  /** @type {{ticket: string}} */
  const { ticket } = await post("session/ticket", {}, { address: `/${address(path, named)}` });
  const link = document.createElement("a");
  link.href = address(path, { ...named, ticket });
  link.download = name;
  link.click();
}

/** @param {string} id */
export function batchPath(id) {
  return `batches/${encodeURIComponent(id)}`;
}
