"""Reads ATIF trajectories leniently. They come from the sandbox, so nothing in them is trusted."""
