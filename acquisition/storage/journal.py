"""The journal: an append-only log in SQLite that is the truth while a session is recorded.

Appending never waits for the disk. One thread commits ten times a second, which is enough to
survive a killed process; another syncs every second, which is enough to survive a power cut.
A journal whose own disk refuses its last records moves, whole, to a refuge on another disk.
"""

import logging
import shutil
import sqlite3
import threading
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from acquisition.clock import now
from acquisition.storage.files import remove_file, whole_file
from protocol.errors import LabError

COMMIT_INTERVAL = 0.1
SYNC_INTERVAL = 1.0
MAX_BACKLOG = 256 << 20
"""Bytes that may wait in memory for a disk that is full or slow."""
_ROW_OVERHEAD = 200  # what a waiting record costs in memory beside its data
MAX_LOG_PAGES = 4096
"""The length, 64 MB, at which the write-ahead log is made to start again."""
_MAX_BATCH = 5000

_FULL_SYNC = "PRAGMA checkpoint_fullfsync = ON"  # a plain sync on macOS stops at the drive's cache
_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA wal_autocheckpoint = 0;
{_FULL_SYNC};
CREATE TABLE IF NOT EXISTS records (channel TEXT NOT NULL, time REAL NOT NULL, data BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS by_channel ON records (channel);
"""
_INSERT = "INSERT INTO records VALUES (?, ?, ?)"


class Record(NamedTuple):
    """One entry; `time` is in seconds on the session clock."""

    channel: str
    time: float
    data: bytes


class Unwritten(LabError):
    """Records are in memory only, and are lost if the process ends."""


def current_path(path: Path, refuge: Path | None) -> Path:
    """Where the journal that began at `path` is now: there, or in the folder `refuge`."""
    if refuge and _moved_mark(path).exists() and (refuge / path.name).exists():
        return refuge / path.name
    return path


def _moved_mark(path: Path) -> Path:
    return path.with_suffix(".moved")  # an empty file, for which a full disk still has room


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
        remove_file(_moved_mark(path))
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
        self._closed = self._log_too_long = False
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

    def close(self, refuge: Path | None = None) -> None:
        """Write what is waiting, if need be by moving to the folder `refuge`.

        If both disks refuse, raise `Unwritten`; then it may be repeated.
        """
        with self._lock:
            self._closed = True
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self._commit()
        if self._waiting and refuge and refuge != self.path.parent:
            try:
                self._move(refuge)
            except (OSError, sqlite3.Error):
                logging.getLogger(__name__).exception("The journal cannot be moved")
        if self._waiting:
            raise Unwritten(
                f"The last {self.lag:.0f} s cannot be written to {self.path.parent}: {self.error}.",
                "Free some space on that disk or the study's, and save again; they are kept in "
                "memory until then.",
            )
        self._connection.close()

    def _move(self, refuge: Path) -> None:
        if shutil.disk_usage(refuge.parent).free < self.path.stat().st_size + self.backlog:
            return
        refuge.mkdir(exist_ok=True)
        with whole_file(refuge / self.path.name) as name, closing(sqlite3.connect(name)) as copy:
            self._connection.backup(copy)
            copy.execute("PRAGMA journal_mode = OFF")  # one file, which a network share can take
            with copy:
                copy.executemany(_INSERT, (record for _, record in self._waiting))
        _moved_mark(self.path).touch()
        self._waiting.clear()
        self.error, self.backlog = "", 0

    def _commit_regularly(self) -> None:
        while not self._closing.wait(COMMIT_INTERVAL):
            self._commit()
            if self._log_too_long:
                # The log starts again only after a checkpoint that no commit overlaps, which on a
                # slow disk must be arranged. The other thread has just left little to copy.
                self._log_too_long = False
                self._checkpoint(self._connection)
                self._commit()

    def _commit(self) -> None:
        while True:
            with self._lock:
                batch = [record for _, record in islice(self._waiting, _MAX_BATCH)]
            if not batch:
                return
            try:
                with self._connection:
                    self._connection.executemany(_INSERT, batch)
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
            connection.execute(_FULL_SYNC)
            while not self._closing.wait(SYNC_INTERVAL):
                self._log_too_long = self._checkpoint(connection) > MAX_LOG_PAGES

    def _checkpoint(self, connection: sqlite3.Connection) -> int:
        """Sync the write-ahead log, copy it to the database and return its length in pages."""
        try:
            return int(connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()[0][1])
        except sqlite3.Error as error:
            logging.getLogger(__name__).exception("The journal cannot be synced")
            self.error = str(error)
            return 0


def _query(path: Path, sql: str, *arguments: str) -> Iterator[tuple[str, float, bytes]]:
    if not path.exists():
        return
    # A journal without a log is closed. Read as immutable, it needs no room on its disk.
    closed = not path.with_name(f"{path.name}-wal").exists()
    address = quote("/" + path.absolute().as_posix().removeprefix("/"), errors="surrogateescape")
    try:
        connection = sqlite3.connect(f"file://{address}?immutable={closed:d}", uri=True)
        with closing(connection):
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
