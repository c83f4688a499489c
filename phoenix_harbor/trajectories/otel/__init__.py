"""Reads the spans that an agent wrote itself, from `agent/otel/*.jsonl`."""

FOLDER = "otel"
