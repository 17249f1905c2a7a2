"""An agents' sweep as the form or a file describes it, and the runs that it stands for."""

import tomllib
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.affect.saved_models import choose_models
from analysis.learning.agents.results import CHECKPOINT
from analysis.learning.agents.settings import EMOTIONAL, KIND, PRESETS, AgentSettings
from analysis.learning.agents.tables import RUN_COLUMNS, run_row
from analysis.learning.learner import Learner, RunPlan
from analysis.learning.runs import AFFECT_MODEL
from analysis.learning.sweeps.grid import check_size, grid
from protocol.errors import LabError
from protocol.progress import Progress, silent

_WITH_CONTROLS: list[dict[str, Any]] = [{"weight": 0}, {}, {"emotion": "constant"}]
_MOST_BYTES = 100_000


@dataclass(frozen=True)
class Experiment:
    """`axes` holds the values of each setting that is not left at its default."""

    axes: dict[str, list[Any]]
    controls: bool = True
    name: str = ""
    beside: Path = Path()
    """Where the paths of model files start from."""

    def settings(self) -> list[AgentSettings]:
        """Every run, once. With `controls`, each emotional one has both of its controls."""
        if not any(self.axes.get("affect_model", ())) and (idle := set(EMOTIONAL) & set(self.axes)):
            raise LabError(
                f"{min(idle)} does nothing without an affect model.", "Name one, or leave it out."
            )
        runs: dict[AgentSettings, None] = {}
        changes = _WITH_CONTROLS if self.controls else [{}]
        for chosen in grid(AgentSettings, self.axes):
            runs |= dict.fromkeys(_plainest(chosen.model_copy(update=change)) for change in changes)
        check_size(len(runs))
        return list(runs)


def _plainest(settings: AgentSettings) -> AgentSettings:
    """The one spelling of settings that give the same run."""
    idle = {
        name
        for name in ("learning_rate", "buffer")
        if getattr(settings, name) == getattr(PRESETS[settings.preset], name)
    }
    if not (settings.affect_model and settings.weight):
        idle |= {"affect_model", *EMOTIONAL}
    return AgentSettings(**settings.model_dump(exclude=idle))


def read_experiment(file: Path) -> Experiment:
    """Read a TOML file in which each setting is a value or a list of values."""
    remedy = "Correct the sweep file."
    if not file.is_file():
        raise LabError(f"There is no sweep file at {file}.", "Check its path and its extension.")
    if file.stat().st_size > _MOST_BYTES:
        raise LabError(f"{file.name} is larger than {_MOST_BYTES // 1000} kB.", "Check the path.")
    try:
        given = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise LabError(f"{file.name} is not UTF-8 text.", "Save it again as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise LabError(f"{file.name} is not valid TOML: {error}.", remedy) from None
    keys = [*AgentSettings.model_fields, "controls", "name"]
    if not given:
        raise LabError(f"{file.name} has no settings.", f"The keys are {', '.join(keys)}.")
    for key in given:
        if key not in keys:
            near = [f"Did you mean {match}?" for match in get_close_matches(key.lower(), keys, 1)]
            hint = " ".join([*near, f"The keys are {', '.join(keys)}."])
            raise LabError(f"{file.name} has an unknown key, “{key:.40}”.", hint)
    controls, name = given.pop("controls", True), given.pop("name", "")
    if not isinstance(controls, bool) or not isinstance(name, str):
        raise LabError(
            f"In {file.name}, controls is true or false, and name is quoted text.", remedy
        )
    axes = {key: value if isinstance(value, list) else [value] for key, value in given.items()}
    try:
        grid(AgentSettings, axes)
    except LabError as error:
        raise LabError(f"{file.name}: {error.cause}", error.remedy) from None
    return Experiment(axes, controls, name, file.parent)


def plan_agents(
    study: StudyFolder, wanted: Experiment | Path, progress: Progress = silent
) -> list[RunPlan]:
    """The runs of an experiment or a sweep file, each with its own copy of its affect model."""
    experiment = read_experiment(wanted) if isinstance(wanted, Path) else wanted
    names = experiment.axes.get("affect_model", [""])
    models = {
        model.name: model
        for name in filter(None, dict.fromkeys(names))
        for model in choose_models(study, name, experiment.beside)
    }
    files = {name: {AFFECT_MODEL: model.file.read_bytes()} for name, model in models.items()}
    axes = experiment.axes | {"affect_model": [""] * ("" in names) + list(models)}
    plans = []
    for settings in replace(experiment, axes=axes).settings():
        name = settings.affect_model
        sources = models[name].sources if name else ()
        verdict = models[name].verdict if name else ""
        plans.append(RunPlan(settings, sources, files.get(name, {}), (), experiment.name, verdict))
    return plans


AGENTS = Learner(
    KIND,
    AgentSettings,
    plan_agents,
    "analysis.learning.agents.training:train_in",
    RUN_COLUMNS,
    run_row,
    checkpoint=CHECKPOINT,
    models=(AFFECT_MODEL,),
)
