from app.job_strip import TimeLeft


def test_time_left_follows_the_pace_and_ignores_work_done_before_a_resume():
    left = TimeLeft()
    assert left.words(0.0, now=100) == ""
    assert left.words(0.5, now=101) == ""
    for step in range(1, 10):
        left.words(0.5 + step / 100, now=100 + 6 * step)
    assert left.words(0.6, now=160) == "about 4 min left"
    assert left.words(0.6, now=1300) == "about 1 h 20 min left"


def test_a_slow_start_does_not_count_towards_the_pace():
    left = TimeLeft()
    left.words(0.0, now=0)
    said = [left.words(step / 100, now=60 + 2 * step) for step in range(1, 11)]
    assert said[-1] == "about 3 min left"
