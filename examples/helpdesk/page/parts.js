// Each part of a message, in words for the customer.

import { element, money } from "./common.js";

/** @typedef {import("./stream.js").Part} Part */

/** @type {(kind: string, text: string) => HTMLElement} */
const card = (kind, text) => element("div", `card ${kind}`, text);

/** @type {(part: Part) => HTMLElement | undefined} */
export function render(part) {
  switch (part.type) {
    case "text":
      return Object.assign(element("div", "text", part.text), { dir: "auto" });
    case "tool-orders":
      return lookup(part);
    case "tool-refund":
      return refund(part);
  }
}

/** @type {(part: Part) => HTMLElement} */
function lookup({ state, output }) {
  if (state === "output-error") return card("failed", "That could not be looked up.");
  if (!output || output.progress) return card("waiting", `${output?.progress.message ?? "Looking it up"}…`);
  if (!Array.isArray(output)) return card("done", `${output.item} (${output.id}): ${output.status}.`);
  /** @type {(tag: string, cells: string[]) => HTMLElement} */
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const rows = output.map(({ id, item, status, total_cents, refunded_cents }) =>
    row("td", [id, item, status, money(total_cents), refunded_cents ? money(refunded_cents) : "–"]),
  );
  const head = row("th", ["Order", "Item", "Status", "Total", "Refunded"]);
  return element("div", "card table", element("table", "", head, ...rows));
}

/** @type {(part: Part) => HTMLElement} */
function refund({ state, input, output }) {
  switch (state) {
    case "approval-requested":
      return card("waiting", `A refund of ${money(input.cents)} for ${input.order} waits for our staff.`);
    case "output-available":
      // The staff may have changed the amount, so this is the one that was paid.
      return card("done", `Refunded ${money(output.cents)} for ${output.order}.`);
    case "output-denied":
      return card("failed", `The refund for ${input.order} was declined.`);
    case "output-error":
      return card("failed", "This refund was not confirmed. Ask for your orders to see whether it was paid.");
    default:
      return card("waiting", "Working on the refund…");
  }
}
