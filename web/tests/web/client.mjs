// Drives the server with the AI SDK's own client, which checks each chunk against its schema. Usage: client.mjs URL

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const ai = await import(pathToFileURL(`${process.env.TOOLWRIGHT_AI_SDK}/node_modules/ai/dist/index.js`));
const api = process.argv[2];
const GIF = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=";

/** What `useChat` holds, without React. `seen` has each state of the messages. */
class Chat extends ai.AbstractChat {
  /** @param {object} options */
  constructor({ messages = [], ...options } = {}) {
    const seen = [];
    const set = (next) => {
      state.messages = structuredClone(next);
      seen.push(JSON.stringify(next));
    };
    const state = {
      status: "ready",
      messages,
      pushMessage: (message) => set([...state.messages, message]),
      popMessage: () => set(state.messages.slice(0, -1)),
      replaceMessage: (index, message) => set(state.messages.with(index, message)),
      snapshot: structuredClone,
    };
    const sendAutomaticallyWhen = (chat) =>
      ai.lastAssistantMessageIsCompleteWithApprovalResponses(chat) || ai.lastAssistantMessageIsCompleteWithToolCalls(chat);
    super({ transport: new ai.DefaultChatTransport({ api }), state, sendAutomaticallyWhen, ...options });
    this.seen = seen;
  }

  /** @returns {string[]} */
  get outline() {
    return outline(this.lastMessage);
  }

  /** @param {string} text */
  async until(text) {
    while (!this.seen.some((state) => state.includes(text))) await sleep(5);
  }

  async untilAnswered() {
    while (this.status !== "ready" || !this.outline.at(-1).startsWith("Answer")) await sleep(5);
  }

  /** @param {boolean[]} verdicts */
  async decide(...verdicts) {
    for (const part of this.lastMessage.parts.filter((part) => part.state === "approval-requested")) {
      await this.addToolApprovalResponse({ id: part.approval.id, approved: verdicts.shift() });
    }
    await this.untilAnswered();
  }

  /** @returns {Promise<Chat>} */
  async reloaded() {
    const messages = await (await fetch(`${api}/${this.id}`)).json();
    await ai.validateUIMessages({ messages });
    return new Chat({ id: this.id, messages });
  }

  async assertSaved() {
    await ai.validateUIMessages({ messages: this.messages.filter((message) => message.parts.length > 0) });
    const shown = (chat) => chat.messages.map(outline).filter((parts) => parts.length > 0);
    assert.deepEqual(shown(this), shown(await this.reloaded()));
    assert.equal(this.error, undefined);
  }
}

/** @type {(message: object) => string[]} */
const outline = (message) => message.parts.map((part) => part.text ?? `${part.type} ${part.state ?? ""}`.trim());

/** @type {(text: string, options?: object) => Promise<Chat>} */
async function asked(text, options) {
  const chat = new Chat(options);
  await chat.sendMessage({ text });
  return chat;
}

/** @type {(name: string, check: () => Promise<void>) => void} */
const check = (name, run) => test(name, { timeout: 20_000 }, run);

check("text, reasoning, calls, progress and files", async () => {
  const chat = await asked("call slow chart broken");
  const calls = ["tool-slow output-available", "tool-chart output-available", "file", "tool-broken output-error"];
  assert.deepEqual(chat.outline.slice(0, -1), ["Let me see.", "One moment.", ...calls]);
  assert.deepEqual([chat.lastMessage.parts[2].output, chat.lastMessage.parts[4].url], [{ done: "slow" }, GIF]);
  for (const text of ["input-streaming", '"progress":{"done":1,"total":2,"message":"Halfway"}']) {
    assert(chat.seen.some((state) => state.includes(text)), text);
  }
  assert(!chat.seen.join().includes("secret") && !chat.seen.join().includes("interrupted"));
  await chat.sendMessage({ text: "See", files: [{ type: "file", mediaType: "image/gif", url: GIF }] });
  await chat.assertSaved();
});

check("an approval and a denial in one reply, with a call behind them", async () => {
  const chat = await asked("call pay pay mail");
  assert.deepEqual(chat.outline.slice(2), ["tool-pay approval-requested", "tool-pay approval-requested", "data-waiting"]);
  await chat.assertSaved();
  await chat.decide(true, false);
  assert.deepEqual(chat.outline.slice(2, -1), ["tool-pay output-available", "tool-pay output-denied", "tool-mail output-available"]);
  await chat.assertSaved();
});

check("an approval in a sub-agent, after a reload", async () => {
  const chat = await (await asked("call clerk")).reloaded();
  await chat.resumeStream();
  assert.deepEqual(chat.outline.slice(2), ["data-waiting", "tool-pay approval-requested"]);
  await chat.decide(true);
  assert.deepEqual(chat.outline.slice(2, -1), ["tool-clerk output-available"]);
  await chat.assertSaved();
});

check("a tool in the browser runs once", async () => {
  let runs = 0;
  const onToolCall = ({ toolCall }) => {
    runs += 1;
    chat.addToolOutput({ tool: "locate", toolCallId: toolCall.toolCallId, output: { city: "Rome" } });
  };
  const chat = new Chat({ onToolCall });
  await chat.sendMessage({ text: "call chart locate" });
  await chat.untilAnswered();
  assert.deepEqual([runs, chat.lastMessage.parts[4].output], [1, { city: "Rome" }]);
  await chat.assertSaved();
});

check("a reload joins the run", async () => {
  const first = new Chat();
  first.sendMessage({ text: "call slow" });
  await first.until("Halfway");
  await first.stop();
  const chat = await first.reloaded();
  assert.equal(chat.outline[2], "tool-slow input-available");
  await Promise.all([chat.resumeStream(), first.resumeStream()]);
  assert.equal(chat.outline.length, 4);
  await chat.assertSaved();
  await first.assertSaved();
});

check("a stop keeps what was shown", async () => {
  const chat = new Chat();
  const sending = chat.sendMessage({ text: "hang" });
  await chat.until("So far");
  await fetch(`${api}/${chat.id}/stop`, { method: "POST" });
  await sending;
  assert.deepEqual([chat.status, chat.outline], ["ready", ["So far"]]);
  await chat.sendMessage({ text: "Next" });
  await chat.assertSaved();
});

check("discarded text is taken back", async () => {
  const reasons = [];
  const chat = await asked("refuse", { onFinish: ({ finishReason }) => reasons.push(finishReason) });
  assert.deepEqual([chat.seen.join().includes("Well"), chat.outline, reasons], [true, [], ["content-filter"]]);
});

check("an error, and both ways to try again", async () => {
  for (const way of ["sendMessage", "regenerate"]) {
    const chat = await asked(`fail ${way}`);
    assert.deepEqual([chat.error.message, chat.outline], ["Something went wrong on the server. Try again.", []]);
    await chat[way]();
    assert.equal(chat.messages.length, 2);
    await chat.assertSaved();
  }
});

check("regenerating and editing, before and after a reload", async () => {
  for (const isReloaded of [false, true]) {
    let chat = await asked("One");
    await chat.sendMessage({ text: "Two" });
    await chat.sendMessage({ text: "Two" });
    if (isReloaded) chat = await chat.reloaded();
    const [earlier, stale] = [chat.outline, await chat.reloaded()];
    await chat.regenerate();
    assert.notDeepEqual(chat.outline, earlier);
    await chat.assertSaved();
    await chat.regenerate({ messageId: chat.messages[3].id });
    await chat.sendMessage({ text: "Other", messageId: chat.messages[2].id });
    assert.equal(chat.messages.length, 4);
    await chat.assertSaved();
    await stale.regenerate();
    assert.match(stale.error.message, /Reload/);
  }
});
