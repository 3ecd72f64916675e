// The customer's page. The account and the chat are in its address, so a reload or a second tab keeps them.

import { byId, element, explain, request, sleep, UNREACHABLE } from "./common.js";
import { render } from "./parts.js";
import { follow } from "./stream.js";

const query = new URLSearchParams(location.search);
const account = query.get("account") ?? "demo-1";
const id = query.get("chat") ?? crypto.randomUUID();
const path = `/api/chat/${encodeURIComponent(id)}`;
const log = byId("log");

/** @type {import("./stream.js").Chat} */
let chat = { messages: [] };
let isBusy = false;
/** Ends the watch that is under way. */
let watch = new AbortController();

/** @type {(id: string, text: string) => void} */
function say(id, text) {
  // A screen reader would read the same words again.
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** @returns {string} */
function status() {
  if (chat.notice === "retrying") return "The model is busy. Trying again…";
  if (isBusy) return "The agent is at work…";
  if (chat.notice === "unfinished") return "The answer was interrupted. If it does not go on in a moment, write again.";
  if (chat.messages.at(-1)?.metadata?.queued) return "The agent will read your message once our staff have decided.";
  return "";
}

/**
 * Makes `parent` show `items`, and touches only the children that have changed.
 * @type {(parent: HTMLElement, items: object[], make: (item: object) => HTMLElement | undefined) => void}
 */
function update(parent, items, make) {
  const made = items.map(make).filter(Boolean);
  for (const [place, child] of made.entries()) {
    const shown = parent.children[place];
    if (!shown) parent.append(child);
    else if (!shown.isEqualNode(child)) shown.replaceWith(child);
  }
  while (parent.children.length > made.length) parent.lastChild.remove();
}

function show() {
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 80;
  for (const [place, message] of chat.messages.entries()) {
    const holder = log.children[place] ?? log.appendChild(element("div", ""));
    holder.className = message.role;
    update(holder, message.parts, render);
  }
  while (log.children.length > chat.messages.length) log.lastChild.remove();
  say("status", status());
  byId("send").hidden = isBusy;
  byId("stop").hidden = !isBusy;
  if (isAtEnd) log.scrollTop = log.scrollHeight;
}

/** @param {Response} response */
async function showRun(response) {
  try {
    await follow(response, chat, () => {
      isBusy = !chat.end;
      show();
    });
  } finally {
    isBusy = false;
    show();
  }
}

/** Shows the saved chat and joins its run. It looks again for as long as the chat waits for the staff or the server. */
async function watchChat() {
  watch = new AbortController();
  const { signal } = watch;
  for (let hasFailed = false; !signal.aborted; await sleep(1500)) {
    try {
      const messages = await (await request(account, path, { signal })).json();
      const stream = await request(account, `${path}/stream`, { signal });
      chat = { messages };
      if (hasFailed || byId("alert").textContent === UNREACHABLE) say("alert", "");
      await showRun(stream);
      if (chat.end !== "tool-calls" && chat.notice !== "unfinished") return;
      hasFailed = false;
    } catch (error) {
      hasFailed = true;
      if (!signal.aborted) say("alert", explain(error));
    }
  }
}

byId("ask").onsubmit = async (submit) => {
  submit.preventDefault();
  if (isBusy) return;
  watch.abort();
  // The watch resets `isBusy` as it ends, so let it end first.
  await sleep(0);
  const message = { id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text: byId("text").value }] };
  chat = { messages: chat.messages };
  isBusy = true;
  say("alert", "");
  byId("text").focus();
  show();
  try {
    const response = await request(account, "/api/chat", { body: { id, message } });
    byId("text").value = "";
    chat.messages.push(message);
    log.scrollTop = log.scrollHeight;
    await showRun(response);
    const isCutShort = chat.notice === "empty" || ["length", "content-filter", "other"].includes(chat.end);
    if (isCutShort) say("alert", "The agent stopped early. Write again to go on.");
  } catch (error) {
    say("alert", explain(error));
  }
  isBusy = false;
  show();
  watchChat();
};

byId("stop").onclick = () => {
  byId("text").focus();
  request(account, `${path}/stop`, { body: {} }).catch((error) => say("alert", explain(error)));
};
byId("new").onclick = () => location.assign(`?${new URLSearchParams({ account })}`);
byId("account").onchange = () => location.assign(`?${new URLSearchParams({ account: byId("account").value })}`);

byId("account").value = account;
history.replaceState(null, "", `?${new URLSearchParams({ account, chat: id })}`);
byId("text").focus();
const demo = await request(account, "/api/demo").then(
  (response) => response.json(),
  () => ({}),
);
say("scripted", `There is no API key, so a scripted model answers. Try “Where is my order?” or “Refund ${demo.order}”.`);
byId("scripted").hidden = !demo.is_scripted;
watchChat();
