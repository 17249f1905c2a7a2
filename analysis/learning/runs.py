"""Training runs of every kind: a folder each, which can be listed, stopped and resumed.

STUDY/runs/NAME holds `run.json`, `metrics.jsonl` and the run's safetensors files. One function
both starts and resumes a run: under `Run.finish`, it goes on from its last checkpoint, if any.
"""

import itertools
import pkgutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError, model_validator

from acquisition.busy import refuse_while_recording
from acquisition.storage.files import read_bytes, remove_file, remove_folder, sweep, write_text
from acquisition.storage.session import DERIVED
from acquisition.storage.study_folder import StudyFolder
from analysis.learning.run_files import DEVICE, METRICS, Metrics, save_arrays
from analysis.learning.sources import RunSource, note_sources, participants_of, who_withdrew
from protocol.errors import LabError, explain
from protocol.progress import Cancelled, Progress, silent

RUNS = "runs"
RUN_FILE = "run.json"
AFFECT_MODEL = "affect.safetensors"
"""A run's own copy of the affect model that it uses."""
SIMULATED = "Simulated data: these results say nothing about people."
_LAYOUTS = {
    "affect": ("affect.settings:AffectSettings", "affect.results:AffectResults"),
    "agent": ("agents.settings:AgentSettings", "agents.results:AgentResults"),
    "blend": ("blend.settings:BlendSettings", "blend.results:SearchResults"),
}
"""The models of each kind's settings and results, by name since their modules import this one."""
_STOP = ".stop"
_STOP_CHECK_SECONDS = 0.25

type State = Literal["new", "running", "stopped", "failed", "finished"]
type Results = dict[str, Any]
"""A finished run's summary figures, as JSON."""
type RunEntry = tuple[Run, RunInfo]


class RunInfo(BaseModel):
    """What `run.json` holds."""

    kind: str
    settings: dict[str, Any]
    seed: int
    sources: list[RunSource] = []
    sweep: str = ""
    """The name of the sweep that it is part of."""
    notices: list[str] = []
    """Who was left out when it was planned, and why."""
    model_verdict: str = ""
    """That of the affect model which it uses, if it is known."""
    created_unix: float
    version: str
    state: State = "new"
    problem: str = ""
    """Why it failed."""
    seconds: float = 0
    """Wall time spent working, over all sittings that were not killed."""
    results: Results = {}

    @model_validator(mode="after")
    def _date_sources(self) -> Self:
        for source in self.sources:  # version 1 did not
            source.unix = source.unix or self.created_unix
        return self

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        if self.kind in _LAYOUTS:
            names = (f"{__package__}.{name}" for name in _LAYOUTS[self.kind])
            settings, results = map(pkgutil.resolve_name, names)
            stored = {**settings.formerly, **self.settings}
            self.settings = settings.model_validate(stored).model_dump(mode="json")
            if self.results:
                self.results = results.model_validate(self.results).model_dump(mode="json")
        return self

    @property
    def participants(self) -> list[str]:
        """Whom it learns from."""
        return participants_of(self.sources)

    @property
    def simulated(self) -> bool:
        """Whether any of its data is simulated."""
        return any(source.simulated for source in self.sources)

    @property
    def state_text(self) -> str:
        """Its state in a sentence, with the reason if it failed."""
        said = "This run has not begun" if self.state == "new" else self.state.capitalize()
        return f"{said}. {self.problem}".rstrip()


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

    def device(self) -> str:
        """What it last trained on, with the remedy for an unused GPU. Empty without a network."""
        file = self.folder / DEVICE
        return read_bytes(file).decode() if file.exists() else ""

    def derived(self, session: Path) -> Path:
        """Where this run keeps what it derives from one session, so that withdrawal removes it."""
        return session / DERIVED / RUNS / self.name

    def keep(self, session: Path, name: str, arrays: object) -> None:
        """Save a dataclass of arrays in `derived`. The folder of a withdrawn session stays gone."""
        for folder in reversed((file := self.derived(session) / name).parents[:3]):
            folder.mkdir(exist_ok=True)
        save_arrays(file, arrays)

    def ask_to_stop(self) -> None:
        """Make the progress callback of whichever process works on it raise `Cancelled`."""
        (self.folder / _STOP).touch()

    def finish(self, work: Callable[[Progress], Results], progress: Progress = silent) -> None:
        """Hold the run while `work` goes on, and keep its results. A finished run is left alone.

        `Cancelled` or Ctrl+C leaves it stopped, and anything else failed. Each is raised again.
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
            if (before := self._read()).state == "finished":
                return
            remove_file(self.folder / _STOP)
            sweep(self.folder)
            started = time.monotonic() - before.seconds
            self._update(state="running", problem="")
            ending: dict[str, object] = {"state": "stopped"}
            try:
                refuse_withdrawn(self)
                ending = {"results": work(watched), "state": "finished"}
            except Exception as error:
                if not isinstance(error, Cancelled):
                    ending = {"state": "failed", "problem": explain(error)}
                raise
            finally:
                self._update(**ending, seconds=time.monotonic() - started)

    def delete(self) -> None:
        """Remove the run and all that it derived. A running one is refused."""
        with self._held():
            remove_file(self.folder / RUN_FILE)  # Windows cannot move a folder with a held lock
        folders = {derived.parent for derived in self.study.path.glob(f"*/{DERIVED}")}
        for session in folders | {entry.folder for entry in self.study.sessions([])}:
            remove_folder(self.derived(session))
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
        file = self.folder / RUN_FILE
        try:
            return RunInfo.model_validate_json(read_bytes(file).decode("utf-8-sig", "replace"))
        except FileNotFoundError:
            raise LabError(f"There is no run at {self.folder}.", "Check its name.") from None
        except ValidationError as error:
            mistake = error.errors()[0]
            where = "".join(f"{key}: " for key in mistake["loc"])
            raise LabError(
                f"{file} is damaged ({where}{mistake['msg']}).",
                "Correct or restore that file, or delete the run's folder.",
            ) from None

    def _update(self, **changes: object) -> None:
        _write(self.folder, self._read().model_copy(update=changes))


def _write(folder: Path, info: RunInfo) -> None:
    write_text(folder / RUN_FILE, info.model_dump_json(indent=2))


def create_run(
    study: StudyFolder,
    kind: str,
    settings: BaseModel,
    sources: Sequence[RunSource] = (),
    files: Mapping[str, bytes] | None = None,
    notices: Sequence[str] = (),
    sweep_name: str = "",
    model_verdict: str = "",
) -> Run:
    """Make a run named KIND-N, and note in the registry who is in it.

    Its folder starts with `files`, which are names and contents.
    """
    refuse_while_recording("Training")
    info = RunInfo(
        kind=kind,
        settings=settings.model_dump(mode="json"),
        seed=vars(settings)["seed"],
        sources=list(sources),
        sweep=sweep_name,
        notices=list(notices),
        model_verdict=model_verdict,
        created_unix=time.time(),
        version=version("toadstool-lab"),
    )
    with study.editing_registry() as registry:
        # Copies of a deleted run may live on, so a name that the registry knows is not used again.
        known = {Path(use.path).name for use in registry.uses}
        folders = (study.path / RUNS / f"{kind}-{n}" for n in itertools.count(1))
        folder = next(path for path in folders if path.name not in known and not path.exists())
        folder.mkdir(parents=True)
        for name, content in (files or {}).items():
            (folder / name).write_bytes(content)
        _write(folder, info)
    note_sources(study, f"{kind} run", folder, sources)
    return Run(folder)


def note_results(path: Path, entries: Sequence[RunEntry]) -> None:
    """Note in the registry who is in these runs' results, which are being saved at `path`."""
    sources = [
        source.model_copy(update={"with_video": False})
        for _, info in entries
        for source in info.sources
    ]
    for run, info in entries[:1]:
        note_sources(run.study, f"{info.kind} results", path, sources)


def refuse_withdrawn(run: Run) -> None:
    """Raise `LabError` if going on with it would use the data of someone who has withdrawn."""
    if gone := who_withdrew(run.study, run.info().sources):
        raise LabError(f"The run uses data of {gone}, who has withdrawn.", "Delete the run.")


def list_runs(study: StudyFolder, kind: str, unreadable: list[str] | None = None) -> list[RunEntry]:
    """The readable runs of one kind, newest first. `unreadable` is told why others are not."""
    found, unreadable = [], [] if unreadable is None else unreadable
    for file in (study.path / RUNS).glob(f"{kind}-*/{RUN_FILE}"):
        try:
            if (info := Run(file.parent).info()).kind == kind:
                found.append((Run(file.parent), info))
            else:
                unreadable.append(f"{file} is damaged (kind: it should be “{kind}”). Correct it.")
        except LabError as error:
            unreadable.append(str(error))
    return sorted(found, key=lambda entry: entry[1].created_unix, reverse=True)
