"""Finds the whole text behind the previews that the client's tracers send."""

from collections.abc import Iterable

# The lengths at which tracers cut a text.
PREVIEW_LENGTHS = (200, 2_000)
WIDE_LENGTH = 500
FINAL_OUTPUT_LENGTH = 20_000
TOOL_RESULT_LENGTHS = (200, 1_000, 2_000)
_LLAMAINDEX_LENGTH = 300  # It always adds a mark.
_CUT_MARKS = ("…", "...")


def without_mark(preview: str) -> str:
    for mark in _CUT_MARKS:
        if preview.endswith(mark):
            return preview.removesuffix(mark).rstrip() or preview
    return preview


def begins(preview: str, text: str) -> bool:
    return text.startswith(without_mark(preview)) or text.lstrip().startswith(without_mark(preview).lstrip())


def may_be_cut(preview: str, lengths: tuple[int, ...] = PREVIEW_LENGTHS) -> bool:
    """Whether it has a tracer's full length, with or without a closing mark."""
    if len(preview) == _LLAMAINDEX_LENGTH + 1 and preview.endswith("…"):
        return True
    marks = [mark for mark in ("", *_CUT_MARKS) if preview.endswith(mark)]
    return any(len(preview) - len(mark) in lengths for mark in marks)


def fullest(preview: str, candidates: Iterable[str], lengths: tuple[int, ...]) -> tuple[str, bool]:
    """The first candidate that `preview` is the beginning of, else the preview; and whether that is possibly cut."""
    whole = next((text for text in candidates if text and begins(preview, text)), None)
    if whole is not None:
        return whole, False
    return preview, may_be_cut(preview, lengths)
