import json

from protocol.stages import GameRules, Scorecard, StageResult


def test_real_stage_results_give_the_published_order_and_scores(data):
    for expected in json.loads((data / "toadstool/expected.json").read_text()).values():
        results = [StageResult(**each) for each in expected["finished_stages"]]
        assert Scorecard(finished=results).stage(GameRules()) == expected["last_stage"]
        assert GameRules(clear_points=900).score(results) == expected["recorded_score"]
        assert GameRules().score(results) == expected["score_at_1000_per_clear"]


def test_a_stage_ends_on_the_first_death_at_or_past_its_limit():
    rules, scorecard = GameRules(stages=("4-1",), stage_frame_limit=100), Scorecard(frames=99)
    assert scorecard.end_attempt(rules, cleared=False) is None
    scorecard.frames = 100
    result = scorecard.end_attempt(rules, cleared=False)
    assert result == StageResult(stage="4-1", end_frame=99, cleared=False, deaths=2)
    assert (scorecard.stage(rules), rules.score(scorecard.finished)) == ("1-1", 0)
