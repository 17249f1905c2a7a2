import io
import re
import socket

import numpy as np
import pytest

from acquisition.devices.signals import variant
from acquisition.events import Event
from acquisition.markers import Interval
from acquisition.storage.session import StoredAnswer
from analysis.annotations import Mark, Trace, add_note, save_intervals, save_marks, save_trace
from analysis.export.formats import FORMATS
from app.cli import main
from tests.analysis.export.reading import names, readable
from tests.awkward import stream_of
from tests.synthetic import make_session

NAMES = "lovelace|hopper|bench.7|own.pc|C4.7F.51|A01B2C|10.0.0.17|turing|noether"
TYPED = [
    "sneezed",
    "felt dizzy",
    "strap loose",
    "scratched",
    "moved house",
    "born in Bergen",
    "wept",
]


@pytest.fixture(autouse=True)
def telling_session(study, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Own-PC")

    def edit(session):
        sources = {
            "bvp": "Band (Bluetooth C4:7F:51:00:12:AB)",
            "eda": "Empatica E4 A01B2C (LSL on bench-7.example.org)",
        }
        for name, source in sources.items():
            session.streams[name].spec = variant(session.streams[name].spec, source=source)
        session.streams["eeg_bench_7"] = stream_of("eeg_bench_7", 2, [1, 1.5], [1.0, 2], role="eeg")
        session.events += [
            Event(2, "note", "sneezed at Grace Hopper"),
            Event(3, "fault", "c4:7f:51:00:12:ab is silent; own-pc cannot reach 10.0.0.17"),
            Event(4, "fault", "Cannot write /home/turing/study/journal"),
            Event(5, "override", "BENCH-7 sends no pulse. Reason: strap loose"),
            Event(6, "operator_changed", "Emmy Noether"),
            Event(11, "ended_early", "baseline: felt dizzy"),
        ]
        session.info.notices.append("bench-7 was late.")
        answer = StoredAnswer(form="closing", key="else", value="born in Bergen", free_text=True)
        session.info.form_answers.append(answer)

    folder = make_session(study, frames=6, video=False, edit=edit, operator="Grace Hopper")
    save_marks(folder, [Mark(2, 3, "scratched, says ada lovelace")])
    save_trace(folder, Trace("Ada Lovelace", np.array([12, 12.1]), np.array([0.0, 1])))
    save_intervals(folder, [Interval("wept with Grace Hopper", 2, 4)])
    add_note(folder, "moved house")


@pytest.mark.parametrize("format", FORMATS)
def test_no_name_ever_leaves_and_typed_text_only_on_request(export, format):
    plain, asked = export(format), export(format, include_free_text=True)
    for exported in plain, asked:
        everything = readable(exported.path) + " ".join(names(exported.path))
        assert re.findall(NAMES, everything, re.IGNORECASE) == []
        assert [text for text in TYPED if text in everything] == TYPED * (exported is asked)
        assert len(set(re.findall("rater_[0-9a-f]{6}", everything))) == 1
    assert any("left out: 7" in notice for notice in plain.notices)


def test_a_label_is_the_same_in_every_export(export):
    table, bids = (readable(export(format).path) for format in ("table", "bids"))
    for kind in ("operator", "rater", "computer", "device", "interval"):
        label = f"{kind}_[0-9a-f]{{6}}"
        assert set(re.findall(label, table)) == set(re.findall(label, bids)) != set()


@pytest.mark.parametrize(("typed", "made"), [("no\n", False), ("", False), ("yes\n", True)])
def test_the_terminal_shows_free_text_first(study, tmp_path, capsys, monkeypatch, typed, made):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    out = tmp_path / "out"
    status = main(["export", str(study.path), str(out), "--format=bids", "--include-free-text"])
    assert (status, out.exists()) == (int(not made), made)
    before_question = capsys.readouterr().err.partition("leave the study?")[0]
    assert [text for text in TYPED if text in before_question] == TYPED
