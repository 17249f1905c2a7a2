"""Super Mario Bros., as the Toadstool study played it."""

from protocol.games.base import ALL_STAGES, EventKind, Game, GameRules, StageResult

_AFTER_LAST = {"continue": "1-1 onward in the game’s own order", "repeat": "the same again"}
_SCENERY = {
    "Underground": ("1-2", "4-2"),
    "Water": ("2-2", "7-2"),
    "Athletic": tuple(f"{world}-3" for world in range(1, 8)),
    "Night": ("3-1", "3-2", "6-1", "6-2"),
    "Castle": tuple(f"{world}-4" for world in range(1, 9)),
}


def _stage_at(rules: GameRules, position: int) -> str:
    if position < len(rules.stages) or rules.after_last == "repeat":
        return rules.stages[position % len(rules.stages)]
    return ALL_STAGES[(position - len(rules.stages)) % len(ALL_STAGES)]


def _points(rules: GameRules, result: StageResult) -> int:
    points = max(rules.minimum_points, rules.clear_points - rules.death_penalty * result.deaths)
    return points if result.cleared else 0


GAME = Game(
    title="Super Mario Bros.",
    engine="acquisition.game.mario.engine:Mario",
    controls=("Down", "Left", "Right", "A", "B"),
    instructions="""\
Clear as many stages as you can, and lose as few lives as you can. You have unlimited lives.

Left and right move Mario, and down ducks or enters a pipe. A jumps. B runs, and throws fireballs.

A cleared stage earns {clear_points} points, less {death_penalty} for each life lost on it, but \
never under {minimum_points}. If a stage takes too long, you move on without points. You are \
competing with the other participants.

Do not take warp pipes to other worlds. Keep the hand with the wristband as still as you can.""",
    stage_word="stage",
    death_word="death",
    cleared_word="cleared",
    events={
        "life_lost": EventKind("Death", "Deaths", "setback", ends_attempt=True),
        "flag_reached": EventKind("Flag", "Flags", "success"),
        "status_up": EventKind("Power-up", "Power-ups", "bonus"),
        "status_down": EventKind("Power lost", "Power losses"),
        "new_stage": EventKind("Stage", "Stages"),
        "stage_timed_out": EventKind("Stage timed out", "Stages timed out"),
        "warp": EventKind("Warp", "Warps"),
    },
    stage_at=_stage_at,
    points=_points,
    order=lambda rules: (
        f"Stages: {', '.join(rules.stages)}, then {_AFTER_LAST[rules.after_last]}. "
        f"After {rules.stage_frame_limit:,} frames on a stage, the next death moves on."
    ),
    scoring=lambda rules: (
        f"A cleared stage earns {rules.clear_points:,} points, less {rules.death_penalty:,} for "
        f"each death on it, and at least {rules.minimum_points:,}."
    ),
    scenery=lambda stage: next(
        (name for name, stages in _SCENERY.items() if stage in stages), "Overworld"
    ),
)
