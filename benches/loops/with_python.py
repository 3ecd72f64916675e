"""The job of `src/lib.rs` on the tool runner of Anthropic's Python SDK."""

import asyncio
import re
import sys
import time
from pathlib import Path

from anthropic import AsyncAnthropic, beta_async_tool
from anthropic.types.beta import BetaMessageParam


@beta_async_tool
async def read_log(order: str) -> str:
    """Read the log of an order. Use it to trace a parcel. It changes nothing.

    Args:
        order: The order's number.
    """
    return f"Log of {order}. " + "Scanned at the depot. " * 90


async def chat(client: AsyncAnthropic, turns: int) -> None:
    messages: list[BetaMessageParam] = []
    for _ in range(turns):
        messages.append({"role": "user", "content": "Where is my parcel?"})
        # With threads the server would keep the history. This one keeps none, so all contenders send the same.
        runner = client.beta.messages.tool_runner(
            model="claude-sonnet-4-5", max_tokens=1024, tools=[read_log], messages=list(messages), thread=False
        )
        async for reply in runner:
            messages.append(reply.to_param())
            # The runner keeps this response, so the tool runs once.
            if results := await runner.generate_tool_call_response():
                messages.append(results)
        assert reply.content[0].text == "It is on its way."


async def main(url: str, chats: int, turns: int) -> None:
    # With 1,000 chats the event loop can be too busy to finish a connection in the default 5 seconds.
    async with AsyncAnthropic(api_key="made-up", base_url=url, timeout=600) as client:
        started = time.perf_counter()
        await asyncio.gather(*(chat(client, turns) for _ in range(chats)))
        seconds = time.perf_counter() - started
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(seconds, peak)


asyncio.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
