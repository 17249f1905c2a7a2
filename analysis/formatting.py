"""Times, events, streams and results as screens, commands and reports write them."""

from datetime import datetime

from acquisition.events import BREAKS, Event
from acquisition.storage.session import PlannedPhase, PlayBlock, SessionInfo
from acquisition.streams import StreamSpec
from protocol.games import EVENTS

BREAK_TITLES = {cause: cause.capitalize() for cause in BREAKS}
_EVENT_TITLES = {
    "phase_start": "Began",
    "phase_end": "Ended",
    "unfrozen": "Freeze ended",
    "override": "Check overridden",
    "cue": "Text shown",
}


def clock(seconds: float, decimals: int = 0) -> str:
    """Seconds as minutes:seconds, such as 63:07 or 0:12.250."""
    minutes, rest = divmod(round(abs(seconds), decimals), 60)
    width = decimals + 3 if decimals else 2
    return f"{'−' if seconds < 0 else ''}{minutes:.0f}:{rest:0{width}.{decimals}f}"


def date(unix: float) -> str:
    """A UNIX time in this computer's time zone. An import without a date starts near 0."""
    return datetime.fromtimestamp(unix).strftime("%Y-%m-%d %H:%M") if unix > 1e8 else "No date"


def count(number: int, noun: str) -> str:
    """Such as "1 session" or "2 sessions"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def share(value: float | None) -> str:
    """A share from 0 to 1. One that lacks anything worth a thought never reads as 100%."""
    if value is None:
        return "–"
    return f"{min(value, 0.999) if value < 0.99999 else 1:.1%}".replace(".0%", "%")


def progress_made(block: PlayBlock) -> str:
    """Such as "2 stages cleared, 5 deaths"."""
    game, scorecard = block.rules.about, block.scorecard
    cleared = count(sum(result.cleared for result in scorecard.finished), game.stage_word)
    return f"{cleared} {game.cleared_word}, {count(scorecard.deaths, game.death_word)}"


def scores(info: SessionInfo) -> str:
    """Such as "1,900" or, in the order played, "hard 200, easy 1,900"."""
    conditions = {phase.key: phase.condition for phase in info.phases}
    points: dict[str, int] = {}
    for block in info.counted_blocks:
        condition = conditions.get(block.phase, "")
        points[condition] = points.get(condition, 0) + block.score
    return ", ".join(f"{name} {score:,}".strip() for name, score in points.items()) or "–"


def phase_title(phase: PlannedPhase) -> str:
    """A phase's title with its condition, which participants must never see."""
    return f"{phase.title} ({phase.condition})" if phase.condition else phase.title


def event_text(event: Event) -> str:
    """An event on one line."""
    kind = EVENTS.get(event.name)
    name = kind.title if kind else _EVENT_TITLES.get(event.name, name_title(event.name))
    return f"{name}: {' '.join(event.detail.split())}" if event.detail else name


def name_title(name: str) -> str:
    """A dimension's, score's or event's name in words, such as "Mental effort"."""
    return name.replace("_", " ").capitalize()


def stream_title(spec: StreamSpec) -> str:
    """A stream's name and unit. An unconfirmed conversion is never given a physical unit."""
    unit = spec.unit if spec.calibrated else "uncalibrated"
    return f"{spec.title}, {unit}" if unit else spec.title
