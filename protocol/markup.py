"""The Markdown of a text phase: headings, bold and lists. All else stays as it was typed."""

import re
from html import escape
from itertools import groupby
from typing import NamedTuple

_LINE = re.compile(r"\s*(?:(#{1,6})\s+|([-*+•])\s+|(\d{1,3}[.)])\s+)?(.*)")
_BOLD = re.compile(r"\*\*(\S(?:[^*]*\S)?)\*\*")


class TextLine(NamedTuple):
    """A line as it was typed: a heading, a list's item, a paragraph's line, or empty."""

    parts: list[str]
    """Its text, plain and bold by turns."""
    heading: int
    """The heading's level, or 0."""
    bullet: str
    """“•”, a number such as “2.”, or nothing outside a list."""


def marked_lines(text: str) -> list[TextLine]:
    """A text's lines with their markup taken apart."""
    matches = filter(None, map(_LINE.fullmatch, text.strip().splitlines()))
    return [
        TextLine(_BOLD.split(words.rstrip()), len(hashes), "•" if dash else number)
        for hashes, dash, number, words in (match.groups("") for match in matches)
    ]


def as_html(text: str) -> str:
    """The text in the HTML that Qt's labels show. No tag, link or picture in it takes effect."""
    html = []
    for tag, group in groupby(marked_lines(text), _tag):
        lines = list(group)
        inner = list(map(_inline, lines))
        if tag in ("ul", "ol"):
            start = f' start="{int(lines[0].bullet[:-1])}"' if tag == "ol" else ""
            html.append(f"<{tag}{start}><li>{'</li><li>'.join(inner)}</li></{tag}>")
        elif tag:
            html.append(f"<{tag}>{'<br>'.join(inner)}</{tag}>")
    return "".join(html)


def _tag(line: TextLine) -> str:
    if line.bullet:
        return "ul" if line.bullet == "•" else "ol"
    return f"h{line.heading}" if line.heading else "p" * any(line.parts)


def _inline(line: TextLine) -> str:
    parts = enumerate(map(escape, line.parts))
    return "".join(f"<b>{part}</b>" if at % 2 else part for at, part in parts)
