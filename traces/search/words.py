"""Splits text into the words that search matches. Indexed text and queries go through the same function.

A stored trace leaves SQLite's index by being split again, so a change here needs a migration that rebuilds the index.
"""

import re
import string
import unicodedata
from itertools import pairwise

LONGEST_WORD = 64
_SHORT_TEXT = 4000
_JOINERS = "-_./:@"
_ASCII_TO_PIECES = bytes(
    ord(char.lower() if char in string.ascii_letters + string.digits else "-" if char in _JOINERS else " ")
    for char in map(chr, range(256))
)
_TO_X_OR_SPACE = bytes(byte if byte == ord(" ") else ord("x") for byte in range(256))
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
    return set(spaced_words(text).split())


def spaced_words(text: str) -> str:
    """Lower-case words without accents. `A-1042` gives a, 1042 and a1042; unspaced scripts give pairs of characters.

    A short text keeps its repeats, because making an object of each word costs more than indexing it twice.
    """
    added: list[str] = []
    if text.isascii():
        pieces = text.encode().translate(_ASCII_TO_PIECES).decode()
    else:
        plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).casefold()
        for run in _UNSPACED.findall(plain):
            added += [*run, *map("".join, pairwise(run))]
        pieces = _JOINER.sub("-", _NOT_IN_A_PIECE.sub(" ", _UNSPACED.sub(" ", plain)))
    parts = list(filter(None, pieces.replace("- ", " ").split("-")))
    for before, after in pairwise(parts):
        if before[-1] != " " != after[0]:
            added.append(before.rpartition(" ")[2] + after.partition(" ")[0])
    words = " ".join(parts + added)
    if len(words) > _SHORT_TEXT or b"x" * (LONGEST_WORD + 1) in words.encode().translate(_TO_X_OR_SPACE):
        return " ".join({word[:LONGEST_WORD] for word in set(words.split())})
    return words
