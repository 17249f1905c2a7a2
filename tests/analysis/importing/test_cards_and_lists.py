"""EmotiBit cards, lists of beat intervals, and E4 exports that are split or flawed."""

from datetime import datetime

import numpy as np
import pytest
from pytest import approx

from analysis.import_choices import ImportChoices
from analysis.importing import import_source
from analysis.session import Session
from protocol.errors import LabError
from tests.sources import START, write_e4
from tests.xdf_files import beats, measured, rmssd, wave


def local(unix):
    return datetime.fromtimestamp(unix)


def test_a_raw_card_is_timed_by_its_quickest_exchange_and_survives_a_cut(tmp_path, bring):
    values, lines = np.round(9000 - 300 * wave(np.arange(6000) / 100)), []
    ends = np.cumsum(np.resize([9, 12, 8, 11], 600))
    for number, (first, end) in enumerate(zip([0, *ends], ends, strict=False)):
        stamp, samples = 5000 + (end - 1) * 10, ",".join(f"{v:g}" for v in values[first:end])
        lines.append(f"{stamp},{number},{end - first},PG,1,100,{samples}")
        if not number % 50:
            trip = 4 if number == 300 else 400
            told = local(START + (stamp - 5000 + 2) / 1000).strftime("%Y-%m-%d_%H-%M-%S-%f")
            lines += [f"{stamp},0,2,RD,1,100,TL,TU", f"{stamp + trip},0,1,TL,1,100,{told}"]
    (tmp_path / "card.csv").write_text("\n".join([*lines, "65100,7,3,PG,1,100,90"]))
    (session,) = bring(tmp_path / "card.csv")
    bvp = session.streams.best("ppg")
    assert (bvp.spec.nominal_rate, len(bvp.time), len(bvp.gaps)) == (100, 6000, 0)
    assert session.info.start_unix + bvp.time[0] == approx(START, abs=0.002)
    assert measured(session, "heart_rate", "rmssd") == approx([72, rmssd()], abs=1)
    assert "1 packets are damaged" in session.info.notices[0]


def test_parsed_files_are_one_recording_and_a_spoilt_one_costs_itself(tmp_path, bring):
    heading = "LslMarkerSourceTimestamp,LocalTimestamp,EmotiBitTimestamp,TypeTag,"
    (card := tmp_path / "card").mkdir()
    for tag, rate, value in (("EA", 15, "1.5"), ("HR", 1, "70"), ("T1", 7.5, "warm")):
        rows = [f"7,{START + n / rate:.6f},{n / rate * 1000},{tag},{value}" for n in range(150)]
        (card / f"run_{tag}.csv").write_text("\n".join([heading + tag, *rows]))
    (session,) = bring(card)
    assert (session.info.start_unix, set(session.streams.specs)) == (START, {"eda", "hr"})
    assert "run_T1.csv was left out" in session.info.notices[0]


TIME, INTERVALS = beats()
MS = np.rint(1000 * INTERVALS).astype(int)
SENT = START + np.ceil(TIME)


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("p1.txt", MS),
        ("IBI.csv", [f"{ms / 1000}".replace(".", ",") for ms in MS]),
        ("kubios.dat", [f"{t:.3f} {ms / 1000}" for t, ms in zip(TIME, MS, strict=True)]),
        (
            "p1.csv",
            ["Resting RR", "", "n,HR,RR (ms)", *(f"{n},72,{ms}" for n, ms in enumerate(MS))],
        ),
        (
            "log.csv",
            ["timestamp, rr", *(f"{t * 1e3:.0f}, {ms}" for t, ms in zip(SENT, MS, strict=True))],
        ),
        (
            "polar_RR.txt",
            ["Phone timestamp;RR-interval [ms]"]
            + [f"{local(t).isoformat()};{ms}" for t, ms in zip(SENT, MS, strict=True)],
        ),
    ],
)
def test_beat_intervals_as_people_keep_them(tmp_path, bring, name, lines):
    (tmp_path / name).write_text("\n".join(map(str, lines)))
    (session,) = bring(tmp_path / name)
    assert session.streams.best("ibi").values.tolist() == (MS / 1000).tolist()
    assert measured(session, "heart_rate", "rmssd") == approx([72, rmssd()], abs=0.3)
    dated = "stamp" in str(lines[0])
    assert session.info.start_unix == approx(START * dated, abs=1)


def dated_list(path, heading, form, first):
    moments = (local(first.timestamp() + t) for t in np.cumsum(MS) / 1000 - MS[0] / 1000)
    rows = (f"{moment:{form}};{ms}" for moment, ms in zip(moments, MS, strict=True))
    path.write_text("\n".join([f"{heading};RR", *rows]))
    return path


@pytest.mark.parametrize(
    ("heading", "form"),
    [
        ("Time", "%d.%m.%Y %H:%M:%S,%f"),
        ("Time", "%m/%d/%y %I:%M:%S.%f %p"),
        ("Time", "%Y/%m/%d %H:%M:%S.%f"),
        ("Time", "%d-%b-%Y %H:%M:%S.%f"),
        ("Date;Time", "%d/%m/%Y;%H:%M:%S.%f"),
        ("Time;Date", "%H:%M:%S.%f;%Y-%m-%d"),
    ],
)
def test_a_date_that_has_one_reading_is_read(tmp_path, bring, heading, form):
    first = datetime(2026, 3, 24, 23, 59, 50)
    (session,) = bring(dated_list(tmp_path / "rr.csv", heading, form, first))
    times = session.info.start_unix + session.streams.best("ibi").time
    assert times - first.timestamp() == approx((np.cumsum(MS) - MS[0]) / 1000, abs=0.01)


def test_a_zone_after_such_a_date_holds(tmp_path, bring):
    path = dated_list(tmp_path / "rr.csv", "Time", "%d-%m-%Y %X +05:30", datetime(2026, 3, 24, 9))
    start = datetime.fromisoformat("2026-03-24T09:00+05:30").timestamp()
    assert bring(path)[0].info.start_unix == approx(start, abs=2)


def test_a_date_that_has_two_needs_a_start(tmp_path, study):
    path = dated_list(tmp_path / "rr.csv", "Time", "%d/%m/%Y %X", datetime(2026, 4, 3, 9))
    with pytest.raises(LabError, match=r"03/04/2026.*day and month.*--start"):
        import_source(path, study)
    (folder,) = import_source(path, study, choices=ImportChoices(start_unix=START)).sessions
    assert Session.open(folder).info.start_unix == approx(START, abs=1)


def test_a_list_is_attached_as_a_strap_at_the_time_given(tmp_path, study, bring):
    (session,) = bring(write_e4(tmp_path / "e4"))
    (path := tmp_path / "rr.txt").write_text("\n".join(map(str, MS)))
    import_source(path, study, attach=session.folder, choices=ImportChoices(start_unix=START + 2))
    session = Session.open(session.folder)
    assert "strap" in session.derived().sources["heart_rate"]
    assert session.streams.best("ibi", "strap").time[0] == approx(2 + MS[0] / 1000)


def test_exports_of_one_wearing_are_joined_at_once_or_later(tmp_path, bring):
    write_e4(tmp_path / "both" / "a", START + 100)
    write_e4(tmp_path / "both" / "b", START)
    (session,) = bring(tmp_path / "both", "7")
    assert session.info.start_unix == START
    assert session.streams.best("eda").gaps.tolist() == [[39.75, 100]]
    (later,) = bring(write_e4(tmp_path / "c", START + 150), "7")
    assert (later.folder, len(later.streams.best("eda").time)) == (session.folder, 480)
    assert bring(tmp_path / "both" / "a", "8") == []
    (visit,) = bring(write_e4(tmp_path / "d", START + 9000), "7")
    assert visit.folder != session.folder


def test_recordings_side_by_side_are_not_one_participants(tmp_path, bring):
    write_e4(tmp_path / "both" / "a", START + 5)
    write_e4(tmp_path / "both" / "b", START)
    with pytest.raises(LabError, match="several recordings"):
        bring(tmp_path / "both", "7")


@pytest.mark.parametrize("header", [0, 2])
def test_a_repeated_half_is_left_out(tmp_path, bring, header):
    file = write_e4(tmp_path / "e4") / "BVP.csv"
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(lines + lines[2 - header :]))
    (session,) = bring(file.parent)
    assert len(session.streams.best("ppg").time) == 40 * 64
    assert "BVP twice" in session.info.notices[-1]


def test_a_flaw_costs_its_part_or_its_recording_and_no_more(tmp_path, study):
    for number, name in enumerate(("early", "odd", "broken")):
        write_e4(tmp_path / "all" / name, START + number * 1000)
    (tmp_path / "all/early/IBI.csv").write_text(f"{START - 3600}, IBI\n2,0.8\n")
    (tmp_path / "all/odd/IBI.csv").write_text("1961-01-01 08:00:00, IBI\n2,0.8\n")
    (tmp_path / "all/broken/BVP.csv").write_text("1\n2\n")
    (tmp_path / "all/cut.zip").write_bytes(b"PK")
    done = import_source(tmp_path / "all", study)
    assert [Session.open(f).info.start_unix for f in done.sessions] == [START, START + 1000]
    assert sum("IBI.csv" in notice for notice in done.notices) == 2
    assert ["cut.zip" in str(done.failures[0]), "broken" in str(done.failures[1])] == [True] * 2


@pytest.mark.parametrize(
    ("source", "figures"),
    [
        ("cases/burst-stamps/burst.xdf", [72, 17.2]),
        ("cases/two-wearers/pair.xdf", [60, 18.7, 95, 13.5]),
        ("cases/two-wearers/restart.xdf", [88, 14.4]),
        ("cases/emotibit-motion/emotibit.xdf", [70, 17.5]),
        ("cases/foreign-clock", [72, 17.2] * 2),
        ("cases/stamp-jump", [72, 17.2] * 2),
        ("cases/other-sensors/rrnamed.xdf", [72, 17.2]),
        ("cases/bad-footer", [72, 17.2] * 2),
        ("cases/day-folders", [87, 20.8]),
        ("cases/e4-folder/batch", [72, 17.2] * 2),
        ("cases/e4-folder/twice", [72, 17.2]),
    ],
)
def test_the_shared_cases(data, bring, source, figures):
    sessions = bring(data.parent / source)
    found = [value for session in sessions for value in measured(session, "heart_rate", "rmssd")]
    assert found == approx(figures, abs=0.5)


def test_a_real_cards_pulse_agrees_with_the_beats_that_the_device_found(data, bring):
    (session,) = bring(data / "emotibit")
    own = 60 / np.median(session.streams.best("ibi").values)
    assert measured(session, "heart_rate") == approx([own], abs=2)
    assert not any(len(session.streams.best(kind).gaps) for kind in ("ppg", "eda", "acc"))
