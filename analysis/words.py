"""Times, events and streams as the Recordings tab and the reports write them."""

from datetime import datetime

from acquisition.events import BREAKS, Event
from acquisition.storage.session import PlannedPhase, SessionData, SessionInfo
from acquisition.streams import USUAL_NAMES, Stream, StreamSpec
from protocol.games import EVENTS

BREAK_TITLES = {cause: cause.capitalize() for cause in BREAKS}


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


def progress_made(info: SessionInfo) -> str:
    """Such as "2 stages cleared, 5 deaths"."""
    game, scorecard = info.rules.about, info.scorecard
    cleared = count(sum(result.cleared for result in scorecard.finished), game.stage_word)
    return f"{cleared} {game.cleared_word}, {count(scorecard.deaths, game.death_word)}"


def phase_title(phase: PlannedPhase) -> str:
    """A phase's title with its condition, which participants must never see."""
    return f"{phase.title} ({phase.condition})" if phase.condition else phase.title


def event_text(event: Event) -> str:
    """An event on one line."""
    kind = EVENTS.get(event.name)
    name = kind.title if kind else event.name.replace("_", " ").capitalize()
    return f"{name}: {' '.join(event.detail.split())}" if event.detail else name


def ordered_streams(session: SessionData) -> dict[str, Stream]:
    """The wristband's usual streams, then any others."""
    return {
        name: session.streams[name] for name in USUAL_NAMES if name in session.streams
    } | session.streams


def stream_title(spec: StreamSpec) -> str:
    """A stream's name and unit. An unconfirmed conversion is never given a physical unit."""
    unit = spec.unit if spec.calibrated else "uncalibrated"
    return f"{spec.title}, {unit}" if unit else spec.title
