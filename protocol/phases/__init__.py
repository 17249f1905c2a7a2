"""The kinds of phase that a session is made of: one module each, named as in study.toml."""

from importlib import import_module

from protocol.phases.base import PhaseKind

_NAMES = (
    "check",
    "consent",
    "questionnaire",
    "warmup",
    "rest",
    "instructions",
    "play",
    "wrapup",
)
PHASE_KINDS: dict[str, PhaseKind] = {
    name: import_module(f"{__name__}.{name}").KIND for name in _NAMES
}
