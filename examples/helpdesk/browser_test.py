"""Drives the helpdesk in Chromium, with the scripted model.

Usage: browser_test.py PROGRAM [SCREENSHOT], with a Postgres URL in TOOLWRIGHT_POSTGRES.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

MARKUP: str = "<img/src=x/onerror=alert(1)><b>bold</b>"


@contextmanager
def serving(folder: Path, **variables: str) -> Iterator[str]:
    """A server that ends as in a crash. Its environment has no key."""
    environment = {"HELPDESK_PORT": "0", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9", **variables}
    with subprocess.Popen([Path(sys.argv[1]).resolve()], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def refunded(folder: Path) -> int:
    with closing(sqlite3.connect(folder / "helpdesk-orders.db")) as orders:
        return orders.execute("SELECT sum(refunded_cents) FROM orders").fetchone()[0]


def ask(page: Page, text: str) -> None:
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    page.get_by_label("Your message").fill(text)
    page.get_by_role("button", name="Send").click()


def await_answer(page: Page, text: str) -> None:
    expect(page.locator(".text").last).to_contain_text(text)
    expect(page.get_by_role("button", name="Send")).to_be_enabled()


def check_streaming_and_markup(page: Page, folder: Path) -> None:
    with serving(folder) as url:
        page.goto(url)
        expect(page.get_by_text("a scripted model answers")).to_be_visible()
        expect(page.locator("#cost")).to_have_text("$0.0000")
        # Each state of the log is kept, since progress is gone when the call ends.
        page.evaluate("""() => {
            window.states = [];
            const log = document.getElementById("log");
            new MutationObserver(() => states.push(log.textContent)).observe(log, { childList: true, subtree: true });
        }""")
        ask(page, "Where is A-1043?")
        await_answer(page, "Teapot: on its way.")
        states: list[str] = page.evaluate("states")
        assert any(state.endswith("Asking the driver (2 of 2)") for state in states), states
        assert any(state.endswith("I will ask ") or state.endswith("The shop says: ") for state in states), states
        expect(page.locator("#cost")).not_to_have_text("$0.0000")

        ask(page, f"Where is {MARKUP}")
        await_answer(page, f"no order {MARKUP}")
        for kind in ("user", "call", "status"):
            expect(page.locator(f".{kind}").last).to_contain_text(MARKUP)
        expect(page.locator("#log img, #log b")).to_have_count(0)

        ask(page, " ")
        expect(page.get_by_role("alert")).to_have_text("Write something first.")
        page.get_by_label("Signed in as").select_option("demo-2")
        expect(page.locator("#log")).to_be_empty()
        ask(page, "Refund A-1042")
        page.get_by_role("button", name="Allow").click()
        await_answer(page, "no order A-1042")
        assert refunded(folder) == 0


def check_restart(page: Page, folder: Path) -> None:
    with serving(folder) as url:
        page.goto(url)
        ask(page, "Where is A-1043?")
        await_answer(page, "on its way")
        ask(page, "Refund A-1042")
        expect(page.get_by_role("button", name="Deny")).to_be_enabled()
        if len(sys.argv) > 2:
            page.screenshot(path=sys.argv[2])
        page.get_by_role("button", name="Deny").click()
        await_answer(page, "Our staff refused it.")
        ask(page, "Refund A-1042")
        expect(page.get_by_role("button", name="Allow")).to_be_enabled()
    assert refunded(folder) == 0
    with serving(folder) as url:
        page.goto(url)
        page.get_by_label("Refund $").fill("30")
        page.get_by_role("button", name="Allow").click()
        await_answer(page, "Refunded $30.00 for A-1042.")
    assert refunded(folder) == 3000


def check_two_copies(page: Page, folder: Path) -> None:
    chats = os.environ["TOOLWRIGHT_POSTGRES"]
    with serving(folder, HELPDESK_CHATS=chats) as first, serving(folder, HELPDESK_CHATS=chats) as second:
        page.goto(first)
        ask(page, "Refund A-1042")
        expect(page.get_by_role("button", name="Allow")).to_be_enabled()
        other = page.context.new_page()
        other.goto(second)
        other.get_by_role("button", name="Allow").click()
        await_answer(other, "Refunded $80.00")
        page.get_by_role("button", name="Allow").click()
        expect(page.get_by_role("alert")).to_have_text("That refund has been decided already.")
        await_answer(page, "Refunded $80.00")
    assert refunded(folder) == 8000


def main() -> None:
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for check in (check_streaming_and_markup, check_restart, check_two_copies):
            with tempfile.TemporaryDirectory() as folder, browser.new_context(viewport={"width": 760, "height": 620}) as context:
                errors: list[Exception] = []
                page = context.new_page()
                page.on("pageerror", lambda error, errors=errors: errors.append(error))
                check(page, Path(folder))
                assert not errors, errors
            print(f"ok: {check.__name__}")


if __name__ == "__main__":
    main()
