"""Figures, each drawn from result rows alone."""
