import zlib
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from protocol import endless
from protocol.endless import ATTACK, DOWN, UP, Endless, Thing, ThingKind


def careful(state):
    """Head for the next coin or away from the next obstacle, and attack only a wall."""
    ahead = [thing for thing in state.things if thing.at - state.distance > -endless.CONTACT]
    row = {thing.lane: thing.kind for thing in ahead if thing.at == ahead[0].at}
    free = [
        lane for lane in (state.lane, 1 - state.lane) if row.get(lane) is not ThingKind.OBSTACLE
    ]
    if not free:
        return ATTACK * (ahead[0].at - state.distance <= endless.REACH)
    return (UP, DOWN)[max(free, key=lambda lane: row.get(lane) is ThingKind.COIN)]


def played(player, hold=1):
    state, events = Endless(), []
    while not state.over:
        buttons = player(state)
        for _ in range(hold):
            events += state.step(buttons)
    return state, events


def facing(kind, pixels, **values):
    return Endless(frame=1, things=(Thing(pixels * endless.PIXEL, 0, kind),), **values)


def test_the_best_score_can_be_reached_and_is_the_passive_points_and_every_coin():
    state, events = played(careful)
    assert state.score == endless.BEST_SCORE == 40 + 3 * events.count("coin")
    assert (state.frame, state.collisions, events.count("speed_up")) == (7200, 0, 11)
    assert events.count("obstacle_cleared") > 5


def test_mindless_play_scores_little():
    random = Random(0)
    chance = [played(lambda _: random.choice((0, UP, DOWN)) | random.getrandbits(1), 15)[0].score
              for _ in range(10)]  # fmt: skip
    assert sum(chance) / 10 < 0.15 * endless.BEST_SCORE
    for held in (0, DOWN, ATTACK, ATTACK | DOWN):
        assert played(lambda _, held=held: held)[0].score < 0.3 * endless.BEST_SCORE


def test_a_collision_costs_ten_clears_what_is_near_and_resets_the_speed():
    state = facing(ThingKind.OBSTACLE, 1, score=25, speed=50)
    far = Thing(100 * endless.PIXEL, 0, ThingKind.COIN)
    state.things += (Thing(30 * endless.PIXEL, 1, ThingKind.COIN), far)
    assert state.step(0) == ("collision",)
    assert (state.score, state.speed, state.things) == (15, endless.START_SPEED, (far,))


def test_an_attack_clears_a_near_obstacle_and_then_has_to_recover():
    assert facing(ThingKind.OBSTACLE, 30).step(ATTACK) == ("obstacle_cleared",)
    assert facing(ThingKind.OBSTACLE, 60).step(ATTACK) == ()
    assert facing(ThingKind.OBSTACLE, 30).step(ATTACK | DOWN) == ()
    assert facing(ThingKind.OBSTACLE, 1, recovery=20).step(ATTACK) == ("collision",)


def test_potions_change_the_speed():
    fast, slow = facing(ThingKind.FAST_POTION, 1), facing(ThingKind.SLOW_POTION, 1)
    assert (fast.step(0), slow.step(0)) == (("fast_potion",), ("slow_potion",))
    assert (fast.speed, slow.speed) == (32, 16)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 255), min_size=1, max_size=40), st.integers(0, 6000))
def test_a_copy_and_the_stored_bytes_go_on_as_the_original_does(presses, frames):
    state = Endless()
    for frame in range(frames):
        state.step(presses[frame // 9 % len(presses)])
    assert len(state.to_bytes()) == endless.STATE_BYTES <= 2048
    others = state.copy(), Endless.from_bytes(state.to_bytes().ljust(2048, b"\0"))
    for buttons in presses * 20:
        events = state.step(buttons)
        assert all(other.step(buttons) == events and other == state for other in others)


def test_stored_runs_still_replay():
    state, checksum = Endless(), 0
    while not state.over:
        state.step(state.frame // 23 * 37 % 256)
        checksum = zlib.crc32(state.to_bytes(), checksum)
    assert checksum == 3200263519
