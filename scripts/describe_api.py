"""Writes the type stubs and docs/support.md from the package as it runs.

    sporeling run scripts/describe_api.py [--check]

With `--check` it writes nothing, and fails if a file is out of date.
"""

import argparse
from pathlib import Path

from api import stubs, support

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--check", action="store_true")
    wanted: dict[Path, str | None] = {
        path: None
        for path in (ROOT / "python").rglob("*.pyi")
        if path.read_text(encoding="utf-8").startswith(stubs.HEADER)
    }
    wanted |= {ROOT / "python" / path: text for path, text in stubs.files().items()}
    wanted[ROOT / "docs/support.md"] = support.page()
    stale = {
        path: text
        for path, text in wanted.items()
        if not path.exists() or path.read_text(encoding="utf-8") != text
    }
    if parser.parse_args().check and stale:
        names = ", ".join(str(path.relative_to(ROOT)) for path in stale)
        raise SystemExit(f"Out of date: {names}. Run: sporeling run scripts/describe_api.py")
    for path, text in stale.items():
        path.unlink() if text is None else path.write_text(text, encoding="utf-8")
        print("removed" if text is None else "wrote", path.relative_to(ROOT))


if __name__ == "__main__":
    main()
