"""Numbers as people type them, whatever their country's separators and digits."""

import re
import unicodedata

_PLAIN = str.maketrans(
    {
        "\N{FULLWIDTH COMMA}": ",",
        "\N{FULLWIDTH FULL STOP}": ".",
        "\N{IDEOGRAPHIC FULL STOP}": ".",
        "\N{FULLWIDTH HYPHEN-MINUS}": "-",
        "\N{MINUS SIGN}": "-",
        "\N{EN DASH}": "-",
        "\N{FULLWIDTH PLUS SIGN}": "+",
        "\N{ARABIC THOUSANDS SEPARATOR}": " ",
        "\N{RIGHT SINGLE QUOTATION MARK}": " ",
        "'": " ",
    }
)
_STYLES = [
    (
        # Groups of two digits are the Indian style: 1,00,000.
        rf"([+-]?)([1-9]\d{{0,2}}(?:{between}\d{{3}})+|[1-9]\d?(?:{between}\d\d)+{between}\d{{3}}|\d*)"
        rf"(?:{point}(\d*))?([eE][+-]?\d+)?"
    )
    for between, point in [(",", r"\."), (r"\.", ","), (" ", "[.,\N{ARABIC DECIMAL SEPARATOR}]")]
]


def readings(text: str) -> list[float]:
    """Every number that a text can mean, in rising order: "1,000" has two, and "ten" none."""
    plain = "".join(
        str(unicodedata.decimal(character, character))
        for character in " ".join(text.split()).translate(_PLAIN)
        if unicodedata.category(character) != "Cf"  # such as a mark of writing direction
    )
    numbers = set()
    for style in _STYLES:
        if (match := re.fullmatch(style, plain)) and (match[2] or match[3]):
            sign, whole, fraction, exponent = match.groups("")
            numbers.add(float(f"{sign}{re.sub(r'\D', '', whole)}.{fraction}{exponent}"))
    return sorted(numbers)
