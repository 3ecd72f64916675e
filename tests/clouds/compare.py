"""Aims our client and Anthropic's Python SDK at one loopback server, and compares what they send to each cloud.

Both get made-up credentials and a base URL from an environment that holds nothing else.
"""

import base64
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import threading
import zlib
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import anthropic
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

Json = dict[str, Any]

HEADERS: list[str] = ["anthropic-version", "anthropic-beta", "x-api-key", "api-key", "x-amz-security-token", "content-type"]
AWS_KEYS: dict[str, str] = {
    "AWS_ACCESS_KEY_ID": "AKIDMADEUP",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret",
    "AWS_SESSION_TOKEN": "made-up-session/token",
}
ARN: str = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-opus-4-8"


@dataclass
class Seen:
    path: str
    headers: dict[str, str]
    body: bytes


seen: list[Seen] = []
tokens: list[str] = []
# Each is used up by one request.
faults: list[str] = []


def frame(headers: dict[str, str], payload: Json) -> bytes:
    packed = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode() for name, value in headers.items()
    )
    data = json.dumps(payload).encode()
    lengths = struct.pack(">II", 16 + len(packed) + len(data), len(packed))
    start = lengths + struct.pack(">I", zlib.crc32(lengths)) + packed + data
    return start + struct.pack(">I", zlib.crc32(start))


def chunk(event: Json) -> bytes:
    encoded = base64.b64encode(json.dumps(event, indent=1).encode()).decode()
    return frame({":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}, {"bytes": encoded})


def reply_to(body: Json) -> Json:
    is_first = len(body["messages"]) == 1
    call = {"type": "tool_use", "id": "toolu_1", "name": "get_time", "input": {}}
    return {
        "id": "msg_1", "type": "message", "role": "assistant", "model": "m",
        "content": [call if is_first else {"type": "text", "text": "It is 09:30."}],
        "stop_reason": "tool_use" if is_first else "end_turn",
        "usage": {"input_tokens": 5, "output_tokens": 5},
    }  # fmt: skip


def events_of(reply: Json) -> list[Json]:
    return [
        {"type": "message_start", "message": reply | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": reply["content"][0]},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]


class Cloud(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/token":
            tokens.append(f"made-up-token-{len(tokens)}")
            return self.answer(200, "application/json", json.dumps({"access_token": tokens[-1], "expires_in": 1}).encode())
        seen.append(Seen(self.path, {name.lower(): value for name, value in self.headers.items()}, raw))
        body, fault = json.loads(raw), faults.pop() if faults else ""
        reply = reply_to(body)
        if fault == "echo":
            self.answer(403, "application/json", json.dumps({"message": f"Refused: {self.headers}"}).encode())
        elif self.path.endswith("response-stream"):
            frames = chunk({"amazon-bedrock-invocationMetrics": {}}) + b"".join(map(chunk, events_of(reply)))
            if fault == "throttle":
                frames = frame({":message-type": "exception", ":exception-type": "throttlingException"}, {"message": "Slow down."})
            elif fault == "damage":
                frames = frames.replace(b"chunk", b"chunK", 1)
            self.answer(200, "application/vnd.amazon.eventstream", frames)
        elif body.get("stream"):
            events = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events_of(reply))
            self.answer(200, "text/event-stream", events.encode())
        else:
            self.answer(200, "application/json", json.dumps(reply).encode())

    def answer(self, status: int, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()
        # In pieces, so that frames are cut.
        for start in range(0, len(body), 50):
            self.wfile.write(body[start : start + 50])

    def log_message(self, format: str, *args: Any) -> None:
        pass


def run_ours(cloud: str, model: str, mode: str) -> Json:
    seen.clear()
    ran = subprocess.run([sys.argv[1], cloud, model, mode], capture_output=True, text=True, timeout=120)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def run_sdk(cloud: str, model: str, mode: str, ours: Json) -> None:
    if cloud == "vertex":
        client = anthropic.AnthropicVertex(access_token="made-up-token")
    else:
        client = {"mantle": anthropic.AnthropicBedrockMantle, "invoke": anthropic.AnthropicBedrock, "foundry": anthropic.AnthropicFoundry}[cloud]()
    assert client.base_url.host == "127.0.0.1"
    fields = {key: ours[key] for key in ("messages", "tools", "max_tokens")}
    if mode == "stream":
        assert list(client.beta.messages.create(model=model, betas=["one", "two"], stream=True, **fields))[-1].type == "message_stop"
    else:
        client.beta.messages.create(model=model, betas=["one", "two"], stream=False, **fields)


def check_signature(request: Seen, base: str) -> None:
    found = re.fullmatch(r"AWS4-HMAC-SHA256 Credential=AKIDMADEUP/\d+/(.+)/(.+)/aws4_request, SignedHeaders=(.+), Signature=(.+)", request.headers["authorization"])
    assert found, request.headers["authorization"]
    region, service, names, signature = found.groups()
    signed = AWSRequest("POST", base + request.path, {name: request.headers[name] for name in names.split(";")}, request.body)
    signed.context["timestamp"] = request.headers["x-amz-date"]
    auth = SigV4Auth(Credentials(*AWS_KEYS.values()), service, region)
    assert request.headers["x-amz-content-sha256"] == auth.payload(signed)
    assert signature == auth.signature(auth.string_to_sign(signed, auth.canonical_request(signed)), signed)


def compare(cloud: str, model: str, mode: str, base: str) -> None:
    assert run_ours(cloud, model, mode) == {"text": "It is 09:30."}
    ours = seen[-1]
    run_sdk(cloud, model, mode, json.loads(ours.body))
    theirs = seen[-1]
    assert ours.path == theirs.path, (ours.path, theirs.path)
    assert json.loads(ours.body) == json.loads(theirs.body), (ours.body, theirs.body)
    for name in HEADERS:
        assert ours.headers.get(name) == theirs.headers.get(name), (name, ours.headers, theirs.headers)
    # Up to the signed headers, which differ.
    scope, their_scope = (request.headers.get("authorization", "").split(",")[0] for request in (ours, theirs))
    assert scope == their_scope, (scope, their_scope)
    if scope.startswith("AWS4"):
        check_signature(ours, base)
    faults.append("echo")
    error = run_ours(cloud, model, mode)["error"]
    assert "Refused" in error and "made-up" not in error, error
    print(f"ok: {cloud}, {model}, {mode}")


def set_environment(home: Path, variables: dict[str, str]) -> None:
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(variables, PATH=path, HOME=str(home), AWS_EC2_METADATA_DISABLED="true")


def main(home: Path) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Cloud)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    base = f"http://127.0.0.1:{server.server_port}"
    mantle = {"ANTHROPIC_BEDROCK_MANTLE_BASE_URL": f"{base}/anthropic", "AWS_REGION": "us-east-1"}
    invoke = {"ANTHROPIC_BEDROCK_BASE_URL": base, "AWS_REGION": "eu-west-1"}
    vertex = {"ANTHROPIC_VERTEX_BASE_URL": f"{base}/v1", "CLOUD_ML_REGION": "global"}
    bearer = {"AWS_BEARER_TOKEN_BEDROCK": "made-up-key"}
    (home / ".aws").mkdir()
    (home / ".aws/config").write_text("[profile work]\nregion = ap-south-1\n")
    (home / ".aws/credentials").write_text("[work]\n" + "".join(f"{key.lower()} = {value}\n" for key, value in AWS_KEYS.items()))
    cases: list[tuple[str, str, dict[str, str]]] = [
        ("mantle", "anthropic.claude-sonnet-5-5", mantle | bearer),
        ("mantle", "anthropic.claude-sonnet-5-5", mantle | AWS_KEYS),
        ("invoke", "us.anthropic.claude-haiku-4-5-20251001-v1:0", invoke | bearer),
        ("invoke", "us.anthropic.claude-haiku-4-5-20251001-v1:0", {"ANTHROPIC_BEDROCK_BASE_URL": base, "AWS_PROFILE": "work"}),
        ("invoke", ARN, invoke | AWS_KEYS),
        ("vertex", "claude-haiku-4-5@20251001", vertex | {"ANTHROPIC_VERTEX_PROJECT_ID": "shop"}),
        ("foundry", "claude-sonnet-5-5", {"ANTHROPIC_FOUNDRY_BASE_URL": f"{base}/anthropic", "ANTHROPIC_FOUNDRY_API_KEY": "made-up-key"}),
    ]
    for cloud, model, variables in cases:
        set_environment(home, variables)
        for mode in ("plain", "stream"):
            compare(cloud, model, mode, base)

    set_environment(home, {"ANTHROPIC_BEDROCK_BASE_URL": base})
    assert run_ours("invoke-profile", ARN, "plain") == {"text": "It is 09:30."}
    assert "/ap-south-1/" in seen[0].headers["authorization"]
    check_signature(seen[0], base)
    print("ok: a profile named in the code gives the region and the keys")

    set_environment(home, invoke | bearer)
    for fault in ("throttle", "damage"):
        faults.append(fault)
        assert run_ours("invoke", ARN, "stream") == {"text": "It is 09:30."} and len(seen) == 3
    print("ok: a throttled and a damaged stream are tried again")

    key = subprocess.run(["openssl", "genpkey", "-algorithm", "RSA"], capture_output=True, text=True, check=True).stdout
    account = {"type": "service_account", "project_id": "from-key", "private_key": key, "client_email": "a@example.com", "token_uri": f"{base}/token"}
    (home / "account.json").write_text(json.dumps(account))
    set_environment(home, vertex | {"GOOGLE_APPLICATION_CREDENTIALS": str(home / "account.json")})
    assert run_ours("vertex-default", "claude-sonnet-5-5", "plain") == {"text": "It is 09:30."}
    assert [request.headers["authorization"] for request in seen] == [f"Bearer {token}" for token in tokens]
    assert len(tokens) == 2 and "/projects/from-key/" in seen[0].path
    print("ok: a service account's token is refreshed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
