"""Fails if a folder of the core or the runtime imports one above it, or if two modules import each other."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]

ROOT: Path = Path(__file__).resolve().parent.parent
# Each may import those before it.
LAYERS: list[str] = [
    "util", "rules", "stored", "schema", "content", "wire", "tool", "toolbox",
    "turn", "adapter", "paging", "conversation", "store", "window", "transport", "runner", "translate", "client", "internal",
]  # fmt: skip
# It holds pointers to the code of higher layers, and calls none.
POINTERS: Module = ("tool", "linked")


def module_of(file: Path, source: Path) -> Module:
    parts = file.relative_to(source).with_suffix("").parts
    return parts[:-1] if parts[-1] in ("mod", "lib") else parts


def imported_paths(file: Path, module: Module) -> Iterator[Module]:
    """The full path of each private `use` within the crate. A re-export uses nothing."""
    for base, names in re.findall(r"^use ((?:crate|self|super)(?:::\w+)*)::(\{[^}]*\}|\w+);", file.read_text(), re.M):
        first, *rest = base.split("::")
        start = {"crate": (), "self": module, "super": module[:-1]}[first]
        for name in re.findall(r"\w+", names):
            yield (*start, *rest, name)


def problems_in(source: Path) -> Iterator[str]:
    files = {module_of(file, source): file for file in source.rglob("*.rs")}
    imports: set[tuple[Module, Module]] = set()
    for module, file in files.items():
        if module == POINTERS:
            continue
        for path in imported_paths(file, module):
            target = max((known for known in files if path[: len(known)] == known), key=len)
            imports.add((module, target))
            if source.parent.name in ("core", "runtime") and module and path[0] not in LAYERS[: LAYERS.index(module[0]) + 1]:
                yield f"{file} imports {'::'.join(path)}; import by module path, from a lower layer"
    for one, other in sorted(imports):
        if one < other and (other, one) in imports:
            yield f"{files[one]} and {files[other]} import each other; move what they share to a third file"


if __name__ == "__main__":
    problems: list[str] = [problem for crate in ("macros", "core", "runtime", "builtins", "mcp", "rig", "sql", "testing", "web") for problem in problems_in(ROOT / crate / "src")]
    print("\n".join(problems) or "ok: the imports point one way")
    sys.exit(1 if problems else 0)
