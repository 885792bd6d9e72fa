"""Channels replayed from a file of path gains and delays."""
