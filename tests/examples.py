"""Runs the built examples, the agent against a server on loopback.

Usage: examples.py FOLDER
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
CALL: Json = {"type": "tool_use", "id": "toolu_1", "name": "get_weather", "input": {"city": "Rome"}}


def run(program: Path, *arguments: str, stdin: str = "", **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC_")}
    environment |= {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1", **variables}
    return subprocess.run([program, *arguments], input=stdin, env=environment, capture_output=True, text=True, timeout=60)


def check_weather(weather: Path) -> None:
    shown = run(weather)
    assert shown.returncode == 0 and '"input_schema"' in shown.stdout and shown.stdout.count('"is_error"') == 1, shown
    reply = json.dumps({"content": [CALL], "stop_reason": "tool_use"})
    for stdin in [reply, "\ufeff" + reply]:
        assert "sunny" in json.loads(run(weather, "-", stdin=stdin).stdout)["content"][0]["content"]
    for failed in [run(weather, "-", stdin="[]"), run(weather, "-", stdin="hello"), run(weather, "no-such-file.json")]:
        assert failed.returncode == 1 and failed.stdout == "" and "reply" in failed.stderr, failed


def check_notes(notes: Path) -> None:
    shown = run(notes)
    assert shown.returncode == 0 and "find_notes: []" in shown.stdout and "delete_note: Deleted." in shown.stdout, shown


class Model(BaseHTTPRequestHandler):
    """Calls the tool, then answers. The model `stubborn` never stops calling."""

    def do_POST(self) -> None:
        request: Json = json.loads(self.rfile.read(int(self.headers["content-length"])))
        assert request["stream"] and self.headers["authorization"] == "Bearer test-key"
        calls = len(request["messages"]) == 1 or request["model"] == "stubborn"
        events: list[Json] = [
            {"type": "message_start", "message": {"role": "assistant", "content": []}},
            {"type": "content_block_start", "index": 0, "content_block": CALL if calls else {"type": "text", "text": "Sunny."}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}},
            {"type": "message_stop"},
        ]
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def check_agent(agent: Path) -> None:
    keyless = run(agent, "Weather?")
    assert keyless.returncode == 1 and "ANTHROPIC_API_KEY" in keyless.stderr, keyless
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        answered = run(agent, "Weather?", ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="", ANTHROPIC_AUTH_TOKEN="test-key")
        assert answered.returncode == 0 and "-> get_weather" in answered.stdout and "Sunny." in answered.stdout, answered
        endless = run(agent, "Weather?", ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="test-key", ANTHROPIC_AUTH_TOKEN="other", ANTHROPIC_MODEL="stubborn")
        assert endless.returncode == 1 and "IterationLimit" in endless.stderr, endless
        server.shutdown()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    check_weather(folder / "weather")
    check_notes(folder / "notes")
    check_agent(folder / "agent")
    print("ok: weather, notes, agent")
