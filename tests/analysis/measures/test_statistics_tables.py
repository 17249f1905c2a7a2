import csv
import json

import numpy as np
import pytest

import toadstool
from acquisition.markers import Interval
from acquisition.storage.withdrawal import withdraw
from analysis.annotations import INTERVALS_FILE, Mark
from analysis.measures import session as session_module
from analysis.measures import study as study_module
from analysis.measures.study import analyse_study
from analysis.measures.wording import methods_facts, study_rows
from analysis.session import Session
from app.cli import main
from benchmarks.planted import HARDER_BPM, planted_study
from protocol.errors import LabError
from tests.awkward import stream_of
from tests.physiology import add_session, beat_times, pulse, skin


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    study = planted_study(tmp_path_factory.mktemp("planted") / "study", people=10, minutes=2)
    return toadstool.open_study(study.path, include_simulated=True)


def test_the_planted_effects_are_found(planted):
    heart = planted.contrasts().set_index("measure").loc["heart_rate"]
    assert (heart["first"], heart.second, heart.paired, heart.n_first) == ("easy", "hard", True, 10)
    assert (
        abs(heart.difference - HARDER_BPM) < 2
        and heart.low > 0
        and heart.p < heart.p_corrected < 0.05
    )
    assert "higher in hard than in easy, more than chance explains" in heart.sentence
    assert planted.contrasts("rating").set_index("measure").difference["enjoyment"] < 0
    assert set(planted.contrasts("phase").within) == {"easy", "hard"}
    assert set(planted.contrasts("stage").second) <= {"1-1", "2-1", "8-1", "8-2"}
    tests = planted.response_tests("life_lost").query(
        "participant.isna() and measure == 'eda_phasic'"
    )
    assert tests.condition.tolist() == ["easy", "hard"] and (tests.p_corrected < 0.05).all()
    assert tests.latency.between(2, 5).all()


def test_rows_are_joined_to_their_ratings_and_all_columns_are_in_the_codebook(planted):
    ratings = planted.answers().set_index(["participant", "condition"]).value
    tables = [planted.measures(by) for by in ("phase", "stage", "attempt")] + [planted.responses()]
    codebook = planted.codebook().set_index("column")
    for table in tables:
        played = table[table.phase == "play"]
        assert played.enjoyment.tolist() == [
            ratings[who] for who in zip(played.participant, played.condition, strict=True)
        ]
        assert set(table.columns) <= set(codebook.index)
    assert tables[0].query("baseline").enjoyment.isna().all()
    assert codebook.unit["heart_rate"] == "bpm" and "5 = Very much" in codebook.meaning["enjoyment"]
    assert "after = 15" in tables[3].attrs["settings"][-1]


def test_the_command_gives_the_same_tests(planted, tmp_path, capsys):
    assert main(["signals", str(planted.folder.path), "--out", str(tmp_path / "out")]) == 0
    sentence = planted.contrasts().sentence[0]
    assert sentence in capsys.readouterr().out
    with (tmp_path / "out/contrasts.csv").open(encoding="utf-8") as file:
        assert next(csv.DictReader(file))["sentence"] == sentence
    assert {"by_attempt", "by_event", "codebook"} < {file.stem for file in tmp_path.glob("out/*")}
    assert "paired t tests" in " ".join(methods_facts(analyse_study(planted.folder)))


def test_a_notice_is_told_once_with_everyone_whom_it_concerns(study, capsys):
    for participant in "12":
        add_session(study, participant, skin([100]))
    add_session(study, "3", pulse())
    assert main(["signals", str(study.path)]) == 0
    told = capsys.readouterr().err.splitlines()
    assert [line.split(":")[0] for line in told if "no pulse wave" in line] == ["Participants 1, 2"]
    assert any(line.startswith("Participant 3: ") for line in told)


def test_any_marker_can_be_the_event_with_its_own_window(study, capsys):
    tones = np.array([80.0, 105, 111, 150, 200])
    codes = stream_of("triggers", 0, np.r_[tones, 225], [7] * 5 + [9], kind="markers")
    add_session(study, "1", skin(tones + 1), codes, deaths=[153])
    opened = toadstool.open_study(study.path)
    rows = opened.responses("7", after=8)
    assert rows.time.tolist() == tones.tolist()
    assert rows.since_last.tolist()[1:] == [25, 6, 39, 47] and rows.since_same[4] == 50
    assert (rows["size"][0], rows.latency[0]) == pytest.approx((0.3, 2.25), rel=0.2)
    assert opened.responses("marker: 7", isolated=True).time.tolist() == [80, 200]
    assert opened.responses("marker").detail.tolist() == [*"777779"]
    assert opened.response_curves("7", before=2, after=8).seconds.agg(["min", "max"]).tolist() == [
        -2,
        8,
    ]
    assert main(["signals", str(study.path), "--event", "7", "--event", "tone", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert {row["event"] for row in printed["response_tests"]} == {"7"}
    assert any("“tone”" in notice for notice in printed["notices"])
    with pytest.raises(LabError, match="after"):
        opened.responses(after=0)


def test_a_named_interval_becomes_the_baseline(study, capsys):
    folder = add_session(study, "1", skin(level=lambda time: 2.0 + (time > 68)), baseline=False)
    command = ["sessions", str(study.path)]
    assert np.isnan(analyse_study(study).summaries[0].levels["eda_tonic"].change)
    assert main([*command, "--baseline", folder.name, "Quiet rest", "10", "0:50"]) == 0
    assert "0:10 to 0:50: Quiet rest" in capsys.readouterr().out
    result = analyse_study(study)
    assert result.summaries[0].levels["eda_tonic"].change == pytest.approx(1, abs=0.01)
    assert [(row["phase"], row["baseline"]) for row in result.table("phase").rows] == [
        ("Quiet rest", True),
        ("play", False),
    ]
    session = Session.open(folder)
    session.add_interval(Interval("Late", 200, 9999, baseline=True))
    assert [part.name for part in session.timeline.baseline] == ["Late"]
    assert toadstool.open_study(study.path).measures("interval").name.tolist() == [
        "Quiet rest",
        "Late",
    ]
    for wrong in (["x", "50", "10"], ["x", "nan", "9"], [" ", "1", "2"], ["x", "1", "1,000"]):
        assert main([*command, "--interval", folder.name, *wrong]) == 1
    assert main([*command, "--remove-interval", folder.name, "Late"]) == 0
    assert session.intervals() == [("Quiet rest", 10, 50, False)]
    (folder / INTERVALS_FILE).write_text("{")
    assert Session.open(folder).timeline.phases and session.annotations().problems
    with pytest.raises(LabError, match="damaged"):
        analyse_study(study)


def test_no_interval_of_an_amount_passes_zero(study):
    for number, swing in enumerate([0.2, 0.2, 0.2, 0.2, 9]):
        beats = beat_times(lambda time, swing=swing: 70 + swing * np.sin(time * 1.4))
        add_session(study, str(number), stream_of("ibi", 0, beats[1:], np.diff(beats), "s"))
    level = analyse_study(study).pooled[0].levels["rmssd"]
    assert 0 < level.low[1] < level.mean[1] < level.high[1]
    withdraw(study, "4")
    (pooled,) = analyse_study(study).pooled
    assert np.isnan(pooled.levels["rmssd"].low).all() and " to " not in str(study_rows(pooled)[1:])
    heading, heart = study_rows(pooled)[:2]
    assert heading == ["Measure", "Baseline", "Play", "Change"]
    assert heart[2] == "70.0 (mean of 70.0, 70.0, 70.0 and 70.0), n = 4"


def test_a_few_events_get_a_curve_but_no_verdict(study):
    deaths = np.array([80.0, 133, 195])
    add_session(study, "1", skin(deaths + 1), deaths=deaths)
    tests = toadstool.open_study(study.path).response_tests("life_lost")
    assert len(tests) and tests.p_corrected.isna().all()
    assert tests.sentence.str.contains("too few usable events for a test").all()


def test_nothing_is_computed_twice_and_nothing_kept_outlives_its_source(study, monkeypatch):
    deaths = np.array([80.0, 104, 133, 160, 195])
    folders = [add_session(study, who, skin(deaths + 1), deaths=deaths) for who in ("1", "secret")]
    first = analyse_study(study)
    with monkeypatch.context() as patched:
        patched.delattr(session_module, "SessionEvents")
        patched.delattr(study_module, "contrasts_of")
        again = analyse_study(study)
    assert repr(again.contrasts) == repr(first.contrasts)
    assert again.pooled[0].responses[0].curve.used == 10
    Session.open(folders[0]).add_mark(Mark(70, 125))
    assert analyse_study(study).pooled[0].responses[0].curve.used == 8
    (study.path / "study.toml").write_text("[responses]\nafter = 9\n")
    assert analyse_study(study).pooled[0].responses[0].offsets[-1] == 9
    withdraw(study, "secret")
    assert not list(study.path.glob("reports/*"))
    assert analyse_study(study).pooled[0].responses[0].curve.people == 1
