"""The playground's console on the native build, in a process that it can take over."""

import json
import subprocess
import sys

import pytest

DRIVER = """
import json, sys
from sporeling._playground.console import Console

class Host:
    def write(self, stream, text):
        shown[stream] += text
    def show(self, number, html, text):
        shown["pictures"][number] = {"html": html, "text": text}

requests, answers, console = sys.stdin, sys.stdout, Console(Host())
for request in requests:
    shown = {"stdout": "", "stderr": "", "pictures": {}}
    method, *arguments = json.loads(request)
    answer = json.loads(getattr(console, method)(*arguments))
    shown["pictures"] = list(shown["pictures"].values())
    print(json.dumps([answer, shown]), file=answers, flush=True)
"""


class Remote:
    def __init__(self, process):
        self.process = process

    def ask(self, method, *arguments):
        print(json.dumps([method, *arguments]), file=self.process.stdin, flush=True)
        answer, self.shown = json.loads(self.process.stdout.readline())
        return answer

    def run(self, source, method="run_program"):
        """Gives what it printed. It must not fail."""
        assert (failure := self.ask(method, source)) is None, failure["traceback"]
        return self.shown["stdout"]

    def enter(self, source):
        return self.run(source, "run_entry")


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with subprocess.Popen(
        [sys.executable, "-c", DRIVER],
        cwd=tmp_path_factory.mktemp("playground"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield Remote(process)
