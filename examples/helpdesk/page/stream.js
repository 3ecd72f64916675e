// Reads the AI SDK's UI message stream. With React, `useChat` does this.

/**
 * @typedef {{ type: string, text?: string, toolCallId?: string, state?: string, input?: object, output?: any }} Part
 * @typedef {{ id: string, role: string, parts: Part[], metadata?: { queued?: boolean } }} Message
 * @typedef {{ messages: Message[], current?: Message, notice?: string, end?: string }} Chat
 */

const STATES = {
  "tool-approval-request": "approval-requested",
  "tool-output-available": "output-available",
  "tool-output-denied": "output-denied",
  "tool-output-error": "output-error",
};

/** @type {(chat: Chat, chunk: object) => void} */
function apply(chat, chunk) {
  const parts = chat.current?.parts;
  const call = parts?.find((part) => chunk.toolCallId && part.toolCallId === chunk.toolCallId);
  switch (chunk.type) {
    case "start":
      chat.current = chat.messages.find((message) => message.id === chunk.messageId);
      if (!chat.current) {
        chat.current = { id: chunk.messageId, role: "assistant", parts: [] };
        chat.messages.push(chat.current);
      }
      break;
    case "reset-step":
      parts.length = 0;
      break;
    case "text-start":
      parts.push({ type: "text", text: "" });
      break;
    case "text-delta":
      parts.at(-1).text += chunk.delta;
      break;
    case "tool-input-available":
      if (!call) parts.push({ type: `tool-${chunk.toolName}`, toolCallId: chunk.toolCallId, input: chunk.input });
      break;
    case "data-notice":
      chat.notice = chunk.data.kind;
      break;
    case "finish":
    case "abort":
      chat.end = chunk.finishReason ?? "abort";
      break;
    case "error":
      throw new Error(chunk.errorText);
    default:
      if (chunk.type in STATES) Object.assign(call, { state: STATES[chunk.type], output: chunk.output });
  }
}

/** @type {(response: Response, chat: Chat, onChange: () => void) => Promise<void>} */
export async function follow(response, chat, onChange) {
  if (response.status === 204) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data: {"))) {
      apply(chat, JSON.parse(line.slice("data: ".length)));
    }
    onChange();
  }
}
