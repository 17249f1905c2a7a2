"""The journal: an append-only log in SQLite that is the truth while a session is recorded.

Appending never waits for the disk. One thread commits ten times a second, which is enough to
survive a killed process; another syncs every second, which is enough to survive a power cut.
"""

import logging
import sqlite3
import threading
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from acquisition.clock import now
from protocol.errors import LabError

COMMIT_INTERVAL = 0.1
SYNC_INTERVAL = 1.0
MAX_BACKLOG = 256 << 20
"""Bytes that may wait in memory for a disk that is full or slow."""
_ROW_OVERHEAD = 200  # what a waiting record costs in memory beside its data
_MAX_BATCH = 5000

_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA wal_autocheckpoint = 0;
CREATE TABLE IF NOT EXISTS records (channel TEXT NOT NULL, time REAL NOT NULL, data BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS by_channel ON records (channel);
"""
_SYNC = """
PRAGMA checkpoint_fullfsync = ON;  -- on macOS, a plain sync stops at the drive's cache
PRAGMA wal_checkpoint(PASSIVE);
"""


class Record(NamedTuple):
    """One entry; `time` is in seconds on the session clock."""

    channel: str
    time: float
    data: bytes


class Journal:
    """Appends to one journal file, which it creates or continues. Safe from any thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.error = ""
        """Why the last write failed; empty while writing works. Failed writes are retried."""
        self.backlog = 0
        """Bytes waiting for the disk."""
        self.stored_at: dict[str, float] = {}
        """When each channel was last committed, on the host clock."""
        self.stored_bytes = 0
        self.dropped: Counter[str] = Counter()
        """Records refused, by channel."""
        try:
            self._connection = sqlite3.connect(path, check_same_thread=False)
            self._connection.executescript(_SCHEMA)
        except sqlite3.Error as error:
            raise LabError(
                f"The journal cannot be written in {path.parent}: {error}.",
                "Free some space on that disk.",
            ) from error
        self._waiting: deque[tuple[float, Record]] = deque()
        self._lock = threading.Lock()
        self._closed = False
        self._closing = threading.Event()
        self._threads = [
            threading.Thread(target=work, name=f"journal-{work.__name__}", daemon=True)
            for work in (self._commit_regularly, self._sync_regularly)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def lag(self) -> float:
        """For how many seconds the oldest record has been waiting for the disk."""
        with self._lock:
            return now() - self._waiting[0][0] if self._waiting else 0.0

    def append(self, channel: str, time: float, data: bytes) -> bool:
        """Queue a record. False means dropped and counted: the backlog is full, or all is over."""
        with self._lock:
            if self._closed or self.backlog > MAX_BACKLOG:
                self.dropped[channel] += 1
                return False
            self.backlog += len(data) + _ROW_OVERHEAD
            self._waiting.append((now(), Record(channel, time, data)))
            return True

    def close(self) -> None:
        """Write what is waiting. If the disk refuses, raise `LabError`; then it may be repeated."""
        with self._lock:
            self._closed = True
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self._commit()
        if self._waiting:
            raise LabError(
                f"The last {self.lag:.0f} s cannot be written to {self.path.parent}: {self.error}.",
                "Free some space on that disk and save again; they are kept in memory until then.",
            )
        self._connection.close()

    def _commit_regularly(self) -> None:
        while not self._closing.wait(COMMIT_INTERVAL):
            self._commit()

    def _commit(self) -> None:
        while True:
            with self._lock:
                batch = [record for _, record in islice(self._waiting, _MAX_BATCH)]
            if not batch:
                return
            try:
                with self._connection:
                    self._connection.executemany("INSERT INTO records VALUES (?, ?, ?)", batch)
            except sqlite3.Error as error:
                logging.getLogger(__name__).exception("The journal cannot be written")
                self.error = str(error)
                return
            self.error = ""
            stamp = now()
            with self._lock:
                for record in batch:
                    self._waiting.popleft()
                    self.backlog -= len(record.data) + _ROW_OVERHEAD
                    self.stored_bytes += len(record.data)
                    self.stored_at[record.channel] = stamp
            if len(batch) < _MAX_BATCH:
                return

    def _sync_regularly(self) -> None:
        # A checkpoint syncs the write-ahead log. On its own connection it holds up no commit.
        with closing(sqlite3.connect(self.path)) as connection:
            while not self._closing.wait(SYNC_INTERVAL):
                try:
                    connection.executescript(_SYNC)
                except sqlite3.Error as error:
                    logging.getLogger(__name__).exception("The journal cannot be synced")
                    self.error = str(error)


def _query(path: Path, sql: str, *arguments: str) -> Iterator[tuple[str, float, bytes]]:
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(path)) as connection:
            if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'records'").fetchone():
                yield from connection.execute(sql, arguments)
    except sqlite3.Error as error:
        raise LabError(
            f"The journal {path} cannot be read: {error}.",
            "Check that its disk is sound and has some room, then try again. Keep its folder: it "
            "holds the session.",
        ) from error


def read_records(path: Path, channel: str) -> Iterator[Record]:
    """A channel's records in the order appended. A journal that was never begun has none."""
    sql = "SELECT channel, time, data FROM records WHERE channel = ? ORDER BY rowid"
    return map(Record._make, _query(path, sql, channel))


def last_records(path: Path) -> dict[str, Record]:
    """The last record of every channel."""
    sql = (
        "SELECT channel, time, data FROM records "
        "WHERE rowid IN (SELECT max(rowid) FROM records GROUP BY channel) ORDER BY channel"
    )
    return {row[0]: Record._make(row) for row in _query(path, sql)}
