// What both pages need. Text reaches a page only through `textContent` and `append`, so it can never become markup.

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => document.getElementById(id);

/** @type {(cents: number) => string} */
export const money = (cents) => (cents / 100).toLocaleString("en-US", { style: "currency", currency: "USD" });

/** @type {(ms: number) => Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const UNREACHABLE = "The server cannot be reached.";

/** @type {(error: Error) => string} */
export const explain = (error) => (error instanceof TypeError ? UNREACHABLE : error.message);

/** @type {(tag: string, className: string, ...children: (string | Node)[]) => HTMLElement} */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/**
 * A GET or, with a body, a POST. Each request names its account, so that two tabs never mix.
 * @type {(account: string, path: string, options?: { body?: object, signal?: AbortSignal }) => Promise<Response>}
 */
export async function request(account, path, { body, signal } = {}) {
  const headers = { "content-type": "application/json", "x-demo-account": account };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal });
  if (!response.ok) throw new Error(await response.text());
  return response;
}
