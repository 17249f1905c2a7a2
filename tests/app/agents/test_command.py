import json
import signal
import sys

import av
import pytest
from tqdm import tqdm

from analysis.learning.agents.results import CHECKPOINT
from analysis.learning.agents.settings import AgentSettings
from analysis.learning.runs import create_run
from app.cli import main
from tests.agent_runs import add_affect_run, add_agent_run


def agent(capsys, study, *options):
    status = main(["train", "agent", str(study), *map(str, options)])
    out, err = capsys.readouterr()
    return status, out.splitlines(), err


def test_ctrl_c_saves_a_run_which_resumes_and_plays_in_a_video(
    capsys, study, tmp_path, monkeypatch
):
    pytest.importorskip("torch")

    def interrupt(bar, text, refresh):
        if text.endswith("step 12"):
            create_run(study, "agent", AgentSettings())  # another terminal's
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(tqdm, "set_description_str", interrupt)
        options = "--stage", "6-3", "--steps", 48, "--preset", "thesis", "--image-size", 40
        status, _, err = agent(capsys, study.path, *options)
    assert status == 130
    assert "Go on with --resume agent-1." in err
    assert (study.path / "runs/agent-1" / CHECKPOINT).exists()

    status, out, _ = agent(capsys, study.path, "--resume", "agent-1", "--json")
    figures = json.loads(out[-1])
    assert (status, figures["steps"], figures["episodes"], figures["finish_rate"]) == (0, 48, 0, 0)
    assert figures["steps_per_second"] > 0

    add_affect_run(study, "1")
    monkeypatch.setattr(
        "analysis.learning.agents.environment.MarioStage._get_terminated", _soon_over
    )
    options = "--show", "agent-1", "--affect-model", "affect-1", "--video", tmp_path / "play.mp4"
    assert "at these steps" in agent(capsys, study.path, *options, "--policy", 5)[2]
    assert agent(capsys, study.path, *options)[0] == 0
    with av.open(tmp_path / "play.mp4") as video:
        frames = list(video.decode(video=0))
    assert len(frames) > 10
    assert (frames[0].width, frames[0].height) == (1024, 480)
    assert "exists already" in agent(capsys, study.path, *options)[2]
    assert study.registry().uses[-1].path == str((tmp_path / "play.mp4").resolve())


def _soon_over(stage):
    return stage._time < 299


def test_a_sweep_is_listed_and_shown_without_pytorch(capsys, study, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    for seed in range(2):
        add_agent_run(study, [0, 3000] * 60, seed=seed)
    assert "needs PyTorch" in agent(capsys, tmp_path / "new")[2]
    assert agent(capsys, study.path, "--list")[1][1].split()[:2] == ["agent-2", "made-up"]
    _, out, _ = agent(capsys, study.path, "--show", "made-up", "--json")
    figures = json.loads(out[-1])
    assert (figures["episodes"], figures["finish_rate"], len(figures["runs"])) == (240, 0.5, 2)
    assert "not reached" in out[-3]


def test_a_damaged_run_is_named_where_it_is_missed(capsys, study):
    runs = [add_agent_run(study, [100], seed=seed) for seed in range(2)]
    (runs[0].folder / "run.json").write_text("{")
    for options in (["--list"], ["--show", "made-up"], ["--show", "agent-1"]):
        assert f"{runs[0].folder / 'run.json'} is damaged" in agent(capsys, study.path, *options)[2]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--buffer", "5"], "at least 1,000"),
        (["--weight", "2"], "--weight"),
        (["--resume", "agent-1", "--seed", "1"], "Settings are for new runs"),
        (["--video", "x.mp4"], "needs --show"),
        (["--steps", "0"], "above 0"),
        (["--show", "x"], "is not a study"),
    ],
)
def test_a_mistake_makes_nothing(capsys, tmp_path, options, said):
    status, _, err = agent(capsys, tmp_path / "new", *options)
    assert status == 1
    assert said in err
    assert not (tmp_path / "new").exists()
