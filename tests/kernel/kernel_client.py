"""A real kernel behind `jupyter_client`. It waits for messages, never for a time."""

import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from jupyter_client import KernelManager

COMMAND = [sys.executable, "-m", "sporeling"]
PATIENCE = 60  # seconds; only a failing test waits this long


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def is_running(process_id):
    try:
        os.kill(process_id, 0)
        status = Path(f"/proc/{process_id}/stat")
        return sys.platform != "linux" or ") Z " not in status.read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False


@dataclass
class Answer:
    """The reply to a request, and what was published for it between `busy` and `idle`."""

    reply: dict
    messages: list

    def of(self, kind):
        return [message["content"] for message in self.messages if message["msg_type"] == kind]

    def text(self, stream="stdout"):
        return "".join(part["text"] for part in self.of("stream") if part["name"] == stream)

    @property
    def kinds(self):
        return [m["msg_type"] for m in self.messages if m["msg_type"] != "execute_input"]

    @property
    def value(self):
        assert self.reply["status"] == "ok", self.reply
        (result,) = self.of("execute_result")
        return result["data"]["text/plain"]

    @property
    def traceback(self):
        (error,) = self.of("error")
        return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error["traceback"]))


class Kernel:
    def __init__(self, folder, **options):
        self.folder = folder
        self._log = folder / "kernel.log"
        self.manager = KernelManager(kernel_name="sporeling", **options)
        self._log_file = self._log.open("w")
        self.manager.start_kernel(cwd=folder, stderr=self._log_file)
        self.connect()

    def connect(self):
        self.process = self.manager.provisioner.process
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE)

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)
        self._log_file.close()

    def log(self):
        return self._log.read_text().splitlines()

    def run(self, code, **options):
        return self.answer(self.start(code, **options))

    def start(self, code, **options):
        return self.client.execute(dedent(code), **options)

    def start_and_wait(self, code):
        """Returns once the cell has printed something."""
        request = self.start(code)
        self.published(request, "stream")
        return request

    def send(self, kind, content, channel="shell", buffers=None):
        message = self.client.session.msg(kind, content)
        socket = getattr(self.client, f"{channel}_channel").socket
        self.client.session.send(socket, message, buffers=buffers)
        return message["header"]["msg_id"]

    def ask(self, kind, channel="shell", **content):
        return self.reply(self.send(f"{kind}_request", content, channel), channel)

    def answer(self, request):
        messages = self.outputs(request)
        return Answer(self.reply(request), messages)

    def reply(self, request, channel="shell"):
        return next(self._messages(request, channel))["content"]

    def outputs(self, request):
        found = []
        for message in self._messages(request, "iopub"):
            if message["msg_type"] != "status":
                found.append(message)
            elif message["content"]["execution_state"] == "idle":
                return found

    def published(self, request, kind):
        return next(m for m in self._messages(request, "iopub") if m["msg_type"] == kind)["content"]

    def _messages(self, request, channel):
        while True:
            message = getattr(self.client, f"get_{channel}_msg")(timeout=PATIENCE)
            if message["parent_header"].get("msg_id") == request:
                yield message
