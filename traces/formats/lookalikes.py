"""The other ways of writing a digit, a space or a dash, which models and keyboards of many languages produce."""

import re
import unicodedata

_PLAIN = {
    **dict.fromkeys("\xa0\u2007\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    **{chr(code + 0xFEE0): chr(code) for code in range(ord("!"), ord("~") + 1)},  # Full-width forms.
    "\u2019": "'",
    "\u066b": ".",  # Arabic's decimal and thousands separators.
    "\u066c": ",",
}
# Between ordinary digits, a full-width comma separates two numbers.
_LOOKALIKE = re.compile(rf"[\d{''.join(_PLAIN)}](?<![0-9])(?<![0-9]\uff0c)")


def levelled(text: str) -> str:
    """With each in its ASCII form, one character for one, so that positions hold for the original too."""
    if text.isascii():
        return text
    return _LOOKALIKE.sub(lambda match: _PLAIN.get(match[0]) or str(unicodedata.decimal(match[0])), text)
