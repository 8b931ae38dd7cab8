"""Readers of files. Each streams, and reports a bad row by its line without losing the rest."""
