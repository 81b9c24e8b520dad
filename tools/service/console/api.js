// Requests to the service, and the session that they run in.

import { redraw } from "./dom.js";

const tokenKey = "cairn-token";
const patienceMs = 20000;

export const login = {
  token: sessionStorage.getItem(tokenKey),
  /** @type {Session | null} */
  session: null,
  expired: false,
};

export const isOperator = () => login.session?.role === "operator";

export const setToken = (/** @type {string | null} */ token) => {
  Object.assign(login, { token, session: null, expired: false });
  if (token) sessionStorage.setItem(tokenKey, token);
  else sessionStorage.removeItem(tokenKey);
  redraw();
};

export class Failure extends Error {
  /** @param {number} status 0 if there was no answer. @param {Problem} problem */
  constructor(status, { code, message, detail, hint }) {
    super(message);
    Object.assign(this, { code, detail, hint });
    this.status = status;
  }
}

export const asFailure = (/** @type {unknown} */ error) =>
  error instanceof Failure ? error : new Failure(0, { message: String(error) });

/** @type {(message: Message) => Problem} */
export const asProblem = (message) => ({ ...message, message: message.title });

/**
 * Throws a Failure. Only reads time out, since a change may take minutes.
 * @type {(method: string, path: string, body?: object, authorization?: string) =>
 *   Promise<{response: any, messages: Message[]}>}
 */
export const request = async (method, path, body, authorization) => {
  const { token } = login;
  const abort = new AbortController();
  const timer = method === "GET" ? setTimeout(() => abort.abort(), patienceMs) : undefined;
  const answer = await fetch(`/services/v2/${path}`, {
    method,
    cache: "no-store",
    signal: abort.signal,
    body: JSON.stringify(body),
    headers: {
      Authorization: authorization ?? `Bearer ${token}`,
      "Content-Type": "application/json",
      "X-Requested-With": "console",
    },
  }).catch(() => null);
  const reply = await answer?.json().catch(() => null);
  clearTimeout(timer);
  if (answer?.ok && reply) return reply;

  if (answer?.status === 401 && !authorization && token === login.token) {
    setToken(null);
    login.expired = true;
  }
  const error = reply?.messages?.find((/** @type {Message} */ message) => message.severity === "ERROR");
  if (answer && error) throw new Failure(answer.status, asProblem(error));
  throw new Failure(0, {
    message: "The service does not answer",
    detail: answer ? `The reply, with HTTP status ${answer.status}, could not be read.` : "",
    hint: method === "GET" ? "" : "The request may have been carried out even so. Look before you repeat it.",
  });
};

export const get = async (/** @type {string} */ path) => (await request("GET", path)).response;
