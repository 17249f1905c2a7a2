"""Agents as runs of a study. The window and the command line both call this."""

from dataclasses import replace
from pathlib import Path

from acquisition.storage.study_folder import StudyFolder
from analysis.learning.agents.experiment import Experiment, read_experiment
from analysis.learning.agents.files import AFFECT_MODEL, CHECKPOINT
from analysis.learning.agents.models import choose_models
from analysis.learning.agents.settings import KIND, AgentSettings
from analysis.learning.extra import require_extra
from analysis.learning.learner import Learner
from analysis.learning.runs import Run
from analysis.learning.sweeps.grid import RunPlan
from analysis.learning.sweeps.running import train_plans
from protocol.progress import Progress, silent

_PROCESS_BYTES = 1_300_000_000
"""PyTorch, the emulators and a checkpoint while it is written."""


def _memory(settings: AgentSettings) -> int:
    return _PROCESS_BYTES + settings.buffer_bytes


AGENTS = Learner(
    KIND,
    AgentSettings,
    "analysis.learning.agents.training:train_in",
    _memory,
    checkpoint=CHECKPOINT,
    models=(AFFECT_MODEL,),
)


def plan_runs(study: StudyFolder, experiment: Experiment) -> list[RunPlan]:
    """Its runs, each with its own copy of its affect model. An unfit model is refused here."""
    require_extra()
    names = experiment.axes.get("affect_model", [""])
    models = {
        model.name: model
        for name in filter(None, dict.fromkeys(names))
        for model in choose_models(study, name, experiment.beside)
    }
    files = {name: {AFFECT_MODEL: model.file.read_bytes()} for name, model in models.items()}
    axes = experiment.axes | {"affect_model": [""] * ("" in names) + list(models)}
    return [
        RunPlan(each, models[name].sources, files[name])
        if (name := each.affect_model)
        else RunPlan(each)
        for each in replace(experiment, axes=axes).settings()
    ]


def train_agents(
    study: StudyFolder, wanted: Experiment | Path, progress: Progress = silent, scheduler: str = ""
) -> list[Run]:
    """Plan and train an experiment, or the one in a sweep file."""
    experiment = read_experiment(wanted) if isinstance(wanted, Path) else wanted
    plans = plan_runs(study, experiment)
    return train_plans(study, AGENTS, plans, progress, experiment.name, scheduler)
