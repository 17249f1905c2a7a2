"""A study being edited: plain values, written back into the file's text with its comments."""

import tomllib
from collections.abc import Iterator, MutableMapping
from copy import deepcopy
from itertools import dropwhile, pairwise
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AoT, Array, Null, Table, Whitespace

from protocol.errors import LabError
from protocol.study import StudyDefinition
from protocol.study_file import built_in_forms, filled_in, parse_study, read_as_written, validated

type Values = dict[str, Any]
"""One table's keys. A key that is left out is absent, or None."""


class KeptTable(dict[str, Any]):
    """A table in one of the file's lists, which keeps its comments wherever it moves."""

    def __init__(self, values: Values, origin: int) -> None:
        super().__init__(values)
        self.origin = origin


class Draft:
    """Change `values`, then ask for the `text`. It starts from a file without mistakes.

    The values include every built-in form. One is written into the file once it is changed.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._before: Values = read_as_written(text).model_dump(mode="json", exclude_unset=True)
        self._implied = {
            name: form.model_dump(mode="json", exclude_unset=True)
            for name, form in built_in_forms().items()
            if name not in tomllib.loads(text).get("forms", ())
        }
        self._before["forms"] |= self._implied
        self.values: Values = _kept(deepcopy(self._before))

    @property
    def changed(self) -> bool:
        """Whether the values differ from those of the text that it started from."""
        return bool(_given(self.values) != self._before)

    def study(self) -> StudyDefinition:
        """The study as edited. Raises pydantic's `ValidationError`."""
        return filled_in(validated(_given(self._explicit(self.values))))

    def text(self) -> str:
        """The file with only the changed keys rewritten, mistakes included."""
        if not self.changed:
            return self._text
        rewriting = _Rewriting(self._text)
        before, after = self._explicit(self._before), self._explicit(self.values)
        rewriting.update(rewriting.document, before, after)
        return rewriting.text()

    def checked_text(self) -> str:
        """`text`, proven to read back as the study that was edited."""
        text = self.text()
        if parse_study(text) != self.study():
            raise LabError(
                "These changes cannot be written into this file's layout.",
                "Make them in the file's text instead.",
            )
        return text

    def _explicit(self, values: Values) -> Values:
        forms = values["forms"].items()
        return values | {"forms": {n: f for n, f in forms if _given(f) != self._implied.get(n)}}


class _Rewriting:
    """tomlkit files the comments above a header under the table before it. They are held here
    while the document changes, so that each stays with the table that it describes."""

    def __init__(self, text: str) -> None:
        self.document = tomlkit.parse(text.removesuffix("\n") + "\n" if text else "")
        self._tables = list(_with_headers(self.document))  # keeps their ids in use
        self._above = {id(table): "" for table in self._tables[:1]}
        self._emptied: list[Table] = []
        """The first table of each list that has none left. The comments above it go to the end."""
        for previous, table in pairwise(self._tables):
            self._above[id(table)] = _detach_ending(previous)

    def text(self) -> str:
        """The document with its comments put back, and a blank line above each new table."""
        for table in _with_headers(self.document):
            table.trivia.indent = self._above.get(id(table), "\n") + table.trivia.indent.strip("\n")
        left = "".join(self._above[id(table)] for table in self._emptied)
        return self.document.as_string() + left * bool(left.strip())

    def update(self, table: MutableMapping[str, Any], before: Values, after: Values) -> None:
        """Write into `table` what differs between `before` and `after`."""
        for key, value in (dict.fromkeys(before) | after).items():
            old = before.get(key)
            if _given(value) == old or (old is None and _given(value) in ([], {})):
                continue
            if value is None:
                table.pop(key, None)
            elif isinstance(value, dict) and key in table:
                self.update(table[key], old or {}, value)
            elif isinstance(value, dict):
                inline = key == "game" and table is not self.document
                added = tomlkit.inline_table() if inline else tomlkit.table()
                self.update(added, old or {}, value)
                table[key] = added
            elif isinstance(table.get(key), Array) and (old or not _is_tables(value)):
                self._update_array(table[key], before[key], value)
            elif isinstance(table.get(key), AoT) or _is_tables(value):
                self._update_tables(table, key, old or [], value)
            elif isinstance(value, str) and "\n" in value and "\r" not in value:
                table[key] = tomlkit.string(value, multiline=True)
            else:
                table[key] = value

    def _update_array(self, array: Array, before: list[Any], after: list[Any]) -> None:
        """In place, so that its lines and comments stay as they are."""
        old = list(array)
        del array[len(after) :]
        for index, value in enumerate(after):
            if isinstance(value, KeptTable):
                self.update(old[value.origin], before[value.origin], value)
            written = old[value.origin] if isinstance(value, KeptTable) else _given(value)
            if index >= len(old):
                array.append(written)
            elif _given(value) != before[index]:
                array[index] = written

    def _update_tables(
        self, parent: MutableMapping[str, Any], key: str, before: list[Values], after: list[Values]
    ) -> None:
        old: list[Table] = list(parent.get(key, ()))
        has_header = isinstance(parent, Table) and not parent.is_super_table()
        if not (after and (old or has_header or parent is self.document)):
            self._emptied += old[:1]
            array = tomlkit.array()
            array.extend(_given(after))
            parent.pop(key, None)
            parent[key] = array
            return
        tables = []
        for values in after:
            kept = old and isinstance(values, KeptTable)
            origin = getattr(values, "origin", 0)
            tables.append(old[origin] if kept else tomlkit.table())
            self.update(tables[-1], before[origin] if kept else {}, values)
        if old:
            introduction = self._above.pop(id(old[0]))  # is about the whole list, and stays on top
            own = self._above.get(id(tables[0]), "")
            self._above[id(tables[0])] = introduction + own.lstrip("\n")
            parent[key][:] = tables
        else:
            parent.pop(key, None)
            parent[key] = AoT(tables)


def _kept(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _kept(inner) for key, inner in value.items()}
    if _is_tables(value):
        return [KeptTable(_kept(table), origin) for origin, table in enumerate(value)]
    return value


def _given(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _given(inner) for key, inner in value.items() if inner is not None}
    return [_given(item) for item in value] if isinstance(value, list) else value


def _is_tables(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _with_headers(container: Container) -> Iterator[Table]:
    """The tables that have a line in square brackets, in the file's order."""
    for key, item in container.body:
        for table in item.body if isinstance(item, AoT) else [item]:
            if key and isinstance(table, Table):
                plain = any(k and not isinstance(v, Table | AoT) for k, v in table.value.body)
                if not key.is_dotted() and (plain or not table.is_super_table()):
                    yield table
                yield from _with_headers(table.value)


def _detach_ending(table: Table) -> str:
    """Take away what follows the table's last key, but for comments that end in a blank line."""
    body = table.value.body
    end = next(
        (
            at
            for at, (key, item) in enumerate(body)
            if key and not key.is_dotted() and isinstance(item, Table | AoT)
        ),
        len(body),
    )
    start = max((at + 1 for at, (key, _) in enumerate(body[:end]) if key), default=0)
    places = range(start, end)
    ending = list(dropwhile(lambda at: not isinstance(body[at][1], Whitespace), places)) or places
    text = "".join(body[at][1].as_string() for at in ending)
    for at in ending:
        body[at] = None, Null()  # not deleted: tomlkit finds the keys by their places
    return text
