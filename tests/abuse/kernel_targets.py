"""The kernel's connection file, its messages, and the frames that carry them.

Each kernel listens on socket files in the working folder, and on no port. It inherits the guard's
log and its cap on memory.
"""

import contextlib
import hashlib
import hmac
import json
import os
import socket
import subprocess
import sys
import time
from itertools import count

import zmq
from mutation import NUMBERS, in_bytes, in_json, in_list, mutated
from target import Target, written

from sporeling import _native

PORTS = {"shell": 1, "control": 2, "stdin": 3, "iopub": 4, "hb": 5}
CONNECTION = {f"{name}_port": port for name, port in PORTS.items()}
CONNECTION |= {"key": "key", "signature_scheme": "hmac-sha256", "kernel_name": "sporeling"}
PATIENCE = 120
# From then on, every cell is `None`, whatever the fuzzer has made of it.
SET_UP = """
import comm
comm.get_comm_manager().register_target(
    "echo", lambda channel, _: channel.on_msg(lambda got: channel.send(got["content"]["data"]))
)
get_ipython().input_transformers_cleanup.insert(0, lambda lines: ["None\\n"])
"""
REQUESTS = {
    "execute_request": {"code": "1", "silent": False, "user_expressions": {"a": "[1, 'é']"}},
    "complete_request": {"code": "'é🍄'.sta", "cursor_pos": 8},
    "inspect_request": {"code": "len('é')", "cursor_pos": 2, "detail_level": 1},
    "is_complete_request": {"code": "for x in (1, 2):\n    x"},
    "history_request": {"hist_access_type": "range", "session": 0, "start": 1, "stop": 3}
    | {"n": 2, "pattern": "tail search*", "unique": True, "raw": True, "output": True},
    "comm_open": {"comm_id": "a", "target_name": "echo", "data": {"x": [1]}},
    "comm_msg": {"comm_id": "a", "data": {"x": [1, "é"]}},
    "comm_close": {"comm_id": "a", "data": {}},
    "comm_info_request": {"target_name": "echo"},
    "kernel_info_request": {},
    "input_reply": {"value": "é"},
}


class Connection(Target):
    """Every file names a folder that is not there, so one that is accepted fails to listen."""

    def prepare(self):
        self.sound = json.dumps(CONNECTION | {"transport": "ipc", "ip": "absent/kernel"}).encode()

    def feed(self, rng):
        data = mutated(self.sound, rng, in_json)
        with contextlib.suppress(ValueError, RecursionError, TypeError):
            given = json.loads(data.decode(errors="replace"), strict=False)
            where = dict(given).get("transport"), dict(given).get("ip")
            if where[0] == "tcp" or (isinstance(where[1], str) and where[1] != "absent/kernel"):
                return
        try:
            _native.Kernel(written("input.json", data))
        except OSError as error:
            if "cannot listen" not in str(error):
                raise


class Message(Target):
    """Messages are signed after they are changed, so they reach their handlers."""

    quick = 300

    def prepare(self):
        written("kernel.json", json.dumps(CONNECTION | {"transport": "ipc", "ip": "k"}).encode())
        os.environ["IPYTHONDIR"] = os.path.abspath("ipython")

    @contextlib.contextmanager
    def running(self):
        self.kernel = subprocess.Popen(
            [sys.executable, "-m", "sporeling", "kernel", "-f", "kernel.json"]
        )
        context, self.numbers = zmq.Context(), count()
        self.sockets = {name: context.socket(zmq.DEALER) for name in ("shell", "control", "stdin")}
        for name, each in self.sockets.items():
            each.connect(f"ipc://k-{PORTS[name]}")
        try:
            self.ask("shell", "execute_request", {"code": SET_UP})
            yield
        finally:
            self.kernel.kill()
            self.kernel.wait()
            context.destroy(0)

    def parts(self, kind, content):
        header = {"msg_id": str(next(self.numbers)), "msg_type": kind, "version": "5.3"}
        return [json.dumps(part).encode() for part in (header, {}, {"a": 1}, content)]

    def ask(self, channel, kind="kernel_info_request", content=None):
        """Returns once the kernel has answered this, and so has dealt with all before it."""
        parts, deadline = self.parts(kind, content or {}), time.monotonic() + PATIENCE
        # A changed message can equal a later one, which the kernel would drop as a replay.
        parts[2] = json.dumps({"nonce": os.urandom(16).hex()}).encode()
        self.sockets[channel].send_multipart(signed(parts))
        while True:
            assert self.kernel.poll() is None, f"The kernel ended with {self.kernel.returncode}."
            assert time.monotonic() < deadline, "The kernel hangs."
            if (
                self.sockets[channel].poll(100)
                and parts[0] in self.sockets[channel].recv_multipart()
            ):
                break

    def feed(self, rng):
        parts = self.parts(*rng.choice([*REQUESTS.items()]))
        at = rng.choice([0, 1, 2, 3, 3, 3, 3, 3])
        parts[at] = mutated(parts[at], rng, in_json)
        frames = [*signed(parts), *[rng.randbytes(4)] * rng.randrange(2)]
        if rng.random() < 0.1:
            frames = in_list(frames, rng) or [b""]
        elif rng.random() < 0.05:
            frames[1] = in_bytes(frames[1], rng)
        channel = rng.choice(["shell"] * 8 + ["control", "stdin"])
        self.sockets[channel].send_multipart(frames)
        self.ask("control" if channel == "control" else "shell")


def signed(parts):
    signature = hmac.new(b"key", b"".join(parts), hashlib.sha256).hexdigest()
    return [b"<IDS|MSG>", signature.encode(), *parts]


GREETING = b"\xff" + bytes(8) + b"\x7f\3\0" + b"NULL".ljust(52, b"\0")
MORE, LONG, COMMAND = 1, 2, 4


def frame(body, flags, length=None):
    if length is None and len(body) < 256:
        return bytes([flags, len(body)]) + body
    return bytes([flags | LONG]) + (len(body) if length is None else length).to_bytes(8) + body


def ready(kind):
    return frame(b"\5READY\x0bSocket-Type" + len(kind).to_bytes(4) + kind, COMMAND)


class Frame(Message):
    """What a client's connection brings if it is cut off or garbled."""

    def feed(self, rng):
        channel = rng.choice([*PORTS])
        bodies = [b"\1"] if channel == "iopub" else signed(self.parts("kernel_info_request", {}))
        frames = [frame(body, MORE * (at < len(bodies))) for at, body in enumerate(bodies, 1)]
        frames.insert(0, ready(b"SUB" if channel == "iopub" else b"DEALER"))
        at = rng.randrange(len(frames))
        match rng.randrange(4):
            case 0:
                frames[at] = frame(frames[at][2:], frames[at][0], rng.choice(NUMBERS))
            case 1:
                frames = in_list(frames, rng)
            case _:
                frames[at] = mutated(frames[at], rng, in_bytes)
        greeting = in_bytes(GREETING, rng) if rng.random() < 0.1 else GREETING
        with socket.socket(socket.AF_UNIX) as peer, contextlib.suppress(ConnectionError):
            peer.connect(f"k-{PORTS[channel]}")
            peer.sendall(greeting + b"".join(frames))
            self.ask("control")
            self.ask("control")
        self.ask("shell")
        # Whatever the connection held must go with it.
        assert len(os.listdir(f"/proc/{self.kernel.pid}/fd")) < 200, "Connections stay open."
