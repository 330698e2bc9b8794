"""`import mindspore` inside the command."""

import sys

import pytest


@pytest.fixture
def prints(sporeling):
    def prints(code):
        found = sporeling("run", "-c", code)
        assert (found.returncode, found.stderr) == (0, "")
        return found.stdout.strip()

    return prints


def test_every_module_is_the_same_object_under_both_names(prints):
    code = """
import importlib, pkgutil, sys
assert 'mindspore' not in sys.modules
import mindspore
names = [found.name for found in pkgutil.walk_packages(mindspore.__path__, 'mindspore.')]
for name in ['mindspore', *(name for name in names if '._' not in name)]:
    real = name.replace('mindspore', 'sporeling')
    module = importlib.import_module(name)
    assert module is importlib.import_module(real) and module.__spec__.name.startswith('sporeling')
print('mindspore.context' in names)
"""
    assert prints(code) == "True"


def test_the_second_name_does_not_overwrite_an_export(prints, tmp_path):
    (tmp_path / "extra").mkdir()
    (tmp_path / "extra/__init__.py").write_text("from .tool import tool")
    (tmp_path / "extra/tool.py").write_text("def tool(): return 'function'")
    code = """
import mindspore, sporeling
sporeling.__path__.append('.')
import sporeling.extra
import mindspore.extra.tool
print(mindspore.extra.tool())
"""
    assert prints(code) == "function"


def test_the_alias_wins_over_an_installed_mindspore(run, prints, tmp_path):
    (tmp_path / "mindspore").mkdir()
    (tmp_path / "mindspore/__init__.py").touch()
    code = "import sporeling, mindspore; print(mindspore.__name__)"
    assert prints(code) == "sporeling"
    assert run(sys.executable, "-c", code).stdout == "mindspore\n"


def test_a_missing_module_is_named(prints):
    code = """
try:
    import mindspore.contxt.more
except ModuleNotFoundError as error:
    print(error.name, error)
"""
    assert prints(code) == (
        "mindspore.contxt No module named 'mindspore.contxt': here 'mindspore' is Sporeling, "
        "which does not provide it. Did you mean 'mindspore.context'?"
    )


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_child_processes_get_the_alias(sporeling, tmp_path, method):
    (tmp_path / "program.py").write_text(f"""
import multiprocessing
import mindspore

def report():
    print(mindspore.__name__)

if __name__ == '__main__':
    child = multiprocessing.get_context({method!r}).Process(target=report)
    child.start()
    child.join()
""")
    found = sporeling("run", "program.py")
    assert (found.stdout, found.stderr) == ("sporeling\n", "")
