"""A paragraph for a paper's methods, from what was recorded and the settings that were used."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from statistics import median

from acquisition.storage.session import SessionInfo
from analysis.formatting import count
from analysis.measures.study import StudySignals
from analysis.measures.wording import methods_facts
from analysis.report.session_page import PageSummary
from analysis.signals.derive import MEASURES

_LIBRARIES = {"NeuroKit2": "neurokit2", "SciPy": "scipy", "statsmodels": "statsmodels"}
_DESIGNS = {
    "within": "within participants",
    "between": "between participants",
    "across-visits": "within participants, one in each visit",
}


def methods_paragraph(
    result: StudySignals, sessions: Sequence[tuple[SessionInfo, PageSummary]]
) -> str:
    """Of the sessions that the results rest on."""
    infos, summaries = [info for info, _ in sessions], [summary for _, summary in sessions]
    libraries = _listed(f"{title} {version(name)}" for title, name in _LIBRARIES.items())
    sentences = [
        *_procedure(result, infos, summaries),
        *_signals(result, infos, summaries),
        *methods_facts(result),
        f"The analysis used Toadstool Lab {version('toadstool-lab')} with {libraries}.",
    ]
    return " ".join(sentences)


def _procedure(
    result: StudySignals, infos: list[SessionInfo], summaries: list[PageSummary]
) -> Iterator[str]:
    kind = "simulated participant" if infos[0].simulated else "participant"
    people = count(len({info.participant for info in infos}), kind)
    yield f"The analysis covers {count(len(infos), 'session')} of {people}."
    if played := [seconds for own in summaries if (seconds := sum(own.play_seconds.values()))]:
        games = _listed(info.rules.about.title for info in infos)
        yield f"They played {games} for a median of {median(played) / 60:.1f} minutes a session."
    conditions = dict.fromkeys(pooled.condition for pooled in result.pooled if pooled.condition)
    if len(conditions) > 1:
        design = result.definition.design
        yield (
            f"The conditions {_listed(conditions)} were varied {_DESIGNS[design.conditions]}, "
            f"and their assignment was {design.order}."
        )
    made = Counter(
        ("imported" if info.outcome == "imported" else "recorded", summary.version)
        for info, summary in zip(infos, summaries, strict=True)
    )
    ways = (f"{how} with Toadstool Lab {release}".strip() for how, release in made)
    yield f"Sessions were {_listed(ways)}."


def _signals(
    result: StudySignals, infos: list[SessionInfo], summaries: list[PageSummary]
) -> Iterator[str]:
    for name in ("heart_rate", "eda_tonic"):
        if sources := Counter(own.sources[name] for own in summaries if name in own.sources):
            used = _listed(f"{source} in {count(n, 'session')}" for source, n in sources.items())
            yield f"{MEASURES[name].title} came from {used}."
    if played := [own for info, own in zip(infos, summaries, strict=True) if info.frames]:
        yield (
            "The wrist's jolts at button presses confirmed the alignment of signals and game in "
            f"{sum(not own.unconfirmed for own in played)} of {count(len(played), 'session')}."
        )
    yield (
        "Practice, pauses, gaps, motion and stretches marked as bad were left out, and nothing "
        f"was filled in. Pulse amplitude follows the {result.recipe} recipe."
    )
    yield from dict.fromkeys(own.method for own in summaries if own.method)


def _listed(words: Iterable[str]) -> str:
    *others, last = dict.fromkeys(words)
    return f"{', '.join(others)} and {last}" if others else last
