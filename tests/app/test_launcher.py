import configparser
import os
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from PySide6.QtCore import QFileInfo

from app import launcher


@pytest.fixture(autouse=True)
def account(monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "a user Яна 李"))


def test_this_systems_launcher_comes_and_goes(tmp_path, private_home):
    assert launcher.install() == (made := launcher.install()) and made.is_relative_to(tmp_path)
    assert (launcher.remove(), launcher.remove()) == (made, None)
    assert not made.exists() and not list(private_home.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="a Linux desktop's file")
def test_the_desktop_entry_starts_this_installation(tmp_path):
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(launcher.install(), "utf-8")
    with Image.open(entry["Desktop Entry"]["Icon"]) as icon:
        assert icon.size == (256, 256) and icon.getpixel((0, 0))[3] == 0
    (tmp_path / "app.py").write_text("raise SystemExit('shadowed')")
    command = [*shlex.split(entry["Desktop Entry"]["Exec"]), "--help"]
    assert b"toadstool [STUDY]" in subprocess.check_output(command, cwd=tmp_path)


@pytest.mark.skipif(os.name != "nt", reason="a shortcut of Windows")
def test_the_shortcut_keeps_letters_that_the_code_page_lacks(monkeypatch):
    monkeypatch.setenv("TOADSTOOL_HOME", str(Path.home()))
    made = launcher.install()
    assert Path(QFileInfo(made).symLinkTarget()).samefile(f"{sys.executable[:-4]}w.exe")
    for text in ("-P -m app", str(Path.home() / "icon.ico")):
        assert text.encode("utf-16-le") in made.read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="runs a shell script")
def test_the_bundle_for_macos_holds_what_it_names(monkeypatch):
    monkeypatch.setattr(sys, "executable", "echo")
    contents = launcher.install("darwin") / "Contents"
    about = plistlib.loads((contents / "Info.plist").read_bytes())
    with Image.open(contents / "Resources" / about["CFBundleIconFile"]) as icon:
        assert (icon.format, icon.size) == ("ICNS", (256, 256))
    said = subprocess.check_output([contents / "MacOS" / about["CFBundleExecutable"]])
    assert said == b"-P -m app\n"
    assert launcher.remove("darwin") and not contents.parent.exists()
