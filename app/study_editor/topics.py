"""The editor's pages: which fields each has, and in which words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from app.study_editor.entries import Entries, EntryList
from app.study_editor.fields import Field, FieldRows
from app.study_editor.form_picker import FormPicker
from app.study_editor.inputs import Lines, Number, Paragraphs, Pick, Tick, Words
from app.study_editor.listings import CONDITIONS, CONSENT_ITEMS, MARKERS, PHASES, ROLES, RULES, when
from protocol.games import GAMES
from protocol.outline import describe_design
from protocol.roles import NO_WRISTBAND
from protocol.section import Place
from protocol.study import ParticipantText, StudyDefinition
from protocol.wristbands import WRISTBANDS


@dataclass(frozen=True)
class Topic:
    """A page: the fields of a table, a list that the table holds, or (None) the study's forms."""

    title: str
    summary: str
    table: Place
    content: Sequence[Field] | EntryList | None
    outcome: Callable[[StudyDefinition], list[str]] | None = None
    """Says what the study as edited amounts to."""

    def build(self) -> FieldRows | Entries | FormPicker:
        """The widget that edits it."""
        if isinstance(self.content, EntryList):
            return Entries(self.content)
        return FieldRows(self.content) if self.content else FormPicker()

    def holds(self, place: Place) -> bool:
        """Whether the value at this place is edited here."""
        table, within = place[: len(self.table)], place[len(self.table) :]
        if isinstance(self.content, EntryList):
            return table == self.table and within[:1] == (self.content.key,)
        if self.content is None:
            return place[0] in ("questionnaire", "forms")
        return table == self.table and any(field.holds(within) for field in self.content)


_STUDY = (
    Field("title", "Title", hint="Participants see it. {game} stands for the game's title."),
    Field(
        "contact", "Contact", hint="Who answers participants' questions. It is on the consent form."
    ),
    Field("license", "Licence of the data", partial(Paragraphs, 2), "Exports state it."),
    Field(
        "participant_prefix", "ID prefix", hint="Proposed IDs are this and the next free number."
    ),
    Field(
        "backup_folder",
        "Second copy",
        hint="A folder on another disk that gets a verified copy of each session. Empty for none.",
    ),
    Field(
        "consent_backup_folder",
        "Second copy of signed forms",
        hint="Another folder, apart from the data, since the forms have names. Empty for none.",
    ),
    Field("target_participants", "Participants wanted", Number, "0 for no target."),
    Field("show_training", "Show the tabs that train models and agents", Tick),
)
_ARRANGEMENTS = {
    "within": "Within subjects: all in each visit",
    "between": "Between subjects: one for each participant",
    "across-visits": "Across visits: one in each visit",
}
_ORDERS = {
    "balanced": "Balanced: a Williams Latin square, or equal groups",
    "random": "Random",
    "fixed": "Fixed: as they are listed",
}
_DESIGN = (
    Field("conditions", "Conditions vary", partial(Pick, _ARRANGEMENTS)),
    Field("order", "Their order", partial(Pick, _ORDERS)),
    Field("visits", "Visits", Number, "Later visits reuse the first one's consent."),
    Field(
        "days_between_visits",
        "Days between visits",
        Number,
        applies=lambda scope: scope.table["visits"] != 1,
    ),
)
_CONSENT = (
    Field("title", "Heading"),
    Field("information", "Information", partial(Paragraphs, 11)),
    Field(
        "data_question",
        "Question about data",
        partial(Paragraphs, 2),
        "A refusal ends the session.",
    ),
    Field(
        "video_question",
        "Question about video",
        partial(Paragraphs, 2),
        "A refusal closes the camera.",
        lambda scope: scope.study["devices"]["camera"],
    ),
    Field("printed_name", "The participant also gives their full name", Tick),
    Field("countersignature", "The operator signs too", Tick),
)
_GAME = (
    Field(
        "name",
        "Game",
        partial(Pick, {name: game.title for name, game in GAMES.items()}),
        "In texts, {game} stands for its title and {instructions} for its instructions.",
    ),
    *RULES,
)
_SCOPES = {"machine": "On this computer", "link": "On its subnet", "site": "On the whole site"}
_FILMED = when("camera", True)
_DEVICES = (
    Field("wristband", "Wristband", partial(Pick, WRISTBANDS | {NO_WRISTBAND: "None"})),
    Field("camera", "Record face video", Tick, "Without it, consent is not asked for video."),
    Field("camera_width", "Width in pixels", Number, applies=_FILMED),
    Field("camera_height", "Height in pixels", Number, applies=_FILMED),
    Field("camera_rate", "Frames a second", Number, applies=_FILMED),
    Field("lsl_scope", "LSL looks", partial(Pick, _SCOPES)),
    Field(
        "lsl_peers",
        "And on these computers",
        partial(Words, 1),
        "Names or addresses. Restart the application after changing where LSL looks.",
    ),
    Field("lsl_markers", "Publish phase and game markers over LSL", Tick),
    Field("e4_server", "E4 streaming server", hint="Its host and port."),
)
_HEART_SOURCES = {
    "auto": "The best that each session has",
    "ecg": "The ECG",
    "intervals": "A strap's beat intervals",
    "pulse": "The pulse wave",
    "device": "The device's own rate",
}
_EDA_METHODS = {"median": "A 20 s running median", "highpass": "A high-pass filter at 0.05 Hz"}
_SIGNALS = (
    Field("heart_source", "Heart rate from", partial(Pick, _HEART_SOURCES)),
    Field(
        "role",
        "Preferred device",
        hint="The role to use where two devices have the same signal. Empty for the better one.",
    ),
    Field(
        "motion_threshold",
        "Motion threshold (g)",
        Number,
        "A wrist that shakes more within a second counts as moving. The usual value is 0.08.",
    ),
    Field("eda_method", "Split EDA with", partial(Pick, _EDA_METHODS)),
)
_RESPONSES = (
    Field(
        "events",
        "Events",
        partial(Lines, 4),
        "One on each line: an event such as life_lost, a marker's label or code, or marker for "
        "all markers. Empty for the game's key events.",
    ),
    Field("before", "Seconds before", Number, "A response is measured from the mean of these."),
    Field("after", "Seconds after", Number),
    Field("isolated", "Only events far from any other", Tick),
)
_ANNOTATION = (
    Field("after_play", "Participants annotate their own replay", Tick),
    Field("dimension", "What they rate", hint="arousal, valence, or a name such as frustration."),
    Field("title", "Heading"),
    Field(
        "instructions",
        "Instructions",
        partial(Paragraphs, 6),
        "{up} and {down} stand for English words for more and less of what they rate.",
    ),
    Field("estimate_lag", "Estimate each rater's reaction lag, and take it off", Tick),
    Field("lag_seconds", "Lag in seconds", Number, "Taken off wherever none is estimated."),
)
_TEXTS = {
    "yes": "Agreeing",
    "no": "Refusing",
    "next": "Going on",
    "signature": "Above the signature",
    "typed_name": "Above the typed name",
    "clear": "Erasing the signature",
    "date": "The date's label",
    "unanswered": "A missing answer",
    "please_wait": "While waiting",
    "controls_test": "In the controls test",
    "paused": "While paused",
    "finished": "When play is over",
    "get_ready": "In the countdown",
    "play": "Starting the replay",
    "pause": "Pausing the replay",
    "printed_name": "Above the full name",
    "countersignature": "Above the operator's signature",
    "needed_to_take_part": "At a required consent item",
    "declined": "After declining",
    "choose_any": "At multiple choice",
    "ambiguous_number": "At a number such as 1,000",
}
_SCREEN = (
    Field(
        "screen.background",
        "Background",
        hint="A colour from #000000 (black) to #ffffff (white). It stays the same throughout, "
        "since brightness moves the pupil.",
    ),
    *(
        Field(f"text.{key}", _TEXTS.get(key, key.replace("_", " ").capitalize()))
        for key in ParticipantText.model_fields
    ),
)

TOPICS = (
    Topic(
        "Study",
        "Its name and housekeeping. Exports of earlier sessions use these too.",
        ("study",),
        _STUDY,
    ),
    Topic(
        "Design", "How conditions and visits are arranged.", ("design",), _DESIGN, describe_design
    ),
    Topic(
        "Conditions",
        "What is compared. On the Phases page, tick what runs once for each.",
        (),
        CONDITIONS,
    ),
    Topic(
        "Phases",
        "A session's steps, in order. Keep one consent, some play and a final wrap-up.",
        (),
        PHASES,
    ),
    Topic("Consent", "What participants read and sign.", ("consent",), _CONSENT),
    Topic(
        "Consent items", "Further questions to answer with yes or no.", ("consent",), CONSENT_ITEMS
    ),
    Topic("Forms", "Questionnaires and rating scales. A questionnaire phase shows one.", (), None),
    Topic(
        "Game",
        "The Toadstool dataset's scripts replay only the default stage order and frame limit.",
        ("game",),
        _GAME,
    ),
    Topic("Devices", "The units themselves are picked on each computer.", ("devices",), _DEVICES),
    Topic(
        "Further devices",
        "A strap, an eye tracker, an amplifier. Only these are recorded: name them in the consent.",
        ("devices",),
        ROLES,
    ),
    Topic(
        "Signals",
        "Where the measures come from. A change applies to recorded sessions too.",
        ("signals",),
        _SIGNALS,
    ),
    Topic(
        "Responses",
        "The events to which responses are tested. A change applies to recorded sessions too.",
        ("responses",),
        _RESPONSES,
    ),
    Topic("Annotation", "An optional step after play.", ("annotation",), _ANNOTATION),
    Topic("Markers", "Keys with which the operator logs what happens in a session.", (), MARKERS),
    Topic(
        "Screen and texts",
        "The participant's screen, and its other words for translation.",
        (),
        _SCREEN,
    ),
)
