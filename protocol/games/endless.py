"""Endless, played as one two-minute run after another. Its rules are in `protocol.endless`."""

from protocol.games.base import EventKind, Game

_SCORING = (
    "A coin earns 3 points, and 1 more comes every 3 seconds. A collision costs 10, but a run "
    "never falls below 0. The points of all runs add up."
)

GAME = Game(
    title="Endless",
    engine="acquisition.game.endless.engine:EndlessRuns",
    controls=("Up", "Down", "A"),
    instructions=f"""\
Collect as many coins as you can, and hit as few rocks as you can. A run lasts two minutes, and \
then the next one begins. You have unlimited lives.

Up and down change lanes. A swings your sword, which breaks a rock just ahead; you can swing once \
a second. A red potion speeds you up, and a blue one slows you down.

{_SCORING} You are competing with the other participants.

Keep the hand with the wristband as still as you can.""",
    stage_word="run",
    death_word="collision",
    cleared_word="finished",
    events={
        "collision": EventKind("Collision", "Collisions", "setback"),
        "obstacle_cleared": EventKind("Rock broken", "Rocks broken", "success"),
        "fast_potion": EventKind("Fast potion", "Fast potions", "bonus"),
        "slow_potion": EventKind("Slow potion", "Slow potions"),
        "coin": EventKind("Coin", "Coins"),
        "speed_up": EventKind("Speed rise", "Speed rises"),
        "new_run": EventKind("Run", "Runs"),
        "run_finished": EventKind("Run finished", "Runs finished"),
    },
    stage_at=lambda rules, position: str(position + 1),
    points=lambda rules, result: result.points,
    order=lambda rules: "Runs of two minutes follow one another, all over the same course.",
    scoring=lambda rules: _SCORING,
)
