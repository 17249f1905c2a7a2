import pytest

from benchmarks.kills import trial


@pytest.mark.parametrize("seed", [0, 2, 3, 4, 5, 11])
def test_a_killed_session_is_recovered_whole(tmp_path, seed):
    result = trial(tmp_path / "study", seed)
    assert result.problems == []
    assert all(seconds < 2 for seconds in result.losses.values())  # the benchmark has the figure
