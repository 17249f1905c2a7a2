import pytest

from acquisition.storage import journal as module
from acquisition.storage.journal import Journal, last_records, read_records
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
