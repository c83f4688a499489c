"""Regrades and diffs: the jobs that take attempts from others. A plain job imports none of this."""
