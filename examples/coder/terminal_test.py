"""Drives the coder through a pseudo-terminal, with its scripted model.

Usage: terminal_test.py PROGRAM
"""

import os
import pty
import select
import sys
import tempfile
import time
from pathlib import Path

CTRL_C: str = "\x03"
CTRL_D: str = "\x04"
QUESTION: str = "or say why not: "
PROMPT: str = "> "


class Terminal:
    def __init__(self, program: Path, project: Path, home: Path) -> None:
        environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "CODER_HOME": str(home), "ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}
        self.unread: str = ""
        self.process, self.descriptor = pty.fork()
        if self.process == 0:
            os.chdir(project)
            os.execve(program, [program], environment)

    def expect(self, *texts: str) -> str:
        """Waits for each in turn, and returns all that came up to the last."""
        seen, deadline = "", time.monotonic() + 30
        for text in texts:
            while text not in self.unread:
                is_ready = select.select([self.descriptor], [], [], max(0, deadline - time.monotonic()))[0]
                assert is_ready, f"{text!r} did not come after {seen + self.unread!r}"
                self.unread += os.read(self.descriptor, 4096).decode(errors="replace")
            before, _, self.unread = self.unread.partition(text)
            seen += before + text
        return seen

    def type(self, keys: str) -> None:
        os.write(self.descriptor, keys.encode())

    def quit(self) -> None:
        self.type(CTRL_D)
        assert os.waitpid(self.process, 0)[1] == 0


def check_approvals(terminal: Terminal, project: Path) -> None:
    terminal.expect("the model is a script", "+++ hello.sh", "+echo Hello, world", QUESTION)
    assert not (project / "hello.sh").exists()
    terminal.type("a\r")
    terminal.expect("$ sh hello.sh", QUESTION)
    terminal.type("a\r")
    terminal.expect("Hello, world", "all is well", "tokens so far", PROMPT)

    terminal.type("Again.\r")
    assert QUESTION not in terminal.expect("all is well", "tokens so far", PROMPT)
    terminal.type("$ sh hello.sh; touch stretched\r")
    terminal.expect(QUESTION)
    terminal.type("Not that.\r")
    terminal.expect("Not that.", "I will leave it", PROMPT)
    assert not (project / "stretched").exists()

    terminal.type("$ echo $((6 * 7))nd; sleep 1\r")
    terminal.expect(QUESTION)
    terminal.type("y\r")
    terminal.expect("42nd")
    terminal.type("$ touch unseen\ry\r")
    terminal.expect("all is well", "* bash touch unseen", QUESTION)
    terminal.type("Not unseen.\r")
    terminal.expect("I will leave it", PROMPT)
    assert not (project / "unseen").exists()

    terminal.type("$ printf '\\033[2Jcleared'\r")
    terminal.expect(QUESTION)
    terminal.type("y\r")
    assert "\x1b[2J" not in terminal.expect("[2Jcleared", "tokens so far", PROMPT)


def check_ctrl_c(terminal: Terminal, project: Path) -> None:
    for _ in range(2):
        terminal.type("$ sleep 600 & echo $! > pid; echo $((6 * 7))nd; wait\r")
        terminal.expect(QUESTION)
        terminal.type("y\r")
        terminal.expect("42nd")
        terminal.type(CTRL_C)
        terminal.expect("Stopped: Cancelled", PROMPT)
        stat = Path("/proc", (project / "pid").read_text().strip(), "stat")
        assert not stat.exists() or ") Z " in stat.read_text()

    terminal.type("$ touch dropped\r")
    terminal.expect(QUESTION)
    terminal.type(CTRL_C)
    terminal.expect(PROMPT)
    terminal.type("Again.\r")
    terminal.expect("all is well", PROMPT)
    assert not (project / "dropped").exists()


def main(program: Path, project: Path, home: Path) -> None:
    terminal = Terminal(program, project, home)
    check_approvals(terminal, project)
    check_ctrl_c(terminal, project)
    terminal.type("$ touch tomorrow\r")
    terminal.expect(QUESTION)
    terminal.quit()

    terminal = Terminal(program, project, home)
    terminal.expect("Resumed", "$ touch tomorrow", QUESTION)
    terminal.type("y\r")
    terminal.expect("all is well", PROMPT)
    terminal.quit()
    assert (project / "tomorrow").exists()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory("?%41 é") as home:
        main(Path(sys.argv[1]).resolve(), Path(project), Path(home))
    print("ok: coder")
