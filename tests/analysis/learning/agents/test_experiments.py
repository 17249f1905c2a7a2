import csv
import shutil
import time
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.storage.registry import Withdrawal
from acquisition.storage.withdrawal import withdraw
from analysis.colours import CURVE_COLOURS
from analysis.learning.agents import tables
from analysis.learning.agents.export import export_results
from analysis.learning.agents.planning import AGENTS, Experiment, plan_agents, read_experiment
from analysis.learning.agents.results import TrainingHistory, gather
from analysis.learning.agents.settings import AgentSettings
from analysis.learning.run_files import METRICS
from analysis.learning.runs import AFFECT_MODEL, list_runs
from analysis.learning.sweeps.running import train
from protocol.errors import LabError
from tests.agent_runs import add_affect_run, add_agent_run, flat_model


def test_each_emotional_run_has_both_controls_and_no_run_comes_twice():
    axes = {"affect_model": ["a", "b"], "weight": [0, 0.25, 0.5], "buffer": [0, 100_000]}
    runs = Experiment(axes | {"seed": [0, 1]}).settings()
    first = [(run.affect_model, run.emotion, run.weight) for run in runs if run.seed == 0]
    emotional = [(m, e, w) for m in "ab" for w in (0.25, 0.5) for e in ("predicted", "constant")]
    assert runs[0] == AgentSettings()
    assert first[1:] == emotional
    assert len(runs) == 2 * len(first)
    assert len(Experiment(axes | {"weight": [0.5]}, controls=False).settings()) == 2
    with pytest.raises(LabError, match="600 runs"):
        Experiment({"affect_model": ["a"], "seed": list(range(200))}).settings()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("seeds = [1]", "Did you mean seed?"),
        ("episodes = 1.000", "episodes = 1.0"),
        ("seed = [true]", "seed = True"),
        ("seed = [[1]]", "valid integer"),
        ("seed = []", "seed has no values"),
        ("weight = 0,5", "not valid TOML"),
        ("weight = 0.5", "nothing without an affect model"),
        ('stage = "9-1"', "from 1-1 to 8-4"),
        ('controls = "no"', "true or false"),
        ("", "no settings"),
    ],
)
def test_a_mistake_in_a_sweep_file_is_named(tmp_path, text, said):
    (file := tmp_path / "sweep.toml").write_text(text)
    with pytest.raises(LabError) as raised:
        read_experiment(file).settings()
    assert said in str(raised.value)


@given(
    st.dictionaries(
        st.sampled_from([*AgentSettings.model_fields, "name", "controls"]),
        st.sampled_from(["1", "0.5", "nan", "'a'", "[]", "[1, 84]", "{a=1}", "true", "2027-01-01"]),
    )
)
def test_any_sweep_file_is_read_or_refused_in_words(tmp_path_factory, values):
    file = tmp_path_factory.getbasetemp() / "any.toml"
    file.write_text("\r\n".join(f"{key} = {value}" for key, value in values.items()), "utf-8-sig")
    with suppress(LabError):
        assert read_experiment(file).settings()


def test_a_run_carries_its_model_and_its_participant_but_its_settings_name_neither(study, tmp_path):
    pytest.importorskip("torch")
    affect = add_affect_run(study, "Ann", "Bo")
    copy = shutil.copy(affect.folder / "model-2.safetensors", tmp_path / "Bo.safetensors")
    foreign = flat_model(tmp_path / "foreign.safetensors", 0.5, slope=1)
    names = ["affect-1", "affect-1:Bo", str(copy), str(foreign)]
    plans = plan_agents(study, Experiment({"affect_model": names}, controls=False))
    ann, bo, outside = (plan.create(study, "agent") for plan in plans)
    assert ann.info().settings["affect_model"] == "affect-1/model-1"
    assert (bo.folder / AFFECT_MODEL).read_bytes() == copy.read_bytes()
    assert tables.emotion(bo.info()) == "Participant Bo (simulated), W 0.5"
    assert outside.info().simulated
    assert "foreign" not in str(outside.info().settings)
    with study.editing_registry() as registry:
        registry.withdrawals.append(Withdrawal(participant="Bo", unix=time.time()))
    assert [use.path for use in withdraw(study, "Bo").uses] == [str(affect.folder), str(bo.folder)]
    with pytest.raises(LabError, match="who has withdrawn"):
        plan_agents(study, Experiment({"affect_model": [str(copy)]}))


def test_a_constant_model_is_no_emotion(study, tmp_path):
    pytest.importorskip("torch")
    flat = flat_model(tmp_path / "flat.safetensors", 0.5)
    with pytest.raises(LabError, match="a constant is no emotion"):
        plan_agents(study, Experiment({"affect_model": [str(flat)]}))


def test_curves_go_as_far_as_all_begun_seeds_and_by_step_end_at_the_summary(study, tmp_path):
    for seed, rewards in enumerate([[0, 0, 600, 600], [100, 300], []]):
        add_agent_run(study, rewards, seed=seed, steps=45)
    entries = list_runs(study, "agent")
    episodes, found = gather(entries)[0].curve("reward", 100, 50)
    assert (episodes.tolist(), found.mean.tolist()) == ([1, 2], [50, 100])
    for _, info in entries:
        info.results = {"steps": 45}
    (condition,) = gather(entries)
    steps, found = condition.curve("reward", 100, 50, "step")
    assert (steps[0], steps[-1], set(found.count)) == (10, 45, {2})
    assert found.mean[[0, 9, 10, 20, -1]].tolist() == [50, 50, 100, 200, 250]
    assert found.mean[-1] == condition.latest(100).mean[0]
    out = export_results(entries, tmp_path / "out")
    assert "No emotion,100,reward,20,2,100.0," in (out / "curves-by-step.csv").read_text()
    assert CURVE_COLOURS[0] in (out / "curves-by-step-100.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"stage": "1-1"', '"stage": 5', "stage: "),
        ('"results": {}', '"results": {"x": 1}', "steps: "),
    ],
)
def test_a_mistake_in_a_runs_file_is_named(study, old, new, said):
    run = add_agent_run(study, [1])
    text = (file := run.folder / "run.json").read_text()
    file.write_text(text, "utf-8-sig")
    assert run.info().state == "finished"
    file.write_text(text.replace(old, new))
    with pytest.raises(LabError, match=rf"run.json is damaged \({said}"):
        run.info()


def test_an_unfit_model_is_refused_before_any_run_is_made(study):
    pytest.importorskip("torch")
    add_affect_run(study, "1")
    add_affect_run(study, "1", inputs="face")
    with pytest.raises(LabError, match=r"affect-2.*needs face frames"):
        train(AGENTS, study, Experiment({"affect_model": ["affect-1", "affect-2"]}))
    assert list_runs(study, "agent") == []


@given(st.lists(st.integers(-15, 3100), max_size=30), st.integers(1, 10))
def test_windows_and_thresholds_follow_their_definitions(rewards, window):
    played = TrainingHistory(
        None, None, dict.fromkeys(("steps", "reward"), np.array(rewards, float))
    )
    means = [np.mean(rewards[max(0, n - window) : n]) for n in range(1, len(rewards) + 1)]
    assert played.moving("reward", window).tolist() == pytest.approx(means)
    first = next((n for n, m in enumerate(means, 1) if n >= window and m >= 1000), np.nan)
    assert played.reached("reward", 1000, window) == pytest.approx(first, nan_ok=True)


def test_tables_say_which_seeds_got_there_and_exports_keep_text_as_text(study, tmp_path):
    runs = [
        add_agent_run(
            study, [3000] + [0] * 199 + [3000] * 100
        ),  # its lucky start counts for nothing
        add_agent_run(study, [0] * 210 + [3000] * 50, seed=1),
        add_agent_run(study, [0] * 9, seed=1),  # the same seed again
        add_agent_run(study, [500] * 100, who="$x^$", sweep="=1+1"),
    ]
    with (runs[0].folder / METRICS).open("a") as file:
        file.write('{"steps": 30')
    conditions = gather(list_runs(study, "agent"))
    plain, emotional = tables.threshold_rows(conditions, 100)
    assert plain[:4] == ("No emotion", "239 ± 64", "255 ± 64", "267 (1 of 2)")
    assert set(emotional[1:]) == {"not reached"}
    assert set(tables.threshold_rows(conditions, 1000)[0][1:]) == {"too short"}
    assert tables.summary_rows(conditions)[0][1:3] == ("2", "260 to 300")
    assert tables.summary_rows(conditions)[0][-1] == "75.0% ± 317.7%"

    out = export_results(list_runs(study, "agent"), tmp_path / "out")
    with (out / "runs.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["sweep"] for row in rows] == ["made-up", "made-up", "'=1+1"]
    assert [(row["weight"], row["buffer"]) for row in rows[1:]] == [
        ("", "100000"),
        ("0.5", "100000"),
    ]
    assert [e["episodes_to_finish_rate_0.6_window_100"] for e in rows] == ["260.0", "", ""]
    assert "No emotion,100,finish_rate,0.6,2,1,260.0,,\n" in (out / "thresholds.csv").read_text()
    assert (out / "curves-1000.png").read_bytes().startswith(b"\x89PNG")
    assert study.registry().uses[-1].participants == ["$x^$"]
    with pytest.raises(LabError, match="already exists"):
        export_results(list_runs(study, "agent"), out)
