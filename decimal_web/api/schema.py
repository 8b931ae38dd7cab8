"""Describes endpoints to drf-spectacular."""

from drf_spectacular.openapi import AutoSchema


class EndpointSchema(AutoSchema):
    pass
