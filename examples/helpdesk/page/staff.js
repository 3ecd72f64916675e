// The staff's page. A form is made once and never rebuilt, so an amount that someone has typed stays.

import { byId, explain, money, request, sleep } from "./common.js";

/**
 * @typedef {{ id: string, item: string, total_cents: number }} Order
 * @typedef {{ chat: string, call: string, customer: string, order: Order, cents: number, dollars: number | null }} Waiting
 */

/** @type {Map<string, HTMLFormElement>} */
const forms = new Map();

/** @type {(waiting: Waiting) => HTMLFormElement} */
function makeForm({ chat, call, customer, order, cents, dollars }) {
  const form = byId("refund").content.firstElementChild.cloneNode(true);
  const title = `${order.id} for ${customer}`;
  form.setAttribute("aria-label", title);
  form.querySelector("h2").textContent = title;
  const cost = dollars === null ? "" : ` The chat has cost $${dollars.toFixed(3)}.`;
  form.querySelector(".facts").textContent = `${order.item}, total ${money(order.total_cents)}. Asked for: ${money(cents)}.${cost}`;
  form.amount.max = order.total_cents / 100;
  form.amount.value = (cents / 100).toFixed(2);
  form.onsubmit = async (submit) => {
    submit.preventDefault();
    const paid = submit.submitter.value === "allow" ? Math.round(form.amount.valueAsNumber * 100) : null;
    try {
      await request("staff", "/api/refunds", { body: { chat, call, order: order.id, action: paid === null ? "deny" : { pay: paid } } });
      byId("status").textContent = paid === null ? `Denied ${title}.` : `Allowed ${money(paid)} on ${title}.`;
      byId("status").focus();
      form.remove();
    } catch (error) {
      form.querySelector(".failed").textContent = explain(error);
    }
  };
  return form;
}

async function refresh() {
  const all = await (await request("staff", "/api/refunds")).json();
  const waiting = new Map(all.map((one) => [JSON.stringify([one.chat, one.call, one.order.id]), one]));
  for (const [key, form] of forms) {
    if (!waiting.has(key)) {
      form.remove();
      forms.delete(key);
    }
  }
  for (const [key, one] of waiting) {
    if (!forms.has(key)) forms.set(key, byId("refunds").appendChild(makeForm(one)));
  }
}

for (; ; await sleep(1500)) {
  byId("alert").textContent = await refresh().then(() => "", explain);
}
