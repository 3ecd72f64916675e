// Text reaches the page only through `textContent` and `append`, so it can never become markup.

/**
 * @typedef {{ type: string, id?: string, name?: string, text?: string, input?: object, is_error?: boolean,
 *   message?: string, done?: number, total?: number, dollars?: number }} ChatEvent
 */

/** @type {(id: string) => HTMLElement} */
const byId = (id) => document.getElementById(id);
const log = byId("log");
/** @type {Map<string, HTMLElement>} The element under each call, for its progress or its result. */
const statuses = new Map();

/** @type {(parent: HTMLElement, kind: string, text: string) => HTMLElement} */
function add(parent, kind, text) {
  const element = document.createElement("div");
  element.className = kind;
  element.textContent = text;
  parent.append(element);
  return element;
}

/** @param {ChatEvent} event */
function show(event) {
  const status = statuses.get(event.id);
  switch (event.type) {
    case "user":
      add(log, "user", event.text);
      break;
    case "text":
      (log.lastChild?.className === "text" ? log.lastChild : add(log, "text", "")).append(event.text);
      break;
    case "call":
      statuses.set(event.id, add(add(log, "call", `${event.name} ${JSON.stringify(event.input)}`), "status", ""));
      break;
    case "progress":
      status.textContent = `${event.message} (${event.done} of ${event.total})`;
      break;
    case "result":
      status.textContent = event.text;
      status.classList.toggle("failed", event.is_error === true);
      break;
    case "awaiting_approval":
      status.replaceChildren(approvalForm(event));
      break;
    case "cost":
      byId("cost").textContent = `$${event.dollars.toFixed(4)}`;
      break;
    case "notice":
      byId("notice").textContent = event.text;
      break;
  }
}

/** @type {(call: ChatEvent) => HTMLFormElement} */
function approvalForm({ id, input }) {
  const form = byId("approval").content.firstElementChild.cloneNode(true);
  form.amount.value = (input.cents / 100).toFixed(2);
  form.onsubmit = (submit) => {
    submit.preventDefault();
    const cents = Math.round(form.amount.valueAsNumber * 100);
    const isEdited = submit.submitter.value === "allow" && cents !== input.cents;
    post("/decision", { id, verdict: isEdited ? "edit" : submit.submitter.value, input: { ...input, cents } });
  };
  return form;
}

/** Shows the chat as it is saved. */
async function load() {
  const response = await fetch("/chat");
  if (!response.ok) throw new Error(await response.text());
  const chat = await response.json();
  byId("scripted").hidden = !chat.is_scripted;
  log.replaceChildren();
  chat.events.forEach(show);
}

/** @param {Response} response */
async function showStream(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      show(JSON.parse(line.slice("data:".length)));
    }
    byId("ask").scrollIntoView({ block: "nearest" });
  }
}

/**
 * Disables the controls during `work`, and then shows the saved chat.
 * @param {() => Promise<void>} work
 */
async function whileBusy(work) {
  /** @param {boolean} isBusy */
  const setBusy = (isBusy) => {
    for (const control of document.querySelectorAll("button, select")) {
      control.disabled = isBusy;
    }
  };
  /** @param {Error} error */
  const report = (error) =>
    show({ type: "notice", text: error instanceof TypeError ? "The server cannot be reached. Try again." : error.message });
  setBusy(true);
  show({ type: "notice", text: "" });
  await work().catch(report);
  await load().catch(report);
  setBusy(false);
}

/** @type {(path: string, body: object, onAccepted?: () => void) => Promise<void>} */
function post(path, body, onAccepted) {
  return whileBusy(async () => {
    const headers = { "content-type": "application/json" };
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(await response.text());
    onAccepted?.();
    await showStream(response);
  });
}

function signIn() {
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs HTTPS on any host but this one.
  document.cookie = `helpdesk_user=${byId("user").value}; SameSite=Strict`;
  whileBusy(async () => {});
}

byId("ask").onsubmit = (submit) => {
  submit.preventDefault();
  const text = byId("text").value;
  post("/message", { text }, () => {
    byId("text").value = "";
    show({ type: "user", text });
  });
};
byId("user").onchange = signIn;
byId("user").value = document.cookie.match(/helpdesk_user=(demo-[12])/)?.[1] ?? "demo-1";
signIn();
