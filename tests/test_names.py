"""Names say what they hold, and mean one thing."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("protocol", "acquisition", "analysis", "app")


def nodes():
    for package in PACKAGES:
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                yield path.relative_to(ROOT).as_posix(), node


def test_no_two_classes_share_a_name_and_no_variable_is_called_each():
    classes, vague = defaultdict(list), set()
    for path, node in nodes():
        if isinstance(node, ast.ClassDef):
            classes[node.name].append(path)
        elif isinstance(node, ast.Name) and node.id == "each":
            vague.add(path)
    assert {name: paths for name, paths in classes.items() if len(paths) > 1} == {}
    assert not vague
