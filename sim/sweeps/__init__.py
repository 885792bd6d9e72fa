"""Experiments over channels and SNRs. Each returns result rows, and knows nothing of files or plots."""
