"""Affect models and agents' runs for tests, without the training."""

import json

import numpy as np

from analysis.learning.affect.context.filters import FILTERS
from analysis.learning.affect.context.inputs import GameInputs
from analysis.learning.affect.context.regression import Regression
from analysis.learning.affect.saved_models import model_file
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.agents.settings import AgentSettings
from analysis.learning.run_files import METRICS
from analysis.learning.runs import create_run
from analysis.learning.sources import RunSource


def flat_model(file, value, target="amplitude", recipe="toadstool", inputs="game", slope=0, **more):
    """An untrained default network predicts its offset for every frame, unless it has a slope."""
    from analysis.learning.affect.models import load_model
    from analysis.learning.affect.predictor import ModelInfo, save_model

    words = {"model": "default", "inputs": inputs, "target": target, "recipe": recipe}
    numbers = {"offset": value, "scale": 1, "mean_prediction": value, "low": 0.2, "high": 0.6}
    network = load_model("default").build(("game",))
    network.output.weight.data.fill_(slope)
    save_model(file, network, ModelInfo(**words, **numbers, **more, simulated=1))
    return file


def context_model(file, game="mario", on="A pressed"):
    """A context model of heart rate that one input raises for a few seconds."""
    from analysis.learning.affect.predictor import ModelInfo, save_context

    titles = GameInputs(game).titles
    weights = np.zeros((len(titles), FILTERS))
    weights[titles.index(on), 3] = 0.05
    words = {"model": "context", "inputs": "game", "target": "heart_rate", "recipe": "default"}
    about = ModelInfo(**words, game=game, simulated=True, mean_prediction=0.5, low=0.3, high=0.7)
    regression = Regression(0 * weights, 1 + 0 * weights, weights, 0.5)
    save_context(file, regression, titles, np.zeros(len(titles)), about)
    return file


def _sources(people):
    return [
        RunSource(participant=who, session=f"of-{k}", simulated=True)
        for k, who in enumerate(people)
    ]


def add_affect_run(study, *people, inputs="game", slope=1):
    """A finished run with an untrained model for each of them, around 0.28, 0.37, …"""
    run = create_run(
        study, "affect", AffectSettings(model="default", inputs=inputs), _sources(people)
    )
    for number in range(len(people)):
        flat_model(model_file(run, number), 0.28 + 0.09 * number, inputs=inputs, slope=slope)
    run.finish(lambda _: {})
    return run


def add_agent_run(study, rewards, *, who=None, sweep="made-up", **settings):
    """A finished run with these episodes' rewards. One of 3,000 or more is a finish."""
    chosen = AgentSettings(affect_model=f"model of {who}" if who else "", **settings)
    rows = (
        {"steps": 10 * n, "reward": r, "cleared": int(r >= 3000)} for n, r in enumerate(rewards, 1)
    )
    files = {METRICS: "".join(f"{json.dumps(row)}\n" for row in rows).encode()}
    sources = _sources([who] if who else [])
    run = create_run(study, "agent", chosen, sources, files=files, sweep_name=sweep)
    run.finish(lambda _: {})
    return run


def logged(folder):
    """The rows of a run's metrics."""
    return list(map(json.loads, (folder / METRICS).read_text().splitlines()))
