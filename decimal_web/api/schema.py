"""Describes endpoints to drf-spectacular, from their annotations and docstrings."""

import inspect
from collections.abc import Callable
from typing import Any, get_args

import msgspec
from django.http import HttpResponseBase
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import resolve_django_path_parameter

from decimal_web.accounts.access import Handler, need_of
from decimal_web.params import hints_of

JSON = "application/json"
API_ROOT = "/api/v1"
_REFERENCE = "#/components/schemas/{name}"
_ANY_BYTES: dict[str, Any] = {"*/*": {"schema": {}}}
_PATH_SCHEMAS: dict[Any, dict[str, Any]] = {int: {"type": "integer", "minimum": 0, "maximum": 10**18 - 1}}
_shapes: dict[Any, dict[str, Any]] = {}  # Each is filled in at the end, when all the structs' names are known.


class Error(msgspec.Struct):
    detail: Any


def documents[H: Handler](*, body: Any = None, upload: Any = None, reply: Any = None) -> Callable[[H], H]:
    """For an endpoint that reads its own JSON `body` or its own `upload`, or that builds its `reply`."""

    def mark(handler: H) -> H:
        given = {"body": body, "upload": upload, "return": reply}
        handler.documented = {name: shape for name, shape in given.items() if shape}  # type: ignore[attr-defined]
        return handler

    return mark


class EndpointSchema(AutoSchema):
    def get_operation(self, path: str, path_regex: str, path_prefix: str, method: str, registry: Any) -> Any:
        handler: Handler = self.view.handlers[method.lower()]  # type: ignore[attr-defined]
        hints = hints_of(handler) | getattr(handler, "documented", {})
        summary, _, details = inspect.cleandoc(handler.__doc__ or "").partition("\n\n")
        roles = f"Roles: {', '.join(need_of(handler).value)}."
        words = [word.strip("{}") for word in path.removeprefix(API_ROOT).split("/") if word]
        operation = {
            "operationId": "_".join([method.lower(), *words]).replace("-", "_"),
            "summary": summary,
            "description": f"{details}\n\n{roles}".strip(),
            "tags": [words[0] if path.startswith(API_ROOT) else "OpenTelemetry"],
            "parameters": _path_parameters(path, path_regex, hints) + _query_parameters(hints.get("query")),
            "security": [{"key": []}],
            "responses": {
                "2XX": {"description": "Success", "content": _reply_content(hints.get("return"))},
                "default": {"description": "A refusal", "content": {JSON: {"schema": _schema_of(Error)}}},
            },
        }
        if not path.startswith(API_ROOT):
            operation["responses"]["default"]["content"] = _ANY_BYTES  # type: ignore[index]
        if content := _request_content(hints):
            operation["requestBody"] = {"content": content}
        return operation


def add_components(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    shapes = list(_shapes)
    schemas, components = msgspec.json.schema_components(shapes, ref_template=_REFERENCE)
    for shape, schema in zip(shapes, schemas, strict=True):
        _shapes[shape].update(schema)
    result["components"] = {"schemas": components, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
    return result


def _schema_of(shape: Any) -> dict[str, Any]:
    return _shapes.setdefault(shape, {})


def _reply_content(shape: Any) -> dict[str, Any]:
    options = get_args(shape) or [shape]
    if any(isinstance(option, type) and issubclass(option, HttpResponseBase) for option in options):
        return _ANY_BYTES
    return {JSON: {"schema": _schema_of(shape)}}


def _request_content(hints: dict[str, Any]) -> dict[str, Any]:
    if "body" in hints:
        return {JSON: {"schema": _schema_of(hints["body"])}}
    if shape := hints.get("upload") or hints.get("form"):
        fields = {field.encode_name: _schema_of(field.type) for field in msgspec.structs.fields(shape)}
        file = {"file": {"type": "string", "format": "binary"}}
        return {
            "multipart/form-data": {"schema": {"type": "object", "properties": file | fields, "required": ["file"]}}
        }
    return {}


def _path_parameters(path: str, path_regex: str, hints: dict[str, Any]) -> list[dict[str, Any]]:
    names = [word[1:-1] for word in path.split("/") if word.startswith("{")]
    return [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": _PATH_SCHEMAS.get(hints.get(name)) or _text_schema(path_regex, name),
        }
        for name in names
    ]


def _text_schema(path_regex: str, name: str) -> Any:
    described = resolve_django_path_parameter(path_regex, name, [])
    return described["schema"] if described else {"type": "string"}


def _query_parameters(shape: Any) -> list[dict[str, Any]]:
    return [
        {"name": field.encode_name, "in": "query", "required": field.required, "schema": _schema_of(field.type)}
        for field in (msgspec.structs.fields(shape) if shape else ())
    ]
