"""Every notebook in examples/ runs from top to bottom."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[2] / "examples").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebook_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert notebook.metadata.kernelspec.name == "sporeling"
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.validate(notebook)
    assert "runs eagerly" not in str([cell.get("outputs") for cell in notebook.cells])
    assert any(cell.get("outputs") for cell in notebook.cells)
