"""Every notebook in examples/ runs from top to bottom."""

import asyncio
from pathlib import Path

import nbformat
import pytest
import zmq
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[2] / "examples").glob("*.ipynb"))


async def execute(client):
    """nbclient can miss a reply that comes while it sends a widget's state, until it looks again.

    See https://github.com/jupyter/nbclient/issues/312.
    """
    run = asyncio.create_task(client.async_execute())
    while not (await asyncio.wait([run], timeout=0.5))[0]:
        if client.kc and client.code_cells_executed and client.kc.shell_channel.socket:
            client.kc.shell_channel.socket.get(zmq.EVENTS)
    await run


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebook_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert notebook.metadata.kernelspec.name == "sporeling"
    asyncio.run(execute(NotebookClient(notebook, resources={"metadata": {"path": tmp_path}})))
    nbformat.validate(notebook)
    assert "runs eagerly" not in str([cell.get("outputs") for cell in notebook.cells])
    assert any(cell.get("outputs") for cell in notebook.cells)
