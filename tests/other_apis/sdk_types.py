"""Validates each `[api, kind, value]` on standard input with the types of the official SDKs."""

import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

from google.genai import interactions, types
from openai.types import chat, responses
from openai.types.chat import completion_create_params as chat_params
from openai.types.responses import response_create_params as response_params
from openai.types.responses.response_input_item_param import FunctionCallOutput
from pydantic import TypeAdapter


def typed(kind: Any) -> Callable[[Any], Any]:
    adapter: TypeAdapter[Any] = TypeAdapter(kind)
    return lambda value: adapter.validate_python(value, extra="forbid")


def whole(value: Any) -> None:
    """Pydantic checks the items of an iterable only as they are read."""
    if isinstance(value, dict):
        value = value.values()
    if isinstance(value, Iterable) and not isinstance(value, str):
        for item in value:
            whole(item)


def request(plain: Any, streamed: Any) -> Callable[[Any], Any]:
    checks = {False: typed(plain), True: typed(streamed)}
    return lambda body: whole(checks[body.get("stream", False)](body))


def gemini_request(body: dict[str, Any]) -> None:
    """The SDK has no type for the whole body, which it puts together from these."""
    kinds: dict[str, Any] = {
        "contents": list[types.Content],
        "systemInstruction": types.Content,
        "generationConfig": types.GenerationConfig,
        "tools": list[types.Tool],
        "toolConfig": types.ToolConfig,
    }
    for key, value in body.items():
        TypeAdapter(kinds[key]).validate_json(json.dumps(value))


CHECKS: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("Responses", "request"): request(response_params.ResponseCreateParamsNonStreaming, response_params.ResponseCreateParamsStreaming),
    ("Chat", "request"): request(chat_params.CompletionCreateParamsNonStreaming, chat_params.CompletionCreateParamsStreaming),
    ("Gemini", "request"): gemini_request,
    ("Responses", "tool"): typed(responses.FunctionToolParam),
    ("Responses", "result"): typed(FunctionCallOutput),
    ("Chat", "tool"): typed(chat.ChatCompletionFunctionToolParam),
    ("Chat", "result"): typed(chat.ChatCompletionToolMessageParam),
    ("Gemini", "tool"): types.Tool.model_validate,
    ("Gemini", "result"): lambda value: types.Content.model_validate_json(json.dumps(value)),
    ("Interactions", "tool"): typed(interactions.Function),
    ("Interactions", "result"): typed(interactions.FunctionResultStep),
}

if __name__ == "__main__":
    items: list[tuple[str, str, Any]] = json.load(sys.stdin)
    assert items
    for api, kind, value in items:
        parsed: Any = CHECKS[api, kind](value)
        # Content that this SDK does not know is kept, under this type.
        assert kind == "tool" or "UNKNOWN" not in repr(parsed), value
    print(f"ok: the SDKs take all {len(items)} values")
