"""Drives the helpdesk in Chromium, with the scripted model and with a mock of the API.

Usage: browser_test.py PROGRAM [SCREENSHOT], with a Postgres URL in TOOLWRIGHT_POSTGRES.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from threading import Thread

from playwright.sync_api import Locator, Page, expect, sync_playwright

MARKUP: str = "<img/src=x/onerror=alert(1)><b>bold</b>"
DONE: str = "anything else?"


@contextmanager
def serving(folder: Path, **variables: str) -> Iterator[str]:
    """A server that ends as in a crash. It inherits no variable, and so no key."""
    environment = {"HELPDESK_PORT": "0", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9", **variables}
    with subprocess.Popen([Path(sys.argv[1]).resolve()], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@contextmanager
def mock_api() -> Iterator[tuple[str, Queue[str | None]]]:
    """Holds each request until the queue has its answer: a text, or `None` for a 529."""
    answers: Queue[str | None] = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            text = answers.get()
            if text is None:
                status, body = 529, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
            else:
                content = [{"type": "text", "text": text}] if text else []
                status, body = 200, {"type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn"}
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", answers
        finally:
            server.shutdown()


def refunded(folder: Path) -> dict[str, int]:
    with closing(sqlite3.connect(folder / "helpdesk-orders.db")) as orders:
        return dict(orders.execute("SELECT id, refunded_cents FROM orders WHERE refunded_cents > 0"))


def tab(page: Page, url: str) -> Page:
    other = page.context.new_page()
    other.goto(url)
    return other


def ask(page: Page, text: str) -> None:
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    page.get_by_label("Your message").fill(text)
    page.get_by_role("button", name="Send").click()


def await_answer(page: Page, text: str = DONE) -> None:
    expect(page.locator(".text").last).to_contain_text(text)
    expect(page.get_by_role("button", name="Send")).to_be_visible()


def form(staff: Page, order: str) -> Locator:
    return staff.get_by_role("form", name=order)


def press(staff: Page, order: str, button: str) -> None:
    form(staff, order).get_by_role("button", name=button).click()


def check_words_markup_and_limits(page: Page, folder: Path) -> None:
    with serving(folder) as url:
        page.set_viewport_size({"width": 390, "height": 620})
        page.goto(url)
        expect(page.get_by_text("Refund A-1042")).to_be_visible()
        for question in ("Where is my order?", "where is a-1043!", MARKUP):
            ask(page, question)
            expect(page.locator(".user").last).to_have_text(question)
            await_answer(page)
        expect(page.get_by_text("Teapot (A-1043): on its way.")).to_have_count(2)
        expect(page.get_by_role("row", name="A-1043").first).to_contain_text("$24.50")
        expect(page.locator("#log img, #log b")).to_have_count(0)
        assert "{" not in page.locator("#log").inner_text()
        expect(page.get_by_label("Your message")).to_be_focused()

        for text, words in ((" ", "Write something first."), ("x" * 5000, "The limit is 4000 bytes")):
            ask(page, text)
            expect(page.get_by_role("alert")).to_contain_text(words)
        page.reload()
        expect(page.locator(".text").last).to_be_in_viewport()
        page.get_by_role("button", name="New chat").click()
        expect(page.locator("#log")).to_be_empty()


def check_two_accounts_in_two_tabs(page: Page, folder: Path) -> None:
    with serving(folder) as url:
        page.goto(f"{url}/?account=demo-2")
        ask(page, "Refund B-2001")
        other, staff = tab(page, f"{url}/?account=demo-1"), tab(page, f"{url}/staff")
        ask(other, "Refund A-1042")
        expect(form(staff, "A-1042")).to_be_visible()
        press(staff, "B-2001", "Allow")
        await_answer(page)
        expect(page.get_by_text("Refunded $59.00 for B-2001.")).to_be_visible()
        expect(page.get_by_text("A-1042")).to_have_count(0)
        expect(other.get_by_text("waits for our staff")).to_be_visible()
        assert refunded(folder) == {"B-2001": 5900}
        assert page.request.get(f"{url}/api/refunds", headers={"x-demo-account": "demo-1"}).status == 403


def check_changed_amounts_of_two_refunds(page: Page, folder: Path) -> None:
    with serving(folder) as url:
        page.goto(url)
        ask(page, "Refund A-1042 and A-1043")
        staff = tab(page, f"{url}/staff")
        staff.set_viewport_size({"width": 390, "height": 620})
        expect(form(staff, "A-1042")).to_contain_text("total $80.00")
        expect(form(staff, "A-1042").get_by_role("button", name="Deny")).to_be_in_viewport(ratio=1)
        amount = form(staff, "A-1042").get_by_label("Refund $")

        # Too much is refused by the form, and without its limit by the server.
        amount.fill("100")
        press(staff, "A-1042", "Allow")
        assert not amount.evaluate("input => input.validity.valid")
        amount.evaluate("input => input.removeAttribute('max')")
        press(staff, "A-1042", "Allow")
        expect(form(staff, "A-1042")).to_contain_text("from $0.01 to $80.00")

        amount.fill("30")
        ask(page, "Hurry, please.")
        expect(page.get_by_role("status")).to_contain_text("once our staff have decided")
        press(staff, "A-1043", "Deny")
        expect(page.get_by_text("The refund for A-1043 was declined.")).to_be_visible()
        press(staff, "A-1042", "Allow")
        expect(staff.get_by_role("status")).to_be_focused()
        await_answer(page)
        expect(page.get_by_text("Refunded $30.00 for A-1042.")).to_be_visible()
        assert refunded(folder) == {"A-1042": 3000}


def check_reload_and_stop(page: Page, folder: Path) -> None:
    with serving(folder) as url:
        page.goto(url)
        ask(page, "Where is A-1043?")
        expect(page.get_by_text("Asking the depot")).to_be_visible()
        page.reload()
        expect(page.get_by_text("Asking the")).to_be_visible()
        expect(page.locator(".failed")).to_have_count(0)
        await_answer(page)
        expect(page.get_by_text("Teapot (A-1043): on its way.")).to_be_visible()

        ask(page, "Where is A-1042?")
        expect(page.get_by_text("Asking the depot")).to_be_visible()
        page.get_by_role("button", name="Stop").click()
        await_answer(page, "I will ask the carrier.")
        page.get_by_role("button", name="New chat").click()
        expect(page.locator("#log")).to_be_empty()
        ask(page, "Refund A-1042")
        expect(page.locator(".user")).to_be_visible()
        page.reload()
        expect(page.get_by_text("waits for our staff")).to_be_visible()
        if len(sys.argv) > 2:
            page.screenshot(path=sys.argv[2])


def check_a_model_that_is_busy_is_silent_or_hangs(page: Page, folder: Path) -> None:
    with mock_api() as (api, answers), serving(folder, ANTHROPIC_BASE_URL=api, ANTHROPIC_API_KEY="mock") as url:
        page.goto(url)
        answers.put(None)
        ask(page, "Hello")
        expect(page.get_by_role("status")).to_contain_text("The model is busy")
        answers.put("Good day.")
        await_answer(page, "Good day.")
        expect(page.get_by_role("status")).to_be_empty()

        answers.put("")
        ask(page, "Are you there?")
        expect(page.get_by_role("alert")).to_contain_text("Write again")

        ask(page, "Well?")
        expect(page.locator(".user").last).to_have_text("Well?")
        expect(page.get_by_role("status")).to_contain_text("at work")
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("button", name="Send")).to_be_visible()
        expect(page.get_by_role("status")).to_be_empty()
        expect(page.get_by_role("alert")).to_be_empty()


def check_crashes(page: Page, folder: Path) -> None:
    with serving(folder) as url:
        page.goto(url)
        ask(page, "Where is A-1043?")
        expect(page.get_by_text("Asking the depot")).to_be_visible()
    port = url.rsplit(":", 1)[1]
    expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")
    with serving(folder, HELPDESK_PORT=port):
        await_answer(page)
        expect(page.get_by_role("alert")).to_be_empty()
        ask(page, "Refund A-1042")
        expect(page.get_by_text("waits for our staff")).to_be_visible()
        expect(page.get_by_role("button", name="Send")).to_be_visible()
    with serving(folder, HELPDESK_PORT=port):
        press(tab(page, f"{url}/staff"), "A-1042", "Allow")
        expect(page.get_by_text("Refunded $80.00 for A-1042.")).to_be_visible()
    assert refunded(folder) == {"A-1042": 8000}


def check_two_copies(page: Page, folder: Path) -> None:
    chats = os.environ["TOOLWRIGHT_POSTGRES"]
    with serving(folder, HELPDESK_CHATS=chats) as first, serving(folder, HELPDESK_CHATS=chats) as second:
        page.goto(first)
        ask(page, "Refund A-1042")
        staff = tab(page, f"{second}/staff")
        with staff.expect_request(lambda request: request.method == "POST") as sent:
            press(staff, "A-1042", "Allow")
        await_answer(page)
        again = page.request.post(f"{first}/api/refunds", headers={"x-demo-account": "staff"}, data=sent.value.post_data_json)
        assert (again.status, again.text()) == (409, "That refund no longer waits for a decision.")
    assert refunded(folder) == {"A-1042": 8000}


def main() -> None:
    expect.set_options(timeout=30_000)
    checks = [check for name, check in globals().items() if name.startswith("check_")]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for check in checks:
            with tempfile.TemporaryDirectory() as folder, browser.new_context(viewport={"width": 760, "height": 620}) as context:
                errors: list[object] = []
                context.on("weberror", lambda error, errors=errors: errors.append(error.error))
                check(context.new_page(), Path(folder))
                assert not errors, errors
            print(f"ok: {check.__name__}", flush=True)


if __name__ == "__main__":
    main()
