import pytest

from acquisition.devices.lsl.claim import Claim, Twins, batches
from acquisition.devices.lsl.discovery import Advert, recognise


def streams(who, created, names=("bvp", "gsr"), source="e4"):
    rates = {"bvp": 64, "gsr": 4, "tmp": 4}
    return [
        recognise(Advert(n, n, 1, rates[n], source, "pc", f"{who}-{n}", created + k / 1000))
        for k, n in enumerate(names)
    ]


def owners_after(*searches):
    claim = Claim()
    for time, parts in enumerate(searches):
        claim.update(parts, time, time + 0.3)
    return sorted(part.advert.uid for part in claim.owned.values())


A, B, AGAIN = streams("a", 0), streams("b", 5), streams("again", 9)


def test_twins_are_split_by_when_they_started():
    assert batches(A + B) == [A, B]
    assert batches(A + (close := streams("b", 0.01))) == [A, close]


def test_twins_that_started_together_are_refused():
    with pytest.raises(Twins):
        batches([A[0], streams("b", 0.0005)[0], A[1], streams("b", 0.0005)[1]])
    with pytest.raises(Twins):
        owners_after(A + B)


def test_a_restart_is_followed_even_if_one_search_saw_both():
    assert owners_after(A, [], AGAIN) == ["again-bvp", "again-gsr"]
    assert owners_after(A, A + AGAIN, AGAIN) == ["again-bvp", "again-gsr"]


def test_a_twin_that_ran_beside_ours_never_replaces_it():
    assert owners_after(A, A + B, A + B, B, B) == ["a-bvp", "a-gsr"]
    assert owners_after(A, A + B, A + B, B, B + AGAIN) == ["again-bvp", "again-gsr"]


def test_when_both_twins_went_the_one_that_returns_is_refused():
    with pytest.raises(Twins):
        owners_after(A, A + B, A + B, [], AGAIN)


def test_another_source_id_is_another_wristband():
    other = streams("b", 5, ("bvp", "gsr", "tmp"), source="other")
    assert owners_after(A, [], other, other) == ["a-bvp", "a-gsr"]


def test_a_late_stream_is_taken_only_if_there_is_no_twin():
    late = streams("late", 7, ("tmp",))
    assert "late-tmp" in owners_after(A, A + late)
    assert "late-tmp" not in owners_after(A, A + B, A + B, A + B + late)


def test_another_makers_sensor_is_not_taken_for_an_e4():
    assert recognise(Advert("Shimmer_GSR", "GSR", 1, 128, "shimmer", "pc", "u", 0)) is None
