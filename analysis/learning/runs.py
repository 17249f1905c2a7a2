"""Training runs of every kind: a folder each, which can be listed, stopped and resumed.

STUDY/runs/NAME holds `run.json`, `metrics.jsonl` and the run's safetensors files. One function
both starts and resumes a run: inside `Run.working`, it goes on from its last checkpoint, if any.
"""

import itertools
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from acquisition.busy import refuse_while_recording
from acquisition.storage.files import remove_folder, sweep, write_text
from acquisition.storage.registry import Use
from acquisition.storage.session import DERIVED
from acquisition.storage.study_folder import StudyFolder
from analysis.learning.metrics import METRICS, Metrics
from protocol.errors import LabError, explain
from protocol.progress import Cancelled, Progress

RUNS = "runs"
RUN_FILE = "run.json"
_STOP = ".stop"
_STOP_CHECK_SECONDS = 0.25

type State = Literal["new", "running", "stopped", "failed", "finished"]
type RunEntry = tuple[Run, RunInfo]


class RunSource(BaseModel):
    """A session that a run learns from."""

    participant: str
    session: str
    """The name of its folder. It is empty, as `participant` is, for data from another study."""
    simulated: bool = False
    with_video: bool = False


class RunInfo(BaseModel):
    """What `run.json` holds."""

    kind: str
    settings: dict[str, Any]
    seed: int
    sources: list[RunSource] = []
    sweep: str = ""
    """The name of the sweep that it is part of."""
    created_unix: float
    version: str
    state: State = "new"
    problem: str = ""
    """Why it failed."""
    seconds: float = 0
    """Wall time spent working, over all sittings that were not killed."""
    results: dict[str, Any] = {}

    @property
    def simulated(self) -> bool:
        """Whether any of its data is simulated."""
        return any(source.simulated for source in self.sources)


@dataclass(frozen=True)
class Run:
    """A run's folder. It can be passed to another process."""

    folder: Path

    @property
    def name(self) -> str:
        """Unique in its study."""
        return self.folder.name

    @property
    def study(self) -> StudyFolder:
        """The one that holds it."""
        return StudyFolder(self.folder.parents[1])

    @property
    def metrics(self) -> Metrics:
        """A new handle on its metrics file."""
        return Metrics(self.folder / METRICS)

    def info(self) -> RunInfo:
        """The run as it is now. One whose process was killed counts as stopped."""
        info = self._read()
        if info.state == "running":
            with suppress(Timeout), self._lock(0):
                info = self._read()  # it may have ended a moment ago
                info.state = "stopped" if info.state == "running" else info.state
        return info

    def save_results(self, results: dict[str, Any]) -> None:
        """Replace the summary figures, which must be JSON. Call it inside `working`."""
        self._update(results=results)

    def derived(self, session: Path) -> Path:
        """Where this run keeps what it derives from one session, so that withdrawal removes it."""
        return session / DERIVED / RUNS / self.name

    def ask_to_stop(self) -> None:
        """Make the progress callback of whichever process works on it raise `Cancelled`."""
        (self.folder / _STOP).touch()

    @contextmanager
    def working(self, progress: Progress) -> Iterator[Progress]:
        """Hold the run for a block, and keep its state. Call the yielded progress often.

        The run is finished if the block ends, stopped by `Cancelled` or Ctrl+C, and failed by
        anything else. Each exception is raised again.
        """
        refuse_while_recording("Training")
        next_check = 0.0

        def watched(share: float, text: str) -> None:
            nonlocal next_check
            if time.monotonic() >= next_check:
                next_check = time.monotonic() + _STOP_CHECK_SECONDS
                if (self.folder / _STOP).exists():
                    raise Cancelled
            progress(share, text)

        with self._held():
            (self.folder / _STOP).unlink(missing_ok=True)
            sweep(self.folder)
            started = time.monotonic() - self._read().seconds
            self._update(state="running", problem="")
            state, problem = "stopped", ""
            try:
                yield watched
                state = "finished"
            except Exception as error:
                if not isinstance(error, Cancelled):
                    state, problem = "failed", explain(error)
                raise
            finally:
                self._update(state=state, problem=problem, seconds=time.monotonic() - started)

    def delete(self) -> None:
        """Remove the run and all that it derived. A running one is refused."""
        with self._held():
            (self.folder / RUN_FILE).unlink()  # Windows cannot move a folder with a held lock
        for session in self.study.path.glob(f"*/{DERIVED}"):
            remove_folder(self.derived(session.parent))
        remove_folder(self.folder)

    def _lock(self, timeout: float) -> FileLock:
        return FileLock(self.folder / ".lock", timeout=timeout)

    @contextmanager
    def _held(self) -> Iterator[None]:
        self._read()  # locking would make the folder of a run that is not there
        try:
            held = self._lock(2).acquire()
        except Timeout:
            raise LabError(f"The run {self.name} is running.", "Stop it first.") from None
        with held:
            yield

    def _read(self) -> RunInfo:
        try:
            return RunInfo.model_validate_json((self.folder / RUN_FILE).read_bytes())
        except FileNotFoundError:
            raise LabError(f"There is no run at {self.folder}.", "Check its name.") from None
        except ValidationError:
            raise LabError(
                f"{self.folder / RUN_FILE} is damaged.", "Restore it, or train again."
            ) from None

    def _update(self, **changes: object) -> None:
        _write(self.folder, self._read().model_copy(update=changes))


def _write(folder: Path, info: RunInfo) -> None:
    write_text(folder / RUN_FILE, info.model_dump_json(indent=2))


def create_run(
    study: StudyFolder,
    kind: str,
    settings: BaseModel,
    seed: int,
    sources: Sequence[RunSource] = (),
    *,
    files: Mapping[str, bytes] | None = None,
    sweep_name: str = "",
) -> Run:
    """Make a run named KIND-N, and note in the registry who is in it.

    Its folder starts with `files`, which are names and contents.
    """
    refuse_while_recording("Training")
    info = RunInfo(
        kind=kind,
        settings=settings.model_dump(mode="json"),
        seed=seed,
        sources=list(sources),
        sweep=sweep_name,
        created_unix=time.time(),
        version=version("toadstool-lab"),
    )
    with study.editing_registry() as registry:
        # Copies of a deleted run may live on, so a name that the registry knows is not used again.
        known = {Path(use.path).name for use in registry.uses}
        folders = (study.path / RUNS / f"{kind}-{n}" for n in itertools.count(1))
        folder = next(each for each in folders if each.name not in known and not each.exists())
        folder.mkdir(parents=True)
        for name, content in (files or {}).items():
            (folder / name).write_bytes(content)
        _write(folder, info)
        if people := [each.participant for each in sources if each.session]:
            use = Use(
                kind=f"{kind} run",
                path=str(folder),
                unix=info.created_unix,
                participants=people,
                with_video=[each.participant for each in sources if each.with_video],
            )
            registry.uses.append(use)
    return Run(folder)


def note_results(study: StudyFolder, path: Path, infos: Sequence[RunInfo]) -> None:
    """Note in the registry who is in these runs' results, which are being saved at `path`."""
    if people := {s.participant: None for info in infos for s in info.sources if s.session}:
        kind, where = f"{infos[0].kind} results", str(path.resolve())
        with study.editing_registry() as registry:
            registry.uses.append(
                Use(kind=kind, path=where, unix=time.time(), participants=[*people])
            )


def who_withdrew(study: StudyFolder, sources: Sequence[RunSource]) -> list[str]:
    """The participants among these whose session has been withdrawn."""
    withdrawn = study.registry().withdrawn if sources else []
    theirs = (each for each in sources if each.participant in withdrawn)
    return [each.participant for each in theirs if not (study.path / each.session).exists()]


def refuse_withdrawn(run: Run) -> None:
    """Raise `LabError` if going on with it would use the data of someone who has withdrawn."""
    if gone := who_withdrew(run.study, run.info().sources):
        raise LabError(
            f"The run uses data of participant {gone[0]}, who has withdrawn.", "Delete the run."
        )


def list_runs(study: StudyFolder, kind: str, unreadable: list[str] | None = None) -> list[RunEntry]:
    """The readable runs of one kind, newest first. `unreadable` is told why others are not."""
    found, unreadable = [], [] if unreadable is None else unreadable
    for file in (study.path / RUNS).glob(f"{kind}-*/{RUN_FILE}"):
        try:
            found.append((Run(file.parent), Run(file.parent).info()))
        except LabError as error:
            unreadable.append(str(error))
    of_kind = (each for each in found if each[1].kind == kind)
    return sorted(of_kind, key=lambda each: each[1].created_unix, reverse=True)


def find_run(study: StudyFolder, kind: str, name: str) -> Run:
    """The run of that kind and name, or `LabError`."""
    runs = {run.name: run for run, _ in list_runs(study, kind)}
    if Path(name).name not in runs:
        raise LabError(
            f"The study has no {kind} run named “{name}”.",
            f"Its {kind} runs are: {', '.join(runs)}." if runs else "Train one first.",
        )
    return runs[Path(name).name]


def differing_settings(infos: Sequence[RunInfo]) -> dict[str, list[Any]]:
    """The settings on which runs differ, with each run's value."""
    settings = [info.settings | {"seed": info.seed} for info in infos]
    table = {key: [each.get(key) for each in settings] for key in itertools.chain(*settings)}
    return {key: row for key, row in table.items() if len(set(map(json.dumps, row))) > 1}
