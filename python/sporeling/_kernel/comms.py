"""Connects the `comm` package, on which widgets are built, to the notebook."""

import json
from typing import Any

import comm
from comm.base_comm import BaseComm

from sporeling._kernel import encoding, frontend


class Comm(BaseComm):
    def publish_msg(
        self,
        msg_type: str,
        data: Any = None,
        metadata: Any = None,
        buffers: Any = None,
        **keys: Any,
    ) -> None:
        if frontend.kernel:
            frontend.kernel.comm(
                msg_type.removeprefix("comm_"),
                self.comm_id,
                (self.target_name, self.target_module),
                encoding.texts(data, metadata),
                [memoryview(buffer).tobytes() for buffer in buffers or ()],
            )


class KernelView:
    """`get_ipython().kernel`, by which libraries know a notebook and reach its comms."""

    def __init__(self) -> None:
        comm.create_comm = Comm
        self.comm_manager = comm.get_comm_manager()

    def get_parent(self, channel: str | None = None) -> dict[str, Any]:
        """The request that this thread's output belongs to."""
        header = json.loads(frontend.kernel.cause()) if frontend.kernel else {}
        return {"header": header} if header else {}

    def deliver(
        self,
        action: str,
        comm_id: str,
        target: str | None,
        data: str,
        metadata: str,
        buffers: list[bytes],
    ) -> None:
        header = self.get_parent().get("header", {})
        content = {"comm_id": comm_id, "data": json.loads(data)}
        message = {
            "header": header,
            "msg_id": header.get("msg_id"),
            "msg_type": f"comm_{action}",
            "parent_header": {},
            "metadata": json.loads(metadata),
            "content": content if target is None else {**content, "target_name": target},
            "buffers": [memoryview(buffer) for buffer in buffers],
        }
        getattr(self.comm_manager, f"comm_{action}")(None, None, message)
