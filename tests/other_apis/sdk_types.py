"""Validates each `[api, kind, value]` on standard input with the types of the official SDKs."""

import json
import sys
from collections.abc import Callable
from typing import Any

from google.genai import interactions, types
from openai.types import chat, responses
from openai.types.responses.response_input_item_param import FunctionCallOutput
from pydantic import TypeAdapter


def typed(kind: Any) -> Callable[[Any], Any]:
    adapter: TypeAdapter[Any] = TypeAdapter(kind)
    return lambda value: adapter.validate_python(value, extra="forbid")


CHECKS: dict[tuple[str, str], Callable[[Any], Any]] = {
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
