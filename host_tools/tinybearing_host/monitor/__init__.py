"""Boards watched or replayed to, as a stream of verified events."""
