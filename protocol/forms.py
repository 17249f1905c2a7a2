"""Consent and the other forms: what is asked, which answers are valid, and what is stored."""

import random
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from protocol.errors import LabError
from protocol.section import Key, Section, require, require_distinct
from protocol.typed_numbers import readings

MAX_TEXT = 10_000
"""The longest answer or note, in characters."""

CHOSEN = ("choice", "likert", "multiple")
PICTORIAL = ("valence", "arousal")
SCORABLE = ("number", "likert", "slider", *PICTORIAL)
"""Kinds of question: those with `choices`, those with a row of pictures, and those with numbers."""
PICTURES = 9

type Answer = str | int | float | None


def storable(text: str) -> str:
    """Text that UTF-8 can hold: half an emoji, or a byte that was not decoded, becomes “?”."""
    return text.encode(errors="replace").decode()


def right_to_left(text: str) -> bool:
    """Whether a text's first letter is of a script such as Arabic or Hebrew."""
    directions = (unicodedata.bidirectional(character) for character in text)
    return next((side for side in directions if side in ("L", "R", "AL")), "L") != "L"


class AmbiguousNumber(LabError):
    """A separator can stand before thousands or decimals, and the question allows both."""


class Consent(BaseModel):
    """What a participant allowed."""

    model_config = ConfigDict(frozen=True)

    data: bool
    video: bool
    obtained: Literal["here", "elsewhere"] = "here"
    items: dict[str, bool] = {}
    """The answers to the form's further items, by key."""


class Signature(BaseModel):
    """A typed name, a drawn signature, or both."""

    typed: Annotated[str, BeforeValidator(storable)] = ""
    strokes: list[list[tuple[float, float]]] = []
    """Pen strokes as (x, y) points from 0 to 1, in a box three times as wide as it is high."""
    printed_name: Annotated[str, BeforeValidator(storable)] = ""
    countersignature: Self | None = None
    """That of whoever took the consent."""

    @property
    def given(self) -> bool:
        """Whether anything was typed or drawn."""
        return bool(self.typed.strip()) or any(len(stroke) > 1 for stroke in self.strokes)


class ConsentItem(Section):
    """A further question to answer with yes or no."""

    key: Key
    text: str
    required: bool = False
    """Whether a no means not taking part."""


class ConsentForm(Section):
    """The text that a participant reads and answers."""

    title: str
    information: str
    data_question: str
    video_question: str
    printed_name: bool = False
    countersignature: bool = False
    items: tuple[ConsentItem, ...] = Field((), max_length=50)

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        require_distinct(self.items, "key", "item", "items")
        return self

    def decide(self, data: bool, video: bool, items: Mapping[str, bool]) -> Consent:
        """What these answers allow. An item without an answer counts as a no."""
        answers = {item.key: items.get(item.key, False) for item in self.items}
        if not data or not all(answers[item.key] for item in self.items if item.required):
            return Consent(data=False, video=False)
        return Consent(data=True, video=video, items=answers)


class AnswerRecord(NamedTuple):
    """One answer or score as it is stored."""

    key: str
    value: Answer
    """None for a question left open, and for a score that needs one."""
    label: str = ""
    """The words of what was chosen."""
    free_text: bool = False
    score: bool = False


class Question(Section):
    """One question. `column` heads its column in exported tables."""

    key: Key
    text: str
    column: str = ""
    kind: Literal["number", "choice", "text", "likert", "slider", "valence", "arousal", "multiple"]
    choices: tuple[str, ...] = ()
    minimum: float = 0
    maximum: float = 1_000_000
    step: float = Field(1, gt=0)
    """How finely a slider moves."""
    ends: tuple[str, ...] = ()
    """The words at the low and the high end of a slider or a row of pictures."""
    required: bool = True

    @model_validator(mode="after")
    def _is_answerable(self) -> Self:
        if self.kind in CHOSEN:
            rule = f"a {self.kind} question needs at least two different `choices`"
            require(len(set(self.choices)) > 1, rule, "choices")
        require(self.minimum <= self.maximum, "`minimum` must not be above `maximum`", "minimum")
        if self.kind == "slider":
            steps = round((self.maximum - self.minimum) / self.step, 6)
            rule = "a slider needs 1 to 1,000 whole steps from its `minimum` to its `maximum`"
            require(1 <= steps <= 1000 and steps.is_integer(), rule, "maximum")
        require(len(self.ends) in (0, 2), "`ends` are two texts: the low and the high end", "ends")
        return self

    @property
    def heading(self) -> str:
        """The heading of this question's column."""
        return self.column or self.key

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest number, or code of a choice."""
        if self.kind in PICTORIAL:
            return 1, PICTURES
        return (1, len(self.choices)) if self.kind in CHOSEN else (self.minimum, self.maximum)

    def read(self, entry: Answer) -> Answer:
        """Turn what was entered into the stored answer, or raise `LabError`.

        A Likert item takes a choice or its code, and multiple choice takes codes such as "1;3".
        """
        text = "" if entry is None else storable(str(entry)).strip()
        if not text:
            if self.required:
                raise LabError(f"“{self.text}” has no answer.", "Answer it to go on.")
            return None
        if len(text) > MAX_TEXT:
            raise LabError(f"The answer to “{self.text}” is too long.", "Shorten it.")
        choices = [choice.strip() for choice in self.choices]
        match self.kind:
            case "text":
                return text
            case "choice" if text in choices:
                return text
            case "choice":
                raise LabError(
                    f"“{text}” is no answer to “{self.text}”.", "Pick one of its choices."
                )
            case "likert" if isinstance(entry, str) and text in choices:
                return choices.index(text) + 1
            case "multiple":
                parts = text.replace(";", " ").replace(",", " ").split() or [text]
                return ";".join(map(str, sorted({self._read_number(part) for part in parts})))
        return self._read_number(entry if isinstance(entry, int | float) else text)

    def record(self, value: Answer) -> AnswerRecord:
        """An answer that `read` gave, with its label."""
        labels = []
        if value is not None and self.kind in ("likert", "multiple"):
            labels = [self.choices[int(code) - 1] for code in str(value).split(";")]
        elif value is not None and self.kind == "choice":
            labels = [str(value)]
        return AnswerRecord(self.key, value, "; ".join(labels), free_text=self.kind == "text")

    def simulated(self, rng: random.Random) -> Answer:
        """A valid entry, drawn at random."""
        low, high = self.limits
        match self.kind:
            case "text":
                return "simulated"
            case "choice":
                return rng.choice([choice for choice in self.choices if choice.strip()])
            case "multiple":
                codes = range(1, len(self.choices) + 1)
                return ";".join(map(str, rng.sample(codes, rng.choice(codes))))
        step = self.step if self.kind == "slider" else 1
        drawn = round(low + step * rng.randint(0, int(min((high - low) / step, 1e9))), 9)
        return max(low, min(drawn, high))

    def _read_number(self, entry: str | float) -> int | float:
        meant = readings(entry) if isinstance(entry, str) else [float(entry)]
        (low, high), coded = self.limits, self.kind not in ("number", "slider")
        within = [n for n in meant if low <= n <= high and (n.is_integer() or not coded)]
        if not within:
            raise LabError(
                f"“{entry}” is no answer to “{self.text}”.",
                f"Enter a {'whole ' * coded}number from {low:.10g} to {high:.10g}.",
            )
        if len(within) > 1:
            raise AmbiguousNumber(
                f"“{entry}”, the answer to “{self.text}”, can mean {within[0]:g} or {within[1]:g}.",
                "Leave the separator out for thousands, or add a final 0 for decimals.",
            )
        (number,) = within
        return int(number) if number.is_integer() else number


class ScoreRule(Section):
    """A sum or mean of some answers."""

    key: Key
    items: tuple[str, ...] = Field(min_length=1)
    reversed: tuple[str, ...] = ()
    """The items that count from the other end of their scale."""
    method: Literal["sum", "mean"] = "sum"


class Form(Section):
    """The questions in the order asked, and the scores made of them."""

    title: str
    introduction: str = ""
    respondent: Literal["participant", "operator"] = "participant"
    questions: tuple[Question, ...] = Field(max_length=500)
    scores: tuple[ScoreRule, ...] = Field((), max_length=100)

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        require_distinct(self.questions, "key", "question", "questions")
        require_distinct(self.scores, "key", "score", "scores")
        kinds = {question.key: question.kind for question in self.questions}
        for at, score in enumerate(self.scores):
            require(score.key not in kinds, "a question has this `key`", "scores", at, "key")
            for item in score.items:
                rule = f"“{item}” is not the key of a question that is answered on a scale"
                require(kinds.get(item) in SCORABLE, rule, "scores", at, "items")
                rule = f"“{item}” is listed twice"
                require(score.items.count(item) == 1, rule, "scores", at, "items")
            for item in score.reversed:
                rule = f"“{item}” is not one of the score's `items`"
                require(item in score.items, rule, "scores", at, "reversed")
        return self

    def read(self, entries: Mapping[str, Answer]) -> tuple[AnswerRecord, ...]:
        """Check a filled-in form, and give a record of each answer and then of each score."""
        values = {asked.key: asked.read(entries.get(asked.key)) for asked in self.questions}
        return (
            *(asked.record(values[asked.key]) for asked in self.questions),
            *(AnswerRecord(s.key, self._score(s, values), score=True) for s in self.scores),
        )

    def simulated(self, rng: random.Random) -> dict[str, Answer]:
        """Valid entries for `read`, drawn at random."""
        return {question.key: question.simulated(rng) for question in self.questions}

    def _score(self, score: ScoreRule, values: Mapping[str, Answer]) -> Answer:
        total = 0.0
        for question in self.questions:
            if question.key in score.items:
                if (value := values[question.key]) is None:
                    return None
                turned = question.key in score.reversed
                total += sum(question.limits) - float(value) if turned else float(value)
        total = round(total / len(score.items) if score.method == "mean" else total, 9)
        return int(total) if total.is_integer() else total
