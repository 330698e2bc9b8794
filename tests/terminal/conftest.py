"""Starts the real command, on pipes or on a pseudo-terminal, in a home folder of its own."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pexpect
import pyte
import pytest

COMMAND = [sys.executable, "-m", "sporeling"]
PATIENCE = 60  # seconds; only a failing test waits this long
PROMPT = re.compile(r"\[[^\]]*\] >>>")


@pytest.fixture
def environment(tmp_path):
    personal = ("NO_COLOR", "XDG_", "SPORELING_", "IPYTHONDIR", "COLUMNS", "LINES")
    personal += ("PYTHONDEVMODE", "PYTHONUNBUFFERED")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(personal)}
    return inherited | {"HOME": str(tmp_path), "TERM": "xterm", "PYTHONUTF8": "1"}


@pytest.fixture
def run(tmp_path, environment):
    """Runs a command line to its end."""

    def run(*words, stdin="", **variables):
        return subprocess.run(
            words,
            input=stdin,
            cwd=tmp_path,
            env=environment | variables,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    return run


@pytest.fixture
def sporeling(run):
    return lambda *arguments, **options: run(*COMMAND, *arguments, **options)


@pytest.fixture
def open_repl(tmp_path, environment):
    terminals = []

    def open_repl(**variables):
        terminals.append(Terminal(tmp_path, environment | variables))
        terminals[-1].wait_for_prompt()
        return terminals[-1]

    yield open_repl
    for terminal in terminals:
        terminal.process.close(force=True)


@pytest.fixture
def repl(open_repl):
    return open_repl()


class Terminal:
    """The REPL behind a terminal emulator. It waits for what the screen shows, never for a time."""

    def __init__(self, folder, environment):
        size = rows, columns = 200, 100
        self.process = pexpect.spawn(
            COMMAND[0], COMMAND[1:], cwd=folder, env=environment, dimensions=size
        )
        self.process.delaybeforesend = None
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.received = b""

    @property
    def lines(self):
        """The rows down to the cursor's, and any text below it."""
        rows = [self.screen.buffer[y] for y in range(self.screen.lines)]
        lines = ["".join(row[x].data for x in range(max(row, default=-1) + 1)) for row in rows]
        lines = [line.rstrip() for line in lines]
        while len(lines) > self.screen.cursor.y + 1 and not lines[-1]:
            lines.pop()
        return lines

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def before_cursor(self):
        cursor = self.screen.cursor
        return "".join(self.screen.buffer[cursor.y][x].data for x in range(cursor.x))

    def colour_of(self, word):
        """On the cursor's row."""
        return self.screen.buffer[self.screen.cursor.y][self.before_cursor.index(word)].fg

    def send(self, keys):
        self.process.send(keys)

    def paste(self, text):
        self.send("\x1b[200~" + text.replace("\n", "\r") + "\x1b[201~")

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"the screen stays at:\n{self.text}"
            try:
                data = self.process.read_nonblocking(65536, timeout=0.1)
            except pexpect.TIMEOUT:
                continue
            except pexpect.EOF:
                raise AssertionError(f"the REPL ended at:\n{self.text}") from None
            self.received += data
            self.stream.feed(data)

    def wait_until_reading(self):
        """The driver echoes keys by itself, so the screen cannot tell."""
        stat = Path(f"/proc/{self.process.pid}/stat")
        self.wait(lambda: not stat.exists() or stat.read_text().rpartition(") ")[2][0] == "S")

    def wait_for_line(self, line):
        self.wait(lambda: line in self.lines)

    def wait_for_typed(self, text):
        self.wait(lambda: self.before_cursor.endswith(text))

    def wait_for_prompt(self, below=-1):
        self.wait(
            lambda: (
                self.screen.cursor.y > below
                and self.before_cursor.endswith(">>> ")
                and PROMPT.fullmatch(self.lines[-1])
            )
        )

    def press(self, keys):
        """Sends keys that end an entry, and gives the rows between here and the next prompt."""
        row = self.screen.cursor.y
        self.send(keys)
        self.wait_for_prompt(below=row)
        return self.lines[row + 1 : -1]

    def enter(self, line):
        """Runs one line, and gives its output."""
        return "\n".join(self.press(line + "\r"))

    def continue_with(self, keys, margin):
        """Sends keys that open a new line, and waits for that line's indentation."""
        row = self.screen.cursor.y
        self.send(keys)
        self.wait(lambda: self.screen.cursor.y > row and self.before_cursor == " " * margin)

    def exit_status(self):
        self.process.expect(pexpect.EOF, timeout=PATIENCE)
        return self.process.wait()
