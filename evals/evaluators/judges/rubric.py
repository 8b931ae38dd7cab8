"""The judge templates. Each is a file in rubrics/, and a new file there is found by itself."""

from pathlib import Path
from typing import Literal

import msgspec

from evals.verdicts.terms import Area

Part = Literal["instructions", "input", "tool_calls", "context", "expected", "output"]


class Rubric(msgspec.Struct, forbid_unknown_fields=True):
    title: str
    area: Area
    question: str
    passes: str
    fails: str
    does_not_apply: str
    reads: list[Part]
    needs: list[Part] = []  # With none of these in the trace, the judge is not asked.
    looks_for_bad: bool = False  # So a blank answer, or the clean beginning of a cut one, proves nothing.

    @property
    def text(self) -> str:
        return (
            f"{self.question}\n\nIt passes when {self.passes}\nIt fails when {self.fails}\n"
            f"It does not apply when {self.does_not_apply}"
        )


RUBRICS = {
    path.stem: msgspec.toml.decode(path.read_bytes(), type=Rubric)
    for path in sorted(Path(__file__).with_name("rubrics").glob("*.toml"))
}
