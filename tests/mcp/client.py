"""Drives the MCP servers with the official Python client, over stdio and HTTP.

Usage: client.py FOLDER, where FOLDER holds the built `mcp_test_server` and `mcp_server`.
"""

import asyncio
import base64
import json
import subprocess
import sys
import urllib.error
import urllib.request
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcp import Client, MCPError, StdioServerParameters

Check = Callable[[Client], Awaitable[None]]


async def text(client: Client, name: str, arguments: dict[str, Any] | None = None, *, error: bool = False) -> str:
    result = await client.call_tool(name, arguments)
    assert result.is_error == error, (name, result)
    return "".join(block.text for block in result.content)


async def wait_for_event(client: Client, event: str) -> None:
    while event not in json.loads(await text(client, "events")):
        await asyncio.sleep(0.01)


async def check_listing(client: Client) -> None:
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert list(tools) == sorted(tools) and len(tools) == 16
    assert not {"bash", "web_search", "only_for_code"} & set(tools)
    assert tools["double"].input_schema["properties"]["n"] == {"type": "integer", "minimum": 0, "maximum": 100}
    assert tools["double"].annotations.read_only_hint and not tools["refund"].annotations.read_only_hint
    assert tools["refund"].annotations.destructive_hint


async def check_calls(client: Client) -> None:
    assert await text(client, "double", {"n": 4}) == "8"
    assert await text(client, "double", {"n": "21"}) == "42"
    assert "n: expected an integer from 0 to 100" in await text(client, "double", {"n": 101}, error=True)
    assert await text(client, "fail", error=True) == "out of stock"
    assert "on purpose" in await text(client, "crash", error=True)
    assert await text(client, "double", {"n": 1}) == "2"
    assert await text(client, "refund", {"cents": 1}) == "1"
    assert "not approved" in await text(client, "refund", {"cents": 2}, error=True)
    assert "timed out" in await text(client, "slow", error=True)
    assert len(await text(client, "long")) == 100_000
    assert await text(client, "whoami") == "ada false"


async def check_unknown_tools(client: Client) -> None:
    for name in ["nobody", "bash", "only_for_code"]:
        try:
            raise AssertionError(await client.call_tool(name))
        except MCPError as error:
            assert error.error.code == -32602, error


async def check_media(client: Client) -> None:
    image, pdf, title, terms = (await client.call_tool("media")).content
    assert image.mime_type == "image/gif" and base64.b64decode(image.data).startswith(b"GIF89a")
    assert pdf.resource.mime_type == "application/pdf" and base64.b64decode(pdf.resource.blob) == b"%PDF-"
    assert (title.text, terms.resource.text) == ("Contract", "Terms")


async def check_structure(client: Client) -> None:
    """The SDK validates each result against its tool's output schema."""
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools["rate"].output_schema["required"] == ["stars", "replies"] and tools["double"].output_schema is None
    assert (await client.call_tool("rate", {"stars": 4})).structured_content["replies"][0]["stars"] == 1
    assert (await client.call_tool("count", {"up_to": 2})).structured_content == {"result": [1, 2]}
    assert "no longer fits its schema" in await text(client, "count", {"up_to": 50_000}, error=True)


async def check_progress(client: Client) -> None:
    reports: asyncio.Queue[tuple[float, float | None, str | None]] = asyncio.Queue()

    async def note(done: float, total: float | None, message: str | None) -> None:
        await reports.put((done, total, message))

    await client.call_tool("index", progress_callback=note)
    assert await reports.get() == (2, 3, "Indexing") and reports.empty()


async def check_children(client: Client) -> None:
    """`cat` ends only if it cannot read the client's messages."""
    assert await text(client, "cat") == "true"


async def check_concurrency(client: Client) -> None:
    # Each call waits for the other three, so this ends only if they run at once.
    assert await asyncio.gather(*(text(client, "meet", {"n": n}) for n in range(4))) == ["0", "1", "2", "3"]
    await asyncio.gather(text(client, "alone"), text(client, "alone"))
    assert json.loads(await text(client, "events")) == ["+", "-", "+", "-"]


async def check_cancellation(client: Client) -> None:
    call = asyncio.create_task(client.call_tool("hang"))
    await wait_for_event(client, "started")
    call.cancel()
    await wait_for_event(client, "dropped")


async def check_example(client: Client) -> None:
    assert json.loads(await text(client, "get_weather", {"city": "Rome"}))["conditions"] == "sunny"
    assert await text(client, "days_between", {"start": "2026-02-27", "end": "2026-03-02"}) == "3"


@contextmanager
def over_http(program: Path) -> Iterator[str]:
    with subprocess.Popen([program, "--http", "0"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr is not None
            yield server.stderr.readline().strip()
        finally:
            server.kill()


async def run(server: StdioServerParameters | str, mode: str, checks: list[Check]) -> None:
    async with Client(server, mode=mode) as client:
        for check in checks:
            await asyncio.wait_for(check(client), timeout=30)
            print(f"ok: {check.__name__} ({'http' if isinstance(server, str) else 'stdio'}, {mode})")


def check_stdio_hygiene(program: Path) -> None:
    """Only protocol on standard output, and an exit once the input closes, even with a call hanging."""
    assert subprocess.run([program], input=b"", capture_output=True, timeout=30, check=True).stdout == b""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}
    messages: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "double", "arguments": {"n": 1}}},
        {"id": 3, "method": "tools/call", "params": {"name": "hang"}},
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    done = subprocess.run([program], input=lines, capture_output=True, text=True, timeout=30, check=True)
    assert [json.loads(line)["id"] for line in done.stdout.splitlines()][:2] == [1, 2], done.stdout
    assert json.loads(done.stdout.splitlines()[0])["result"]["instructions"] == "Only for tests."
    assert "this must not reach the client" in done.stderr

    lines = lines.replace("\n", "\n\nnot json\r\n", 1)
    done = subprocess.run([program], input=lines, capture_output=True, text=True, timeout=30, check=True)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [answer["error"]["code"] for answer in answers if answer["id"] is None] == [-32700], answers
    assert any(answer["id"] == 2 and "result" in answer for answer in answers), answers
    print("ok: check_stdio_hygiene")


def check_origin(program: Path) -> None:
    with over_http(program) as url:
        headers = {"origin": "https://example.com", "content-type": "application/json"}
        try:
            raise AssertionError(urllib.request.urlopen(urllib.request.Request(url, b"{}", headers)))
        except urllib.error.HTTPError as error:
            assert error.code == 403, error
    print("ok: check_origin")


def main(folder: Path) -> None:
    checks: list[Check] = [check_listing, check_calls, check_unknown_tools, check_media, check_structure, check_progress]
    checks += [check_children, check_concurrency, check_cancellation]
    for program, its_checks in [(folder / "mcp_test_server", checks), (folder / "mcp_server", [check_example])]:
        # `legacy` opens with the `initialize` handshake, and `auto` takes the newest protocol version.
        for mode in ["legacy", "auto"]:
            asyncio.run(run(StdioServerParameters(command=str(program)), mode, its_checks))
            with over_http(program) as url:
                asyncio.run(run(url, mode, its_checks))
    check_stdio_hygiene(folder / "mcp_test_server")
    check_origin(folder / "mcp_server")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
