import json
import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.design import Condition
from protocol.errors import LabError
from protocol.study import StudyDefinition, assign_order
from protocol.study_file import TEMPLATES, parse_study, template_text

TEXT = template_text("two-conditions")
TWO = parse_study(TEXT)


def edited(**changes):
    text = TEXT
    for key, (old, new) in changes.items():
        text = text.replace(f"{key} = {json.dumps(old)}", f"{key} = {json.dumps(new)}", 1)
    return parse_study(text)


def with_conditions(count, **design):
    conditions = tuple(Condition(name=name) for name in "abcdef"[:count])
    design = TWO.design.model_copy(update=design)
    return TWO.model_copy(update={"conditions": conditions, "design": design})


def blocks(schedule):
    return [(p.name, p.condition, p.position) for p in schedule if p.kind in ("play", "rest")]


def test_marked_neighbours_repeat_together_in_the_participants_order():
    schedule = TWO.schedule(["hard", "easy"])
    assert blocks(schedule) == [
        ("practice", "", 0),
        ("baseline", "", 0),
        *[("play", "hard", 1), ("recovery", "hard", 1)],
        *[("play", "easy", 2), ("recovery", "easy", 2)],
    ]
    practice, hard, easy = (phase.game_rules for phase in schedule if phase.kind == "play")
    assert [hard.stage_at(position) for position in (0, 2, 3, 7)] == ["8-1", "8-3", "8-1", "8-2"]
    assert (practice.stages, easy.stages[0], easy.clear_points) == (("2-1",), "1-1", 1000)


@pytest.mark.parametrize(
    ("arrangement", "order", "second"),
    [("between", ["hard"], ("hard", 1)), ("across-visits", ["hard", "easy"], ("easy", 2))],
)
def test_a_whole_visit_can_have_one_condition(arrangement, order, second):
    study = edited(conditions=("within", arrangement), visits=(1, 2))
    visits = study.schedule(order, 1), study.schedule(order, 2)
    assert [{(p.condition, p.position) for p in visit} for visit in visits] == [
        {("hard", 1)},
        {second},
    ]
    assert [p.name for p in visits[0]] == [p.name for p in study.phases]
    assert {p.name for p in visits[0]} - {p.name for p in visits[1]} == {"questionnaire"}


def test_a_visit_or_condition_that_the_study_lacks_is_named():
    with pytest.raises(LabError, match="no visit 2"):
        TWO.schedule(visit=2)
    with pytest.raises(LabError, match="“medium”"):
        TWO.schedule(["easy", "medium"])


@given(st.integers(2, 6), st.integers(0, 99), st.lists(st.booleans(), max_size=30))
def test_orders_balance_position_and_succession_although_people_leave(count, seed, leaves):
    study, rng, orders = with_conditions(count), random.Random(seed), []
    for leaving in leaves:
        orders.append(assign_order(study, orders, rng))
        if leaving:
            orders.pop(rng.randrange(len(orders)))
    rounds = max(Counter(orders).values(), default=1)
    while len(orders) < rounds * count * (1 + count % 2):
        orders.append(assign_order(study, orders, rng))
    places = Counter(place for order in orders for place in enumerate(order))
    successions = Counter(pair for order in orders for pair in pairwise(order))
    assert len(places) == count**2 and len(set(places.values())) == 1
    assert len(successions) == count * (count - 1) and len(set(successions.values())) == 1


def test_groups_are_equal_and_other_orders_are_as_the_design_says():
    def handed_out(study):
        orders, rng = [], random.Random(0)
        for _ in range(60):
            orders.append(assign_order(study, orders, rng))
        return Counter("".join(order) for order in orders)

    assert handed_out(with_conditions(3, conditions="between")) == dict.fromkeys("abc", 20)
    assert handed_out(with_conditions(3, order="fixed")) == {"abc": 60}
    assert len(handed_out(with_conditions(3, order="random"))) == 6
    assert handed_out(parse_study("")) == {"": 60}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name = "hard"', 'name = "easy"', r"conditions\[2\].name: every condition needs"),
        ("visits = [1]", "visits = [2]", r"phases\[4\].visits: .*last visit is number 1"),
        ('form = "affect"', 'form = "mood"', r"phases\[9\].form: there is no form named “mood”"),
        ("baseline = true", "practice = true", "kind “rest” takes no `practice`"),
        ("per_condition = true", "", "a phase that runs once for each condition"),
        ('"within"', '"across-visits"', "design.visits: 2 conditions"),
        ("{ stages", '{ name = "endless", stages', "a study has one game"),
        ('"8-1"', '"9-1"', r"conditions\[2\].game.stages\[1\]: expected a stage"),
    ],
)
def test_a_design_that_cannot_run_is_refused(old, new, message):
    with pytest.raises(LabError, match=message):
        parse_study(TEXT.replace(old, new))


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_is_a_study_that_can_be_stored(name):
    study = parse_study(template_text(name))
    assert StudyDefinition.model_validate_json(study.model_dump_json()) == study
    assert (study.game.name == "endless") == (name == "endless")


def test_the_example_case_runs_its_first_visits_phases_once():
    case = Path(__file__).parents[3] / "shared/cases/two-conditions.toml"
    if not case.exists():
        pytest.skip("The case is not here.")
    study = parse_study(case.read_text("utf-8"))
    assert [len(study.schedule(visit=visit)) for visit in (1, 2)] == [11, 9]
