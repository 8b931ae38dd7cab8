"""A case as its author writes it: what to say to an agent, and what is expected of each reply."""

from typing import Annotated, Any

import msgspec

from decimal_web.errors import Invalid
from decimal_web.text import as_text, check_depth, convert, parse_json
from traces.formats.files.tables import column_key

MOST_TURNS = 1_000
# Other tools' names for the same fields.
ALIASES = {
    "expected_output": "expected",
    "expected_answer": "expected",
    "must_contain": "contains",
    "must_not_contain": "not_contains",
    "tool": "tools",
    "tool_call": "tools",
    "expected_tool": "tools",
    "criterion": "criteria",
}
TURN_FIELDS = ("input", "expected", "contains", "not_contains", "tools", "tool_args", "criteria")
CASE_FIELDS = (*TURN_FIELDS, "id", "turns", "context")


class ExpectedTool(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The call must have these arguments, and may have others."""

    name: Annotated[str, msgspec.Meta(min_length=1)]
    args: dict[str, Any] = {}


class ScriptTurn(msgspec.Struct, omit_defaults=True):
    input: str
    expected: str = ""
    contains: list[str] = []
    not_contains: list[str] = []
    tools: list[ExpectedTool] = []
    criteria: list[str] = []


class Script(msgspec.Struct, omit_defaults=True):
    turns: Annotated[list[ScriptTurn], msgspec.Meta(min_length=1, max_length=MOST_TURNS)]
    id: str = ""
    context: Any = None  # Handed to the agent as it is.
    other: dict[str, Any] = {}  # Fields that mean nothing here.

    @property
    def history(self) -> list[Any]:
        """The messages before the first turn, which a case made from a trace has in its context."""
        history = self.context.get("history") if isinstance(self.context, dict) else None
        return list(history) if isinstance(history, list) else []

    def as_row(self) -> dict[str, Any]:
        """A row that `read_case` reads back as this case."""
        turns = msgspec.to_builtins(self.turns)
        row = self.other | ({"id": self.id} if self.id else {}) | (turns[0] if len(turns) == 1 else {"turns": turns})
        return row if self.context is None else row | {"context": self.context}


def read_case(row: Any) -> Script:
    """From a JSON object, or a table's row, whose cells hold lists and objects as JSON."""
    check_depth(row)
    fields, other = _fields(row, CASE_FIELDS)
    listed = _structured(fields.get("turns"))
    if listed is None:
        turns = [_turn(fields)]
    elif not isinstance(listed, list) or not 0 < len(listed) <= MOST_TURNS:
        raise Invalid(f"`turns` must be a list of 1 to {MOST_TURNS:,} turns.")
    elif misplaced := [name for name in TURN_FIELDS if name in fields]:
        raise Invalid(f"A case with `turns` has its `{misplaced[0]}` inside a turn.")
    else:
        turns = [_listed_turn(turn, number) for number, turn in enumerate(listed, 1)]
    return Script(turns, as_text(fields.get("id")).strip(), fields.get("context"), other)


def _fields(row: Any, known: tuple[str, ...]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The known fields that are filled in, under their own names, and the others."""
    if not isinstance(row, dict):
        raise Invalid('A case must be an object, such as {"input": "Hello"}.')
    fields, other = {}, {}
    for key, value in row.items():
        name = ALIASES.get(column_key(key), column_key(key))
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        if name in fields:
            raise Invalid(f"`{name}` is given twice, once as `{key}`.")
        if name in known:
            fields[name] = value
        else:
            other[key] = value
    return fields, other


def _listed_turn(turn: Any, number: int) -> ScriptTurn:
    try:
        fields, other = _fields({"input": turn} if isinstance(turn, str) else turn, TURN_FIELDS)
        if other:
            raise Invalid(f"`{next(iter(other))}` is not a field of a turn. They are {', '.join(TURN_FIELDS)}.")
        return _turn(fields)
    except Invalid as error:
        raise Invalid(f"Turn {number}: {error}") from None


def _turn(fields: dict[str, Any]) -> ScriptTurn:
    if "input" not in fields:
        raise Invalid("`input` is missing: the message to send to the agent.")
    return ScriptTurn(
        input=as_text(fields["input"]),
        expected=as_text(fields.get("expected")),
        contains=_texts(fields.get("contains")),
        not_contains=_texts(fields.get("not_contains")),
        tools=_tools(fields.get("tools"), fields.get("tool_args")),
        criteria=_texts(fields.get("criteria")),
    )


def _structured(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        return parse_json(value, keep_nul=False)
    return value


def _texts(value: Any) -> list[str]:
    # Only a list of texts is taken apart, since "[1]" may be the very text that is looked for.
    if isinstance(value, str) and value.replace(" ", "").startswith('["'):
        value = _structured(value)
    texts = map(as_text, value if isinstance(value, list) else [value])
    return [text for text in texts if text.strip()]


def _tools(value: Any, args: Any) -> list[ExpectedTool]:
    value = _structured(value)
    if args is not None:
        if not isinstance(value, str):
            raise Invalid("`tool_args` goes with a `tool` that is one tool's name.")
        value = {"name": value.strip(), "args": _structured(args)}
    tools = [] if value is None else value if isinstance(value, list) else [value]
    try:
        return [convert({"name": tool.strip()} if isinstance(tool, str) else tool, ExpectedTool) for tool in tools]
    except Invalid as error:
        raise Invalid(f'`tool` must be a name, or {{"name": ..., "args": {{...}}}}. {error}') from None
