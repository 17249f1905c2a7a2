"""A wristband, a kind of phase, a game and an export format each take one entry in a registry."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

from protocol.study_file import default_text

WRISTBAND = """
import numpy as np

from acquisition.clock import now
from acquisition.devices.base import Block
from acquisition.devices.choices import Unit
from acquisition.devices.link import Link
from acquisition.streams import StreamSpec

HR = StreamSpec(name="hr", unit="bpm", nominal_rate=0, source="")


class Ring(Link):
    driver = "smart-ring"

    @classmethod
    def scan(cls, settings):
        return [Unit(driver=cls.driver, address="1", label="Ring 1")]

    def _serve(self, unit):
        self._connected()
        while not self._closing.wait(0.1):
            self._sink.samples(Block(self._own(HR, unit), np.array([61.0]), now(), self._link))


LINK = Ring
"""
PHASE_KIND = """"breathing": PhaseKind(
    "Paced breathing.", ends="time", cue=lambda text, seconds: text.split()[int(seconds // 4) % 2]
),"""
GAME = """
import numpy as np

from protocol.games.base import EventKind, Game
from protocol.games.engine import HEIGHT, RAM_BYTES, WIDTH, Engine, Step


class Blink(Engine):
    def step(self, action):
        frame = self.scorecard.frames
        lit = frame % 2 == 0
        self.scorecard.frames += 1
        self.scorecard.stage_points += lit
        screen = np.full((HEIGHT, WIDTH, 3), 255 * lit, np.uint8)
        return Step(frame, bytes([lit]) * RAM_BYTES, screen, [("blink", "")] * lit, False)


GAME = Game(
    title="Blink",
    engine="protocol.games.blink:Blink",
    controls=("A",),
    instructions="Watch the light.",
    stage_word="round",
    death_word="lapse",
    cleared_word="watched",
    events={"blink": EventKind("Blink", "Blinks", "bonus")},
    stage_at=lambda rules, position: "1",
    points=lambda rules, result: result.points,
    order=lambda rules: "There is one round.",
    scoring=lambda rules: "A blink earns a point.",
)
"""
FORMAT = """
def write(sessions, out, options, progress):
    for each in sessions:
        (out / each.label).write_text(f"{each.info.rules.about.title} {each.info.score}")
    return []
"""
PHASE = """name = "paced"
kind = "breathing"
title = "Breathing"
minutes = 5
participant = "In\\nOut"

[[phases]]
"""


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Runs `toadstool` with all four added."""
    source, root = Path(__file__).parents[1], tmp_path_factory.mktemp("extended")
    for package in ("protocol", "acquisition", "analysis", "app", "resources"):
        shutil.copytree(source / package, root / package)
    shutil.copy(source / "main.py", root)

    def register(registry, after, line):
        text = (root / registry).read_text("utf-8")
        (root / registry).write_text(text.replace(after, f"{after}\n{line}"), "utf-8")

    def add(file, content, *registration):
        (root / file).write_text(content)
        register(*registration)

    ring = "acquisition/devices/wristbands/smart_ring.py"
    add(ring, WRISTBAND, "protocol/wristbands.py", "WRISTBANDS = {", '"smart-ring": "A ring",')
    register("protocol/phases.py", "PHASE_KINDS = {", PHASE_KIND)
    add("protocol/games/blink.py", GAME, "protocol/games/__init__.py", '"endless",', '"blink",')
    formats, line = "analysis/export/formats", '"scores": Format("scores:write", "Scores", ""),'
    add(f"{formats}/scores.py", FORMAT, f"{formats}/__init__.py", "Format] = {", line)

    def toadstool(*arguments):
        command = [sys.executable, root / "main.py", *arguments]
        options = {"env": os.environ | {"PYTHONPATH": str(root)}, "errors": "replace"}
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)

    return toadstool


def test_a_session_is_recorded_and_exported_with_all_four(extended, tmp_path, tmp_path_factory):
    text = default_text().replace('name = "baseline"', PHASE + 'name = "baseline"')
    text = text.replace('wristband = "lsl"', 'wristband = "smart-ring"')
    text = text.replace('name = "mario"', 'name = "blink"')
    (tmp_path / "study.toml").write_text(text, "utf-8")
    options = "--participant 1 --headless --simulate --play-seconds 0.2 --wristband smart-ring"
    done = extended("record", tmp_path, *options.split())
    assert done.returncode == 0, done.stderr
    (path,) = tmp_path.glob("*/session.h5")
    with h5py.File(path) as file:
        assert file["streams/hr"].attrs["source"] == "Ring 1"
        assert set(file["streams/hr/values"]) == {61}
        events = list(
            zip(*(file["events"][each].asstr()[:] for each in ("name", "detail")), strict=True)
        )
    paced = events[events.index(("phase_start", "paced")) : events.index(("phase_end", "paced"))]
    assert ("cue", "In") in paced

    out = tmp_path_factory.mktemp("export")
    done = extended("export", tmp_path, out, "--format", "scores", "--include-simulated")
    assert done.returncode == 0, done.stderr
    assert (out / "1").read_text() == f"Blink {events.count(('blink', ''))}" != "Blink 0"


def test_a_mistake_in_the_study_file_names_both(extended, tmp_path):
    text = default_text().replace('"rest"', '"nap"').replace('wristband = "lsl"', 'wristband = "x"')
    (tmp_path / "study.toml").write_text(text, "utf-8")
    message = extended("record", tmp_path, "--participant", "1", "--simulate").stderr
    assert "'breathing', 'check', 'consent'" in message
    assert "devices.wristband: expected 'smart-ring', 'lsl'" in message
