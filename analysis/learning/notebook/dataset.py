"""The seconds that an affect run learns from, as a PyTorch dataset."""

import operator
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, cast

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from torch.utils.data import Dataset, Subset

from acquisition.storage.study_folder import StudyFolder
from acquisition.storage.uses import confirm_use
from acquisition.storage.whereabouts import REGISTRY_FILE
from analysis.learning.affect.context.history import play_inputs, step_ends
from analysis.learning.affect.dataset import MOMENTS, cached_frames
from analysis.learning.affect.models import CONTEXT
from analysis.learning.affect.selection import LabelledSession, choose_sessions
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.affect.splits import folds_of
from analysis.learning.notebook.beginning import note_training, settings_for
from analysis.learning.notebook.tables import seconds_table
from analysis.learning.sources import RunSource
from analysis.measures.labels import labels_of
from analysis.progress_bar import progress_bar
from analysis.session import Session
from analysis.study import Study
from protocol.errors import LabError
from protocol.progress import Progress, shares, silent
from protocol.stages import FRAME_RATE

type Item = dict[str, torch.Tensor]

_KEYS = {"game": "frames", "face": "face"}


class _ItemLayout(BaseModel, frozen=True):
    frames: Literal["game", "face", "both"] | None
    history: int = Field(ge=1, le=600)
    image_size: int = Field(ge=16, le=256)


class FoldSubsets(NamedTuple):
    """`validation` is for stopping early. Guards part it from `train`, and both from `test`."""

    train: Subset[Item]
    validation: Subset[Item]
    test: Subset[Item]


class _VisitInputs:
    """Pictures stay in the cache that runs use. No file is held open, since a mapped one would be
    copied whole into each spawned worker, and Windows would not let a withdrawal delete it."""

    def __init__(
        self, session: Session, videos: Sequence[str], size: int, progress: Progress
    ) -> None:
        seconds, ends = session.info.frames // FRAME_RATE, step_ends(session)
        inputs = play_inputs(session, ends, silent if videos else progress)
        sums = [np.bincount(ends // FRAME_RATE, amounts, seconds) for amounts in inputs.values()]
        self.names, self._state = list(inputs), np.stack(sums, 1, dtype=np.float32)
        starts = [block.first_frame for block in session.info.blocks]
        self._block_starts = np.ceil(np.divide(starts, FRAME_RATE)).astype(int)
        self._shape = len(MOMENTS), size, size
        self._files: dict[str, tuple[Path, int]] = {}
        frames = (np.arange(seconds)[:, None] * FRAME_RATE + MOMENTS).ravel()
        for video, share in shares(videos, progress):
            mapped = cast(np.memmap, cached_frames(session, video, frames, size, share))
            self._files[_KEYS[video]] = Path(str(mapped.filename)), mapped.offset

    def at(self, second: int, history: int) -> dict[str, NDArray[np.float32]]:
        start = self._block_starts[self._block_starts <= second].max(initial=0)
        played = self._state[max(start, second + 1 - history) : second + 1]
        found = {"state": np.pad(played, ((history - len(played), 0), (0, 0)))}
        count = int(np.prod(self._shape))
        for key, (file, offset) in self._files.items():
            try:
                grey = np.fromfile(file, np.uint8, count, offset=offset + second * count)
            except FileNotFoundError:
                raise LabError(f"{file} is gone.", "Make the dataset again.") from None
            found[key] = grey.reshape(self._shape) / np.float32(255)
        return found


class AffectDataset(Dataset[Item]):
    """An item per usable second; see `affect_dataset`. `state_names` are the columns of `state`."""

    def __init__(
        self,
        study: StudyFolder,
        visits: Sequence[LabelledSession],
        settings: AffectSettings,
        layout: _ItemLayout,
        progress: Progress,
    ) -> None:
        self._study, self._history = study, layout.history
        self._confirmed: list[tuple[int, int]] | None = None
        self._entries = [visit.session.entry for visit in visits]
        self._filmed = self._entries * settings.needs_faces
        self._folds = folds_of(visits, settings)[0]
        self.guard_seconds = self._folds[0].guard * (settings.chosen_split == "guarded")
        self.simulated = any(entry.info.simulated for entry in self._entries)
        self._inputs = [
            _VisitInputs(visit.session, settings.videos, layout.image_size, share)
            for visit, share in shares(visits, progress)
        ]
        self.state_names = self._inputs[0].names
        self._visit = np.repeat(range(len(visits)), [len(visit.time) for visit in visits])
        self._second = np.concatenate([visit.first_frame for visit in visits]) // FRAME_RATE
        self._label = np.concatenate([visit.truth for visit in visits])

    def __repr__(self) -> str:
        people = ", ".join(dict.fromkeys(entry.info.participant for entry in self._entries))
        simulated = ", simulated" * self.simulated
        return f"<AffectDataset of {len(self):,} seconds, from participant {people}{simulated}>"

    def __len__(self) -> int:
        return len(self._label)

    def __getitem__(self, index: int) -> Item:
        row = range(len(self))[operator.index(index)]
        self._confirm()
        found = self._inputs[self._visit[row]].at(int(self._second[row]), self._history)
        item = {key: torch.from_numpy(array) for key, array in found.items()}
        label = torch.tensor(self._label[row], dtype=torch.float32)
        return item | {"label": label, "row": torch.tensor(row)}

    def folds(self) -> list[FoldSubsets]:
        """Those of an affect run: thirds of one participant, or each of several in turn."""
        masks = ((fold.train, fold.validation, fold.test) for fold in self._folds)
        return [
            FoldSubsets(*(Subset(self, np.flatnonzero(mask).tolist()) for mask in parts))
            for parts in masks
        ]

    def seconds(self) -> pd.DataFrame:
        """A row per item: whose and when it is, its label, and the fold that tests it."""
        self._confirm()
        tables = [
            seconds_table(Session(entry), self._second[self._visit == number] * FRAME_RATE)
            for number, entry in enumerate(self._entries)
        ]
        table = pd.concat(tables, ignore_index=True).rename_axis("row")
        table = table.assign(label=self._label, fold=pd.Series(dtype="Int64"))
        for number, fold in enumerate(self._folds, 1):
            table.loc[fold.test, "fold"] = number
        return table

    def _confirm(self) -> None:
        """A notebook stays open for days, so every change of the registry is looked into."""
        found = map(Path.stat, filter(Path.exists, [self._study.path / REGISTRY_FILE]))
        state = [(file.st_mtime_ns, file.st_size) for file in found]
        if state != self._confirmed:
            confirm_use(self._study, self._entries, self._filmed)
            self._confirmed = state


def open_dataset(
    study: Study,
    participants: str | int | Iterable[str | int] | None,
    layout: Mapping[str, object],
    chosen: Mapping[str, object],
) -> AffectDataset:
    """Of the sessions that an affect run with these settings would take."""
    wanted = settings_for(_ItemLayout, layout)
    if isinstance(participants, str) or not isinstance(participants, Iterable):
        participants = [] if participants is None else [participants]
    more = {
        "participants": tuple(map(str, participants)),
        "model": "default" if wanted.frames else CONTEXT,
        "inputs": wanted.frames or "game",
        "include_simulated": bool(study.include_simulated),
    }
    settings = settings_for(AffectSettings, {**chosen, **more})
    with progress_bar() as progress:
        visits, left_out = choose_sessions(study.folder, settings, labels_of, progress)
        if len(games := {visit.session.info.rules.about.title: None for visit in visits}) > 1:
            raise LabError(
                f"One dataset cannot hold {' and '.join(games)}, whose states differ.",
                "Name participants who played the same game.",
            )
        dataset = AffectDataset(study.folder, visits, settings, wanted, progress)
    for reason in left_out:
        warnings.warn(f"A session is left out. {reason}", stacklevel=3)
    filmed = settings.needs_faces
    note_training(study.folder, [RunSource.of(one.session, with_video=filmed) for one in visits])
    return dataset
