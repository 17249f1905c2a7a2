"""Windows refuses to replace, rename or delete what a reader or a virus scanner has open."""

import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from pydantic import BaseModel

from acquisition.machine import recall, remember
from acquisition.storage import files
from acquisition.storage.withdrawal import withdraw
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.runs import RUN_FILE, create_run
from analysis.report import write_reports
from app.study_editor.disk import change_detail
from protocol.errors import explain
from tests.tiny_sessions import record, traces


class Remembered(BaseModel):
    number: int = 0


@contextmanager
def scanned(*paths):
    """Hold files open until half a second has passed, or the block has ended."""
    held = [path.open("rb") for path in paths]
    assert held

    def release():
        for file in held:
            file.close()

    (timer := threading.Timer(0.5, release)).start()
    yield
    timer.cancel()
    release()


def every_file(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_the_study_file_settings_and_reports_are_replaced(study, private_home):
    remember("some", Remembered(number=1))
    page = write_reports(study)
    with scanned(study.path / "study.toml"):
        change_detail(study, "title", "Renamed")
    with scanned(private_home / "some.json"):
        remember("some", Remembered(number=2))
    with scanned(*every_file(page.parent)):
        write_reports(study)
    assert recall("some", Remembered).number == 2
    assert "Renamed" in page.read_text("utf-8")


def test_a_run_goes_on_and_is_deleted(study):
    run = create_run(study, "notes", AffectSettings())
    with scanned(run.folder / RUN_FILE):
        run.finish(lambda _: {"done": 1})
    assert run.info().results == {"done": 1}
    with scanned(*every_file(run.folder)):
        run.delete()
    assert list(run.folder.parent.iterdir()) == []


def test_a_withdrawal_is_complete(study):
    folder = record(study, "1", 1)
    with scanned(*every_file(folder)):
        assert withdraw(study, "1").complete
    assert not traces(study.path, 1)


def test_a_scratch_folder_goes_even_with_a_read_only_file():
    with files.scratch_folder() as folder:
        (file := folder / "unpacked").touch(stat.S_IREAD)
        threading.Timer(0.2, file.open("rb").close).start()
    assert not folder.exists()


def test_a_run_is_read_while_it_is_rewritten(study):
    run = create_run(study, "notes", AffectSettings())
    text = (run.folder / RUN_FILE).read_text("utf-8")
    with ThreadPoolExecutor(1) as writer:
        writes = [writer.submit(files.write_text, run.folder / RUN_FILE, text) for _ in range(30)]
        while not writes[-1].done():
            assert run.info().state == "new"
            threading.Event().wait(0.002)
    assert not any(write.exception() for write in writes)


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses")
def test_a_file_that_stays_open_is_kept_whole_and_the_remedy_is_to_close_it(tmp_path):
    files.write_text(file := tmp_path / "table.csv", "old")
    with file.open("rb"), pytest.raises(PermissionError) as refusal:
        files.write_text(file, "new")
    assert f"({file}). Close any program" in explain(refusal.value)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")
