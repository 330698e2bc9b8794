import json
from itertools import count

import pytest

import sporeling as ms
from sporeling import _dump


@pytest.fixture(params=["eager", "graph"])
def execution(request, clean_context):
    ms.set_context(mode=ms.GRAPH_MODE if request.param == "graph" else ms.PYNATIVE_MODE)
    return request.param


@pytest.fixture
def start_dump(tmp_path, monkeypatch):
    """Turns a new dump on, and gives its folder. A setting of `...` is left out."""
    numbers = count()

    def start_dump(e2e=None, encode=str.encode, **changes):
        folder = tmp_path / f"dump é.{next(numbers)}"
        settings = {"dump_mode": 0, "path": str(folder), "net_name": "Net", "iteration": "all"}
        settings |= {"input_output": 0, "kernels": [], "support_device": list(range(8))}
        settings |= {"op_debug_mode": 0, **changes}
        config = {"common_dump_settings": {k: v for k, v in settings.items() if v is not ...}}
        if e2e is not None:
            config["e2e_dump_settings"] = e2e
        file = folder.with_name(f"{folder.name}.json")
        file.write_bytes(encode(json.dumps(config, indent=1, ensure_ascii=False)))
        monkeypatch.setenv("MINDSPORE_DUMP_CONFIG", str(file))
        return folder

    yield start_dump
    monkeypatch.delenv("MINDSPORE_DUMP_CONFIG", raising=False)
    assert not _dump.is_due()
