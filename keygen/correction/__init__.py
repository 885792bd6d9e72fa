"""Reconciliation of hard bits, and the key that follows from them."""
