"""A study being edited: plain values, written back into the file's text with its comments."""

from collections.abc import MutableMapping
from copy import deepcopy
from itertools import dropwhile
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array, Item, Table, Whitespace

from protocol.errors import LabError
from protocol.study import StudyDefinition
from protocol.study_file import filled_in, parse_study, read_as_written, validated

type Values = dict[str, Any]
"""One table's keys. None stands for a key that is left out."""


class KeptTable(dict[str, Any]):
    """A phase or question that the file holds, and which keeps its comments wherever it moves."""

    def __init__(self, values: Values, origin: int) -> None:
        super().__init__(values)
        self.origin = origin


class Draft:
    """Change `values`, then ask for the `text`. It starts from a file without mistakes."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._before: Values = read_as_written(text).model_dump(mode="json")
        self.values = deepcopy(self._before)
        for entries in (self.values["phases"], self.values["questionnaire"]["questions"]):
            entries[:] = [KeptTable(entry, origin) for origin, entry in enumerate(entries)]

    @property
    def changed(self) -> bool:
        """Whether the values differ from those of the text that it started from."""
        return self.values != self._before

    def study(self) -> StudyDefinition:
        """The study as edited. Raises pydantic's `ValidationError`."""
        return filled_in(validated(_given(self.values)))

    def text(self) -> str:
        """The file with only the changed keys rewritten, mistakes included."""
        if not self.changed:
            return self._text
        document = tomlkit.parse(self._text)
        _update(document, self._before, self.values)
        return document.as_string()

    def checked_text(self) -> str:
        """`text`, proven to read back as the study that was edited."""
        text = self.text()
        if parse_study(text) != self.study():
            raise LabError(
                "These changes cannot be written into this file's layout.",
                "Make them in the file's text instead.",
            )
        return text


def _given(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _given(inner) for key, inner in value.items() if inner is not None}
    return [_given(item) for item in value] if isinstance(value, list) else value


def _update(table: MutableMapping[str, Any], before: Values, after: Values) -> None:
    for key, value in after.items():
        if value == before.get(key):
            continue
        if value is None:
            table.pop(key, None)
        elif isinstance(value, dict):
            _update(table.setdefault(key, {}), before[key], value)
        elif isinstance(table.get(key), AoT):
            _update_tables(table, key, before[key], value)
        elif isinstance(table.get(key), Array):
            _update_array(table[key], before[key], value)
        else:
            table[key] = _written(value)


def _written(value: Any) -> Any:
    if isinstance(value, str) and "\n" in value and "\r" not in value:
        return tomlkit.string(value, multiline=True)
    return _given(value)


def _update_array(array: Array, before: list[Any], after: list[Any]) -> None:
    """In place, so that its lines and comments stay as they are."""
    old = list(array)
    del array[len(after) :]
    for index, value in enumerate(after):
        if isinstance(value, KeptTable):
            _update(old[value.origin], before[value.origin], value)
        written = old[value.origin] if isinstance(value, KeptTable) else _given(value)
        if index >= len(old):
            array.append(written)
        elif value != before[index]:
            array[index] = written


def _update_tables(
    parent: MutableMapping[str, Any], key: str, before: list[Values], after: list[Values]
) -> None:
    """tomlkit files the comments above a `[[header]]` under the table before it. They are
    detached here, so that each goes where the table that it describes goes."""
    old: list[Table] = list(parent[key])
    above = [[], *map(_detach_ending, old)]
    ending = above.pop()
    tables: list[Table] = []
    for values in after:
        if isinstance(values, KeptTable):
            table, lead = old[values.origin], above[values.origin]
            _update(table, before[values.origin], values)
        else:
            table, lead = tomlkit.table(), []
            _update(table, {}, values)
        comments = "".join(item.as_string() for item in lead)
        if not (tables and isinstance(values, KeptTable) and values.origin):
            comments = "\n" * bool(tables) + comments.lstrip("\n")
        table.trivia.indent = comments + table.trivia.indent
        tables.append(table)
    if tables:
        parent[key][:] = tables
    else:
        parent[key] = []
    last: Any = tables[-1] if tables else parent
    for item in ending:
        last.value.append(None, item)


def _detach_ending(table: Table) -> list[Item]:
    """Take away what follows the table's last key, but for comments that end in a blank line."""
    body = table.value.body
    last_key = max(index for index, (key, _) in enumerate(body) if key)
    ending = [item for _, item in body[last_key + 1 :]]
    ending = list(dropwhile(lambda item: not isinstance(item, Whitespace), ending)) or ending
    del body[len(body) - len(ending) :]
    return ending
