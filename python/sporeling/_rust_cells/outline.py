"""Writes the `engine` package that cells depend on.

For the compiler it only names the library that is built already, so no `:dep` or `:opt` compiles
the engine again. But evcxr learns the types of variables from rust-analyzer, which needs source.
For it alone, the package depends on copies of the few crates whose types a cell can meet.
"""

import json
import shutil
from pathlib import Path
from typing import Any

# Both the library's name and a `cfg` that only the compiler is given.
PREBUILT = "prebuilt"
# Each crate, and its dependencies by the names that its source uses.
_OUTLINED: dict[str, dict[str, str]] = {
    "sporeling_cell_library": {"engine": "sporeling_engine"},
    "sporeling_engine": {"devices": "sporeling_devices", "ndarray": "ndarray"},
    "sporeling_devices": {"half": "half"},
    "ndarray": {"num_traits": "num_traits"},
    "half": {},
    "num_traits": {},
}


def write(folder: Path, crates: list[dict[str, Any]]) -> None:
    """`crates` are cargo's records of the library's build."""
    by_name = {crate["target"]["name"]: crate for crate in crates}
    for name, dependencies in _OUTLINED.items():
        target, features = by_name[name]["target"], by_name[name]["features"]
        features = [feature for feature in features if feature != "default"]
        shutil.copytree(Path(target["src_path"]).parent, folder.parent / name / "src")
        lines = ["[features]", f"default = {json.dumps(features)}"]
        lines += [f"{json.dumps(feature)} = []" for feature in features]
        lines += ["[dependencies]", *(_dependency(*entry) for entry in dependencies.items())]
        _write_manifest(folder.parent / name, target["edition"], lines)

    (folder / "src").mkdir(parents=True)
    (folder / "src/lib.rs").write_text(f"pub use {PREBUILT}::*;\n")
    library = _dependency(PREBUILT, "sporeling_cell_library")
    _write_manifest(folder, "2024", [f"[target.'cfg(not({PREBUILT}))'.dependencies]", library])


def _dependency(alias: str, name: str) -> str:
    return f'{alias} = {{ package = "{name}", path = "../{name}" }}'


def _write_manifest(folder: Path, edition: str, lines: list[str]) -> None:
    package = ["[package]", f'name = "{folder.name}"', f'edition = "{edition}"']
    (folder / "Cargo.toml").write_text("\n".join([*package, *lines, ""]))
