import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from importlib.metadata import version
from urllib.parse import unquote

import h5py
import numpy as np
import pytest

from acquisition.alignment import align
from acquisition.busy import announce_recording
from acquisition.events import Event
from acquisition.storage.checksums import seal
from acquisition.storage.session import (
    GameTrack,
    PlayBlock,
    SessionData,
    SessionInfo,
    questionnaire_answers,
)
from acquisition.storage.session_writer import write_session
from acquisition.storage.withdrawal import withdraw
from acquisition.streams import Stamps, Stream, StreamSpec
from analysis.annotations import Mark, Trace, add_note, save_marks, save_trace
from analysis.figures.drawing import SHADES
from analysis.formatting import share
from analysis.report import write_reports
from analysis.session import Session
from app.cli import main
from protocol.errors import LabError
from protocol.forms import Consent
from protocol.progress import Cancelled
from protocol.stages import Scorecard, StageResult
from tests.synthetic import make_session
from tests.two_conditions import BPM, MICROSIEMENS, make_blocks_session, two_condition_study

HOSTILE = '<script>alert("x")</script> $\\frac{$ 参加者 #?'


class Page(HTMLParser):
    """A page's words, its tables' rows by section, its tags and what it refers to."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.rows, self._words, self._cell = set(), [], {}, [], None
        self.source = path.read_text(encoding="utf-8")
        self.feed(self.source)
        self.text = " ".join(" ".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]
        if tag == "section":
            self._section = self.rows[dict(attributes)["id"]] = []
        elif tag == "tr":
            self._section.append([])
        elif tag == "td":
            self._cell = ""

    def handle_endtag(self, tag):
        if tag == "td":
            self._section[-1].append(" ".join(self._cell.split()))
            self._cell = None

    def handle_data(self, data):
        self._words.append(data)
        if self._cell is not None:
            self._cell += data


def page_of(folder):
    return folder.parent / "reports" / f"report-{folder.name}.html"


def bare_session(study, participant, *, deaths=(), **info):
    """One with results but no samples, which is quick to make and to report."""
    finished = [
        StageResult(stage="1-1", end_frame=k, cleared=True, deaths=n) for k, n in enumerate(deaths)
    ]
    scorecard = Scorecard(frames=len(deaths), finished=finished)
    rules = info.get("rules", study.definition().game)
    described = {
        "participant": participant,
        "start_unix": 1_700_000_000,
        "outcome": "completed",
        "consent": Consent(data=True, video=False),
        "blocks": [PlayBlock(phase="play", rules=rules, scorecard=scorecard)] * bool(deaths),
    }
    described["form_answers"] = questionnaire_answers(info.pop("answers", {}), study.definition())
    game = GameTrack(np.arange(len(deaths)) / 60, np.zeros(len(deaths), np.uint8))
    session = SessionData(
        SessionInfo(**described | info), study.definition(), study.text(), game=game
    )
    folder = study.new_session_path(participant)
    folder.mkdir()
    write_session(folder, session, [np.zeros((len(deaths), 2048), np.uint8)])
    seal(folder)
    return folder


def troubled(session):
    bvp = session.streams["bvp"]
    kept = (bvp.time < 13) | (bvp.time >= 14)
    arrival = bvp.time[kept] / 1.0002 + np.random.default_rng(0).exponential(0.004, kept.sum())
    nothing = np.full(len(arrival), np.nan)
    stamps = Stamps(arrival, nothing, nothing, np.flatnonzero(kept), np.zeros(len(arrival), int))
    spec = bvp.spec.model_copy(update={"counter_period": 65536, "packet_samples": 1})
    session.streams["bvp"] = align(spec, bvp.values[kept], stamps)
    session.game.time[100:] += 0.5
    session.game.time[200:] += 0.05
    session.info.notices = ["The wristband ran flat."]
    session.events += [
        Event(2.0, "fault", "Camera: Unplugged."),
        Event(3.0, "fault", "Disk: Too slow."),
        Event(4.0, "fault", "Camera: Cannot be opened."),
        Event(4.5, "fault_cleared", "Camera: Still unplugged."),
        Event(11.0, "ended_early", "baseline: fire drill"),
        Event(13.7, "paused", "Joypad"),
        Event(14.1, "resumed"),
    ]


def test_a_sessions_page_tells_what_went_wrong_and_by_how_much(study):
    folder = make_session(study, edit=troubled)
    save_marks(folder, [Mark(1, 6.3, "Sneezed")])
    write_reports(study)
    page = Page(page_of(folder))

    phases = [row[:5] for row in page.rows["protocol"]]
    assert ["Baseline", "0:01", "0:10", "–", "15:00"] in phases
    assert ["Warm-up", "not begun", "–", "–", "5:00"] in phases
    assert page.rows["protocol"][-2:] == [
        ["0:11.0", "Ended early: Baseline: fire drill", "–"],
        ["0:13.7", "Paused: Joypad", "0.5 s"],
    ]
    assert [row[2] for row in page.rows["faults"][1:]] == ["2.0 s", "to the end", "0.5 s"]
    quality = Session.open(folder).quality().titled()
    assert page.rows["quality"][1:] == [[name, "", share(value)] for name, value in quality.items()]
    # Of 3.5 s of active play the gap takes 0.7 s. The rest of the gap falls in the pause.
    assert page.rows["completeness"][1][2:] == ["1,088", "80.4%", "1", "1.0 s"]
    assert page.rows["clock"][1][6] == "64"
    assert float(page.rows["clock"][1][3]) == pytest.approx(64.0128, abs=0.002)
    assert page.rows["frames"][1] == ["Game", "16.67", "16.67", "0.00", "66.7", "1"]
    assert ["0:01.0", "0:06.3", "Sneezed"] in page.rows["review"]
    assert "The wristband ran flat." in page.text
    assert page.source.count("<svg") == 3


def test_a_pause_is_shown_and_counts_in_no_figure(tmp_path):
    study = two_condition_study(tmp_path)
    folder = make_blocks_session(study, order=("hard", "easy"), frames=1200, operator="Op")
    write_reports(study)
    page = Page(page_of(folder))
    phases = {row[0]: row[2:] for row in page.rows["protocol"] if row}
    assert phases["Play (hard)"][:3] == ["0:20", "0:25", "1:00"]
    for condition in ("easy", "hard"):
        heart_rate, _, _, tonic, _ = (cell.split()[0] for cell in phases[f"Play ({condition})"][3:])
        assert float(heart_rate) == pytest.approx(BPM[condition], abs=3)
        assert float(tonic) == pytest.approx(MICROSIEMENS[condition], abs=1)
    assert "Active play 0:40" in page.text
    assert "Order of conditions: hard, easy. Operator: Op" in page.text
    assert page.rows["frames"][1][4:] == ["16.7", "3"]
    assert f"fill: var(--curve-5, {SHADES['break']})" in page.source
    assert "Toadstool recipe" not in page.text

    index = Page(study.path / "reports" / "index.html")
    sections = list(index.rows)
    assert sections[:3] == ["flow", "sample", "sessions"]
    assert sections[-2:] == ["leaderboard", "methods"]
    compared = next(row for row in index.rows["results"] if row[:1] == ["Heart rate, bpm"])
    assert compared[1:3] == ["hard − easy", "1"]
    assert float(compared[3]) == pytest.approx(BPM["hard"] - BPM["easy"], abs=3)
    assert "Heart rate: each participant" in index.text
    assert "The conditions easy and hard were varied within participants" in index.text
    assert f"SciPy {version('scipy')}" in index.text


def test_a_freeze_that_no_event_names_is_a_deviation_and_no_play(study):
    def freeze(session):
        session.game.time[30:] += 2
        session.events[3] = session.events[3]._replace(time=15)

    folder = make_session(study, frames=60, video=False, edit=freeze)
    write_reports(study)
    page = Page(page_of(folder))
    assert page.rows["protocol"][-1] == ["0:12.5", "Frozen: 2.00 s", "2.0 s"]
    assert "Active play 0:01" in page.text


def test_the_studys_figures_keep_conditions_and_visits_apart(tmp_path):
    study = two_condition_study(tmp_path)
    first, second, _, pilot = (
        make_blocks_session(study, who, order=order, visit=visit, frames=2)
        for who, order, visit in [
            ("1", ("easy", "hard"), 1),
            ("2", ("hard", "easy"), 1),
            ("2", ("hard", "easy"), 2),
            ("3", ("easy", "hard"), 1),
        ]
    )
    study.exclude(pilot, pilot=True)
    page = Page(write_reports(study))
    assert re.findall("<h3>(Visit.*)</h3>", page.source) == [
        "Visit 1 · About you",
        *(f"Visit {n} · Rating · {condition}" for n in "12" for condition in ("easy", "hard")),
        *(f"Visit {visit} · {condition}" for visit in "12" for condition in ("easy", "hard")),
    ]
    assert [row[1] for row in page.rows["leaderboard"] if row] == ["1", "2", "1", "2", "2", "2"]
    assert page.rows["sample"][-2:] == [["easy, hard", "1"], ["hard, easy", "1"]]
    assert page.rows["flow"][2:6] == [
        ["Took part", "3", ""],
        ["Withdrew", "0", ""],
        ["Excluded: pilot", "1", "3"],
        ["Included", "2", ""],
    ]
    low, high = sorted(
        answer.value
        for folder in (first, second)
        for answer in Session.open(folder).info.form_answers
        if answer.score and answer.phase == "rating/hard"
    )
    spreads = [row[1] for row in page.rows["participants"] if row[:1] == ["Enjoyment (score)"]]
    assert spreads[1] == f"median {(low + high) / 2:g}, from {low} to {high}"


def test_pages_are_self_contained_and_peoples_words_stay_words(study):
    def edit(session):
        spec = StreamSpec(name="other", unit=HOSTILE, nominal_rate=1, source=HOSTILE)
        session.streams["other"] = Stream(spec, np.arange(3.0), np.array([1, np.inf, np.nan]))
        words = spec.model_copy(update={"name": "words", "nominal_rate": 0})
        session.streams["words"] = Stream(words, np.zeros(1), np.array([HOSTILE], object))
        session.events += [
            Event(1, name, HOSTILE) for name in ("note", "marker", "fault", "phase_start")
        ]

    folder = make_session(
        study, HOSTILE, frames=2, edit=edit, answers={"sex": HOSTILE}, operator=HOSTILE
    )
    folder = folder.rename(folder.with_name("参加者 #1 & 2"))
    bare_session(study, "2", deaths=[0])
    save_marks(folder, [Mark(1, 2, HOSTILE)])
    add_note(folder, HOSTILE)
    study.exclude(folder, HOSTILE)
    index = write_reports(study)
    for page in map(Page, (index, page_of(folder))):
        assert HOSTILE in page.text
        assert not page.tags & {"script", "img", "image", "link", "iframe", "video"}
        assert not re.search(r"url\((?!#)|@import", page.source)
        elsewhere = [link for link in page.links if not link.startswith("#")]
        assert elsewhere
        assert all((index.parent / unquote(link)).is_file() for link in elsewhere)


def test_names_and_free_text_answers_stay_out(study):
    question = '[[questionnaire.questions]]\nkey = "who"\ntext = "Who?"\nkind = "text"\n\n[game]'
    (study.path / "study.toml").write_text(study.text().replace("[game]", question), "utf-8")
    folder = bare_session(study, "1", answers={"age": 41, "who": "Grace Hopper"})
    save_trace(folder, Trace("Ada Lovelace", np.arange(3.0), np.arange(3.0)))
    index = write_reports(study)
    assert ["How old are you?", "41", "–"] in Page(page_of(folder)).rows["participant"]
    assert "Arousal traces" in Page(page_of(folder)).text
    for file in index.parent.iterdir():
        assert not re.search("Grace|Lovelace", file.read_text("utf-8"))


def test_doubtful_units_and_times_are_said_to_be_so(study):
    def edit(session):
        eda = session.streams["eda"]
        session.streams = {
            "eda": replace(eda, spec=eda.spec.model_copy(update={"calibrated": False}))
        }
        session.game.estimated = True

    folder = make_session(study, frames=30, video=False, edit=edit)
    index = write_reports(study)
    page = Page(page_of(folder))
    assert "uncalibrated" in page.text
    assert "µS" not in page.source
    assert "frame times are estimated" in page.text
    assert page.rows["frames"] == []
    assert "Times estimated" in Page(index).text


def test_the_leaderboard_ranks_real_included_sessions_by_the_studys_points(study):
    bare_session(study, "low", deaths=[9], recorded_score=5000, answers={"age": 20})
    bare_session(study, "tie-a", deaths=[0, 1], answers={"age": 30})
    bare_session(study, "tie-b", deaths=[1, 0], answers={"age": 70})
    bare_session(study, "tie-b", deaths=[0, 0, 0], start_unix=1_800_000_000)
    bare_session(study, "robot", deaths=[0] * 9, simulated=True, answers={"age": 1})
    bare_session(study, "no-play")
    page = Page(write_reports(study))
    assert [row[:4] for row in page.rows["leaderboard"] if row] == [
        ["1", "tie-a", "1,900", "–"],
        ["1", "tie-b", "1,900", "–"],
        ["3", "low", "200", "5,000"],
        ["robot Simulated", "9,000", "–", "9"],
    ]
    assert ["How old are you?", "median 30, from 20 to 70"] in page.rows["sample"]
    assert page.rows["sessions"][-1][0] == "tie-b Excluded Alignment unconfirmed retake"

    rules = study.text().replace("clear_points = 1000", "clear_points = 900")
    (study.path / "study.toml").write_text(rules, "utf-8")
    assert Page(write_reports(study)).rows["leaderboard"][1][2] == "1,700"
    assert "1,700 points" in Page(page_of(study.path / "participant-tie-a_session-1")).text


def test_an_empty_study_and_empty_streams_give_pages(study):
    assert "There is no session yet" in Page(write_reports(study)).text

    def edit(session):
        for name, stream in session.streams.items():
            session.streams[name] = replace(stream, time=stream.time[:0], values=stream.values[:0])

    folder = make_session(study, frames=0, video=False, edit=edit, outcome="aborted")
    write_reports(study)
    assert "No play was recorded" in Page(page_of(folder)).text


def test_damage_is_named_and_costs_only_its_own_part(study, capsys, monkeypatch):
    monkeypatch.setenv("PYTHONSAFEPATH", "")  # so that what `main` sets is taken back
    whole, cut, holed = (bare_session(study, name, deaths=[0]) for name in "abc")
    write_reports(study)
    (whole / "marks.json").write_text("{")
    (cut / "session.h5").write_bytes(b"")
    with h5py.File(holed / "session.h5", "r+") as file:
        del file["events"]
    assert main(["report", str(study.path)]) == 1
    assert cut.name in capsys.readouterr().err
    index = Page(study.path / "reports" / "index.html")
    assert "This report is incomplete" in index.text
    assert all(folder.name in index.text for folder in (cut, holed))
    assert "marks.json is damaged" in Page(page_of(whole)).text
    assert str(study.path) not in index.source + Page(page_of(whole)).source
    assert not page_of(cut).exists()
    assert not page_of(holed).exists()


def test_only_damage_makes_the_report_and_the_signals_fail(study, capsys, monkeypatch):
    monkeypatch.setenv("PYTHONSAFEPATH", "")
    folder, _ = (bare_session(study, name) for name in "ab")
    (study.path / "unsaved").mkdir()
    (study.path / "unsaved" / "unfinished.json").write_text("{}")
    assert [main([command, str(study.path)]) for command in ("report", "signals")] == [0, 0]
    (folder / "intervals.json").write_text("[{")
    for command in ("report", "signals"):
        assert main([command, str(study.path)]) == 1
        assert capsys.readouterr().err.count("intervals.json is damaged") == 1


def test_only_pages_that_are_out_of_date_are_written_again(study):
    same, changed, deleted, gone = (bare_session(study, name) for name in "abcd")
    write_reports(study)
    page_of(same).write_text("as it was")
    save_marks(changed, [Mark(0, 1, "Coughed")])
    page_of(deleted).unlink()
    shutil.rmtree(gone)
    write_reports(study)
    assert page_of(same).read_text() == "as it was"
    assert "Coughed" in Page(page_of(changed)).text
    assert page_of(deleted).exists()
    assert not page_of(gone).exists()
    index = study.path / "reports" / "index.html"
    assert page_of(gone).name not in index.read_text("utf-8")
    written = index.stat().st_mtime_ns
    assert write_reports(study).stat().st_mtime_ns == written
    with study.editing_registry() as registry:
        registry.refusals = 37
    assert "37" in Page(write_reports(study)).text


def test_a_cancelled_run_leaves_whole_pages_and_the_next_goes_on(study):
    first, second = bare_session(study, "a"), bare_session(study, "b")

    def cancel(share, text):
        if share:
            raise Cancelled

    with pytest.raises(Cancelled):
        write_reports(study, cancel)
    assert list((study.path / "reports").glob("*.html")) == [page_of(first)]
    assert Page(page_of(first)).source.endswith("</html>")
    written = page_of(first).stat().st_mtime_ns
    write_reports(study)
    assert page_of(first).stat().st_mtime_ns == written
    assert page_of(second).exists()


def test_nothing_outlives_a_withdrawal_during_the_run(study):
    bare_session(study, "a"), bare_session(study, "b")

    def withdraw_halfway(share, text):
        if share == 0.4:
            withdraw(study, "a")

    with pytest.raises(LabError, match="withdrawal"):
        write_reports(study, withdraw_halfway)
    assert not (study.path / "reports").exists()


def test_a_report_waits_for_a_recording(study):
    lock = announce_recording("test")
    with pytest.raises(LabError, match="recording"):
        write_reports(study)
    lock.release()
