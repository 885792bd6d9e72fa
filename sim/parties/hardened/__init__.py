"""The parties of the hardened scheme."""
