// Calls to the API, with the token of this tab.

const tokenKey = "sluice.token";
const nameKey = "sluice.name";

/** The caller's rights, as the service reports them. */
export const session = {
  hasToken: () => sessionStorage.getItem(tokenKey) !== null,
  /** @param {string} token @param {string} name for the change log */
  open(token, name) {
    sessionStorage.setItem(tokenKey, token);
    sessionStorage.setItem(nameKey, name);
  },
  close() {
    sessionStorage.removeItem(tokenKey);
    sessionStorage.removeItem(nameKey);
  },
  readOnly: true,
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

/**
 * @param {string} path under /v1/, and relative so that a proxy may add a prefix
 * @param {Query} query whose empty values are left out
 * @param {RequestInit} request
 * @param {"json" | "blob"} form of the answer
 */
async function call(path, query, request, form) {
  const given = Object.entries(query).filter(([, value]) => value);
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const headers = new Headers({ "Sluice-Actor": encodeURIComponent(sessionStorage.getItem(nameKey) || "console") });
  if (session.hasToken()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(tokenKey)}`);
  let response;
  try {
    response = await fetch(`v1/${path}?${search}`, { ...request, headers });
    if (response.ok) return await response[form]();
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

/** @template T @param {string} path @param {Query} query @param {object} [body] a file, or else sent as JSON @returns {Promise<T>} */
export function post(path, query, body) {
  return call(path, query, { method: "POST", body: body instanceof File ? body : JSON.stringify(body) }, "json");
}

/** A plain link could not carry the token. @param {string} path @param {Query} query @param {string} name which says the format */
export async function download(path, query, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await call(path, { ...query, name }, {}, "blob"));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {string} id */
export function batchPath(id) {
  return `batches/${encodeURIComponent(id)}`;
}
