import pygame
import pytest

from acquisition.game.buttons import DOWN, LEFT, NAMES, RIGHT, START, UP, A, B
from acquisition.game.controls import PlayerInput
from acquisition.game.joypads import Joypad
from acquisition.game.mapping import MappingSteps, default_mapping, remember_mapping
from tests.virtual_joypad import VirtualJoypad


@pytest.fixture
def controls():
    yield PlayerInput(lambda notice: None)
    pygame.quit()


@pytest.fixture
def joypad(controls):
    joypad = VirtualJoypad()
    controls.poll()
    remember_mapping(Joypad(0).model, default_mapping({}))
    controls.load_mappings()
    return joypad


def key(code, *, down=True, place=0):
    kind = pygame.KEYDOWN if down else pygame.KEYUP
    pygame.event.post(pygame.Event(kind, key=code, scancode=place))


@pytest.mark.parametrize(
    ("change", "buttons"),
    [
        (("Axis", 0, -32767), LEFT),
        (("Axis", 1, 32767), DOWN),
        (("Axis", 0, 8000), 0),
        (("Hat", 0, 3), UP | RIGHT),
        (("Button", 1, 1), A),
        (("Button", 9, 1), START),
    ],
)
def test_axes_hats_and_buttons_are_held_until_let_go(controls, joypad, change, buttons):
    joypad.set(*change)
    assert [controls.read(), controls.read()] == [buttons, buttons]
    joypad.set(*change[:2], 0)
    assert controls.read() == 0


def test_a_tap_between_two_frames_counts_once(controls, joypad):
    joypad.set("Button", 1, 1)
    joypad.set("Button", 1, 0)
    key(pygame.K_z)
    key(pygame.K_z, down=False)
    assert [controls.read(), controls.read()] == [A | B, 0]


def test_a_joypad_that_was_never_set_up_can_play(controls):
    joypad = VirtualJoypad()
    controls.poll()
    for button in range(4):
        joypad.set("Button", button, 1)
    joypad.set("Axis", 0, 32767)
    assert controls.read() == A | B | RIGHT


def test_an_unplugged_joypad_lets_go_and_is_missed_until_something_replaces_it(controls, joypad):
    joypad.set("Button", 1, 1)
    assert controls.read() == A
    joypad.unplug()
    assert (controls.read(), controls.missing) == (0, True)
    joypad = VirtualJoypad()
    controls.poll()
    assert not controls.missing and controls.name != "Keyboard"
    joypad.unplug()
    key(pygame.K_q, place=pygame.KSCAN_Q)
    controls.poll()
    assert controls.missing
    key(pygame.K_LEFT)
    controls.poll()
    assert (controls.missing, controls.name) == (False, "Keyboard")


def test_a_spare_joypad_is_not_missed(controls, joypad):
    spare = VirtualJoypad()
    controls.poll()
    spare.unplug()
    controls.poll()
    assert not controls.missing


def test_the_keys_work_in_a_cyrillic_layout(controls):
    key(ord("ч"), place=pygame.KSCAN_X)
    assert controls.read() == A


def test_a_person_takes_over_from_the_simulated_player_and_hands_back(controls):
    assert controls.read(RIGHT) == RIGHT
    key(pygame.K_LEFT)
    key(pygame.K_LEFT, down=False)
    read = [controls.read(RIGHT) for _ in range(700)]
    assert read[0] == LEFT and set(read[1:500]) == {0} and read[-1] == RIGHT


def test_a_known_layout_gives_its_own_pad_and_an_inverted_stick():
    layout = {"dpleft": "-a3", "dpup": "b11", "b": "b2", "lefty": "a1~", "guide": "b5"}
    assert default_mapping(layout) == {"-a3": LEFT, "b11": UP, "b2": A, "+a1": UP, "-a1": DOWN}


def test_learning_ignores_resting_triggers_and_refuses_an_input_twice():
    resting = {"-a5"}
    steps = MappingSteps(resting)
    inputs = ["-a4", "+a4", "h0.8", "h0.2", "+a5", "b2", "b8", "b9"]
    for name in inputs:
        for _ in range(2):
            steps.follow({name} if name == "+a5" else resting | {name})
            steps.follow(resting)
        assert steps.refused == steps.mapping[name]
    assert steps.mapping == dict(zip(inputs, NAMES, strict=True)) and not steps.wanted
