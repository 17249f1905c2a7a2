import sqlite3
import threading
from contextlib import closing

import pytest

from acquisition.storage import journal as module
from acquisition.storage.journal import Journal, Unwritten, current_path, last_records, read_records
from protocol.errors import LabError
from tests.running import until


def test_records_come_back_in_order_across_reopening(tmp_path):
    path = tmp_path / "j.sqlite"
    for batch in (range(100), range(100, 12_000)):
        journal = Journal(path)
        for n in batch:
            journal.append("ab"[n % 2], n, b"%d" % n)
        journal.close()
    assert [int(record.data) for record in read_records(path, "a")] == list(range(0, 12_000, 2))
    assert last_records(path)["b"].time == 11_999
    assert list(read_records(tmp_path / "absent.sqlite", "a")) == []


def test_a_full_disk_loses_nothing_and_the_backlog_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_BACKLOG", 1_000_000)
    journal = Journal(tmp_path / "j.sqlite")
    journal._connection.execute("PRAGMA max_page_count = 4")
    taken = sum(journal.append("a", n, bytes(100_000)) for n in range(20))
    assert (taken, journal.dropped["a"]) == (10, 10)
    assert "full" in until(lambda: journal.error)
    with pytest.raises(LabError, match="Free some space"):
        journal.close()
    journal._connection.execute("PRAGMA max_page_count = 100000")
    journal.close()
    assert [record.time for record in read_records(journal.path, "a")] == list(range(10))


def test_a_journal_that_its_disk_refuses_moves_whole_to_the_refuge(tmp_path):
    path, refuge = tmp_path / "j.sqlite", tmp_path / "50% #é" / "refuge"
    journal = Journal(path)
    journal.append("a", 0, b"stored")
    until(lambda: journal.stored_at)
    journal._connection.execute("PRAGMA max_page_count = 1")
    journal.append("a", 1, bytes(100_000))
    with pytest.raises(Unwritten):
        journal.close(refuge)  # the study cannot be reached
    assert current_path(path, refuge) == path
    refuge.parent.mkdir()
    journal.close(refuge)
    assert list(refuge.iterdir()) == [current_path(path, refuge)]
    moved = Journal(current_path(path, refuge))
    moved.append("a", 2, b"resumed")
    moved.close(refuge)
    assert [record.time for record in read_records(moved.path, "a")] == [0, 1, 2]


def test_the_write_ahead_log_stays_short_when_commits_overlap_every_checkpoint(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(module, "MAX_LOG_PAGES", 64)
    monkeypatch.setattr(module, "COMMIT_INTERVAL", 0.01)
    monkeypatch.setattr(module, "SYNC_INTERVAL", 0.02)
    numbers, caught_up = list(range(200)), threading.Event()
    caught_up.set()

    class SlowToSync(Journal):
        def _checkpoint(self, connection):
            if connection is self._connection:
                super()._checkpoint(connection)
                return caught_up.set()
            if not numbers or not caught_up.wait(10):
                return 0
            with closing(sqlite3.connect(self.path)) as earlier:  # as far as this one can copy
                earlier.executescript("BEGIN; SELECT count(*) FROM records")
                for _ in range(5):
                    self.append("a", numbers.pop(), bytes(100_000))
                until(lambda: not self.backlog)
                pages = super()._checkpoint(connection)
            if pages > module.MAX_LOG_PAGES:
                caught_up.clear()
            return pages

    journal = SlowToSync(tmp_path / "j.sqlite")
    until(lambda: not (numbers or journal.backlog))
    log_bytes = (tmp_path / "j.sqlite-wal").stat().st_size
    journal.close()
    assert log_bytes < 10e6
    assert len(list(read_records(journal.path, "a"))) == 200
