"""What recording and analysis need of a study's game: its rate, its rules and its score."""

from protocol.games.base import ALL_STAGES, TOADSTOOL_ORDER, GameRules, Scorecard, StageResult

__all__ = ["ALL_STAGES", "FRAME_RATE", "TOADSTOOL_ORDER", "GameRules", "Scorecard", "StageResult"]

FRAME_RATE = 60
