import importlib.metadata
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from analysis.learning import extra

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    (built,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path_factory.mktemp("dist")))
    with zipfile.ZipFile(built) as archive:
        yield archive


def test_the_wheel_holds_every_module_and_resource_and_nothing_else(wheel):
    ours = {
        path.relative_to(ROOT).as_posix()
        for package in ("protocol", "acquisition", "analysis", "app", "resources")
        for path in (ROOT / package).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    ours = ours - {"resources/toadstool.pyi"} | {"toadstool.py", "toadstool-stubs/__init__.pyi"}
    docs = (path.relative_to(ROOT) for path in (ROOT / "docs").rglob("*") if path.is_file())
    ours |= {f"resources/{path.as_posix()}" for path in docs}
    assert held == ours and "resources/report/style.css" in held
    assert any(name.endswith("/LICENSE") for name in wheel.namelist())


@pytest.mark.parametrize(("installer", "command"), [("uv", "uv pip install"), ("pip", "-m pip")])
def test_a_wheels_user_is_told_how_to_add_an_extra(
    wheel, tmp_path, monkeypatch, installer, command
):
    (metadata,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
    folder = Path(wheel.extract(metadata, tmp_path)).parent
    (folder / "INSTALLER").write_text(installer)
    monkeypatch.setattr(extra, "distribution", lambda _: importlib.metadata.Distribution.at(folder))
    remedy = extra.how_to_install("cluster")
    assert command in remedy and sys.executable in remedy
    assert '"dask-jobqueue' in remedy and "torch" not in remedy


def test_the_changelog_begins_with_this_version():
    headings = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").split("\n## ")
    assert headings[1].split()[0] == PROJECT["version"]


def test_a_clones_user_is_told_to_sync(tmp_path, monkeypatch):
    (tmp_path / "INSTALLER").write_text("uv")
    (tmp_path / "direct_url.json").write_text('{"url":"file:///lab","dir_info":{"editable":true}}')
    clone = importlib.metadata.Distribution.at(tmp_path)
    monkeypatch.setattr(extra, "distribution", lambda _: clone)
    assert "uv sync --extra train" in extra.how_to_install("train")
