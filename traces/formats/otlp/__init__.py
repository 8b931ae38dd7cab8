"""OpenTelemetry: `wire` reads requests into spans, and `assemble` makes one record of a trace's spans."""
