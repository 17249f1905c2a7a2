import multiprocessing
import os
import subprocess
import sys
import time

import pytest

from analysis import cores
from analysis.export import export_study
from analysis.export.options import ExportOptions
from protocol.errors import LabError
from protocol.progress import Cancelled, silent
from tests.synthetic import make_session


@pytest.fixture
def eager(monkeypatch):
    """However short the work, all after the second item goes to two workers."""
    monkeypatch.setattr(cores, "_WORTH_SECONDS", -1)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)


def work(item, progress):
    if item == "fail":
        raise LabError("It failed.", "Mend it.")
    if item == "die":
        os._exit(1)
    while item == "endless":
        progress(0, "")
        time.sleep(0.01)
    return item, os.getpid()


def test_short_work_stays_in_this_process():
    assert list(cores.map_on_cores(work, "abcd", silent, str)) == [(c, os.getpid()) for c in "abcd"]


def test_long_work_goes_to_workers_and_comes_back_in_order(eager):
    shares = []
    found = list(cores.map_on_cores(work, range(9), lambda share, _: shares.append(share), str))
    assert [item for item, _ in found] == list(range(9))
    assert os.getpid() not in {pid for _, pid in found[2:]}
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(8 / 9)


@pytest.mark.parametrize(
    ("item", "error", "words"),
    [("fail", LabError, "It failed"), ("die", LabError, "stopped"), ("endless", Cancelled, None)],
)
def test_no_worker_outlives_a_failure_or_a_cancellation(eager, item, error, words):
    def progress(share, text):
        if text == "endless":
            raise Cancelled

    before = set(multiprocessing.active_children())
    with pytest.raises(error, match=words):
        list(cores.map_on_cores(work, ["a", "b", item, "endless", "endless"], progress, str))
    assert set(multiprocessing.active_children()) <= before


def test_workers_write_every_sessions_files(eager, study, tmp_path):
    for participant in "1234":
        make_session(study, participant, frames=5, video=False, edit=lambda s: s.streams.clear())
    export_study(study, tmp_path / "out", ExportOptions(format="bids", include_simulated=True))
    assert len(list((tmp_path / "out").glob("sub-*/beh/*_events.tsv"))) == 4
    assert len((tmp_path / "out" / "participants.tsv").read_text().splitlines()) == 5


SCRIPT = """
import os
from analysis import cores
from protocol.progress import silent
from tests.analysis.test_cores import work

cores._WORTH_SECONDS, os.process_cpu_count = -1, lambda: 2
with open(__file__ + ".runs", "a") as runs:
    runs.write("once")
print(len({pid for _, pid in cores.map_on_cores(work, "abcd", silent, str)}))
"""


def test_workers_do_not_run_a_users_script_again(tmp_path):
    (script := tmp_path / "mine.py").write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, script], env=environment).strip() == b"3"
    assert (tmp_path / "mine.py.runs").read_text() == "once"
