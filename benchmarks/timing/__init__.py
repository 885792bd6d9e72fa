"""Timing our code beside baselines that must give the same statistics."""
