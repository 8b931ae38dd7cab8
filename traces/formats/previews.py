"""Finds the whole text behind the previews that the client's tracers send."""

from collections.abc import Iterable

# The lengths at which tracers cut a text.
PREVIEW_LENGTHS = (200, 2_000)
FINAL_OUTPUT_LENGTH = 20_000
TOOL_RESULT_LENGTHS = (200, 1_000, 2_000)
_CUT_MARKS = ("…", "...")


def without_mark(preview: str) -> str:
    for mark in _CUT_MARKS:
        if preview.endswith(mark):
            return preview.removesuffix(mark).rstrip()
    return preview


def begins(preview: str, text: str) -> bool:
    return text.startswith(without_mark(preview)) or text.lstrip().startswith(without_mark(preview).lstrip())


def may_be_cut(preview: str, lengths: tuple[int, ...] = PREVIEW_LENGTHS) -> bool:
    """Whether it has a tracer's full length, with or without a closing mark."""
    marks = [mark for mark in ("", *_CUT_MARKS) if preview.endswith(mark)]
    return any(len(preview) - len(mark) in lengths for mark in marks)


def fullest(preview: str | None, candidates: Iterable[str]) -> tuple[str, bool]:
    """The first candidate that `preview` is the beginning of, else the preview; and whether that is possibly cut."""
    whole = next((text for text in candidates if text and begins(preview or "", text)), None)
    if whole is not None:
        return whole, False
    return preview or "", may_be_cut(preview or "")
