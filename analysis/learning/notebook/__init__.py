"""Learning from a notebook or a script. What each function needs is loaded when it is called."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acquisition.storage.study_folder import study_around
from analysis.learning.extra import require_extra
from analysis.session import Session
from analysis.study import Study
from protocol.errors import LabError

if TYPE_CHECKING:
    from gymnasium import Env
    from pandas import DataFrame

    from analysis.learning.notebook.dataset import AffectDataset

type AnyStudy = Study | str | Path


def affect_dataset(
    study: AnyStudy,
    participants: str | int | Iterable[str | int] | None = None,
    *,
    target: str = "amplitude",
    frames: str | None = "game",
    history: int = 20,
    image_size: int = 84,
    labels: str = "default",
    split: str = "auto",
    guard_seconds: int = -1,
) -> "AffectDataset":
    """A PyTorch dataset with an item for each usable second of these participants, or of all.

    An item has the `label`; the `state` in the last `history` seconds, up to this one; its `row` in
    `seconds()`; and six grey pictures: `frames` of the game, the `face`, both or none, as `frames`
    is "game", "face", "both" or None. The rest is as in `toadstool train affect`.
    """
    require_extra()
    from analysis.learning.notebook.dataset import open_dataset

    chosen = {"target": target, "labels": labels, "split": split, "guard_seconds": guard_seconds}
    layout = {"frames": frames, "history": history, "image_size": image_size}
    return open_dataset(_opened(study), participants, layout, chosen)


def affect_predictions(source: AnyStudy | Session, run: str) -> "DataFrame":
    """A row per usable second of an affect run, for a whole study or for one session.

    Each prediction is by the fold that had `held_out` that second, and NaN if none has.
    """
    from analysis.learning.notebook.tables import predictions_table

    if not isinstance(source, Session):
        return predictions_table(_opened(source), str(run), None)
    if not (study := study_around(source.folder)):
        raise LabError(f"{source.folder} is in no study, so it has no runs.", "Put it back in one.")
    return predictions_table(Study(study, include_simulated=True), str(run), source)


def make_env(
    study: AnyStudy | None = None,
    affect_model: str | Path = "",
    *,
    stage: str = "1-1",
    image_size: int = 84,
    render_mode: str | None = "rgb_array",
    **reward: float | str,
) -> "Env[Any, Any]":
    """A Gymnasium environment of one stage of Mario, as Toadstool Lab's own agents meet it.

    `affect_model` is a run of the study, RUN:PARTICIPANT or a file; without one, the reward is the
    game's alone. `reward` takes `weight`, `emotion`, `decay` and `switch_off`, as agents do.
    """
    from analysis.learning.notebook.environment import open_environment

    folder = None if study is None else _opened(study).folder
    chosen = {"stage": stage, "image_size": image_size}
    return open_environment(folder, str(affect_model or ""), chosen, reward, render_mode)


def _opened(study: AnyStudy) -> Study:
    if not isinstance(study, Study | str | Path):
        raise LabError(f"{study!r:.60} is not a study.", "Give its folder, or open_study(FOLDER).")
    return study if isinstance(study, Study) else Study(study)
