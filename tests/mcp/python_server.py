"""A server on the official Python SDK, for the client's tests. With a port as its argument it serves HTTP."""

import asyncio
import sys

from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

server: MCPServer = MCPServer("official")
events: list[str] = []


class Item(BaseModel):
    price: int
    parts: list["Item"] = []


@server.tool(name="order.total")
def total(items: list[Item], discount: int | None = None) -> int:
    """Add up an order."""
    return sum(item.price + total(item.parts) for item in items) - (discount or 0)


@server.tool()
def fail() -> str:
    raise ValueError("out of stock")


@server.tool()
async def wait() -> None:
    try:
        events.append("waiting")
        await asyncio.Event().wait()
    finally:
        events.append("cancelled")


@server.tool()
def log() -> str:
    return " ".join(events)


@server.tool()
async def grow(context: Context) -> None:
    server.add_tool(log, name="grown")
    # One for a client that opened a session, and one for a client of 2026-07-28, which subscribes.
    await context.session.send_tool_list_changed()
    await context.notify_tools_changed()


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
