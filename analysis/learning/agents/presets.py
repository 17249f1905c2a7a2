"""The two sets of values that one implementation runs with."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    """A step is one action, held for four frames. An update is one batch of learning."""

    learning_rate: float
    buffer: int
    discount: float
    lookahead: int
    """The n of n-step returns."""
    steps_per_update: int
    first_update: int
    """The step at which learning begins."""
    target_every: int
    """Updates between two moves of the target network."""
    target_share: float
    """How far it moves towards the learning network: 1 is a copy."""
    epsilon_decay: float
    """Per update, from 1."""
    epsilon_floor: float
    batch: int = 32
    emulators: int = 12
    channels: tuple[int, int, int] = (32, 32, 32)
    refined_network: bool = False
    """Centred input, the previous action as an input, layer normalisation and duelling heads."""
    priority: float = 0
    """The exponent α of prioritised replay: 0 samples evenly."""
    reward_scale: float = 1
    huber: bool = False
    """The Huber loss, instead of the squared error."""
    steady_policy: bool = False
    """Play with the target network, whose choices waver less from one update to the next."""
    longest_hold: int = 1
    """The most steps for which one random action is held."""
    stuck_epsilon: float = 0
    """The least ε while Mario gets no farther."""

    def epsilon(self, updates: int) -> float:
        """The chance of a random action after that many updates."""
        return max(self.epsilon_floor, self.epsilon_decay**updates)


PRESETS = {
    "default": Preset(
        learning_rate=3e-4,
        buffer=100_000,
        discount=0.95,
        lookahead=5,
        steps_per_update=3,
        first_update=1_000,
        target_every=4,
        target_share=0.05,
        epsilon_decay=0.999,
        epsilon_floor=0.002,
        refined_network=True,
        priority=0.5,
        reward_scale=0.02,
        huber=True,
        steady_policy=True,
        longest_hold=10,
        stuck_epsilon=0.3,
    ),
    "thesis": Preset(
        learning_rate=5e-5,
        buffer=10_000,
        discount=0.9,
        lookahead=1,
        steps_per_update=3,
        first_update=32,
        target_every=50,
        target_share=1,
        epsilon_decay=0.9999,
        epsilon_floor=0.01,
    ),
}
