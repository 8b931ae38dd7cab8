"""Splits text into the words that search matches. Indexed text and queries go through the same function.

A stored trace leaves SQLite's index by being split again, so a change here needs a migration that rebuilds the index.
"""

import re
import string
import unicodedata
from itertools import filterfalse, pairwise

LONGEST_WORD = 64
_JOINERS = "-_./:@"
_ASCII_TO_PIECES = bytes(
    ord(char.lower() if char in string.ascii_letters + string.digits + _JOINERS else " ")
    for char in map(chr, range(256))
)
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe00-\ufe0f]")
# Scripts that put no space between words (Thai, Lao, Myanmar, Khmer, kana, Han), or none before particles (Hangul).
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f]+"
)
# `\w` leaves out the vowel signs of Indic scripts.
_NOT_IN_A_PIECE = re.compile(rf"[^\w\u0900-\u0963\u0966-\u0dff{re.escape(_JOINERS)}]+")
_JOINER = re.compile(f"[{re.escape(_JOINERS)}]+")


def words_of(text: str) -> set[str]:
    """Lower-case words without accents. `A-1042` gives a, 1042 and a1042; unspaced scripts give pairs of characters."""
    words: set[str] = set()
    if text.isascii():
        pieces = text.encode().translate(_ASCII_TO_PIECES).decode()
    else:
        plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).casefold()
        for run in _UNSPACED.findall(plain):
            words.update(run, map("".join, pairwise(run)))
        pieces = _NOT_IN_A_PIECE.sub(" ", _UNSPACED.sub(" ", plain))
    words.update(f"{pieces} ".replace(". ", " ").split())
    any_too_long = max(map(len, words), default=0) > LONGEST_WORD
    for piece in list(words if any_too_long else filterfalse(str.isalnum, words)):
        parts = [part for part in _JOINER.split(piece) if part]
        words.discard(piece)
        words.update(word[:LONGEST_WORD] for word in (*parts, *map("".join, pairwise(parts))))
    return words
