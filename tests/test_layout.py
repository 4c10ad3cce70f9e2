"""Each folder imports only those above it in docs/architecture.md, and no import is circular."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CRATE, PACKAGE = ROOT / "rust/stumpwise/src", ROOT / "python/stumpwise"


def documented_order(heading):
    table = (ROOT / "docs/architecture.md").read_text("utf-8").split(heading)[1].split("\n\n")[0]
    return re.findall(r"^\| `(\w+)/`", table, re.MULTILINE)


def rust_code(path):
    """The file without its comments and unit tests."""
    return re.sub(r"//.*", "", path.read_text("utf-8").split("#[cfg(test)]\nmod tests {")[0])


def rust_imports(path):
    code = rust_code(path)
    siblings = re.findall(r"super::(\w+)", code) if path.name != "mod.rs" else []
    folders = {CRATE / name for name in re.findall(r"crate::(\w+)", code)}
    return folders | {path.with_name(f"{name}.rs") for name in siblings}


def python_imports(path):
    found = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            targets = [module] if node.module else [module / name.name for name in node.names]
            found |= {target.with_suffix(".py") for target in targets}
    return found


@pytest.mark.parametrize(
    ("root", "pattern", "imports"),
    [(CRATE, "*/**/*.rs", rust_imports), (PACKAGE, "*/*.py", python_imports)],
)
def test_imports_only_point_up(root, pattern, imports):
    order = documented_order(f"| In `{root.relative_to(ROOT).as_posix()}`")
    graph = {path: imports(path) for path in root.glob(pattern) if path.name != "tests.rs"}
    folder = {path: path.relative_to(root).parts[0] for path in set(graph).union(*graph.values())}
    assert {folder[path] for path in graph} == set(order)
    for path, targets in graph.items():
        below = order[order.index(folder[path]) + 1 :]
        assert not [target for target in targets if folder[target] in below], path
    TopologicalSorter(graph).prepare()


def test_only_the_options_and_the_algorithms_name_a_method_or_a_loss():
    allowed = {"options", "algorithms", "objective"}
    for path in CRATE.glob("*/**/*.rs"):
        if path.relative_to(CRATE).parts[0] not in allowed and path.name != "tests.rs":
            assert not re.search(r"\b(Method|Loss)::[A-Z]", rust_code(path)), path
