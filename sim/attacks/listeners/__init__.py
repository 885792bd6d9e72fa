"""Attacks on agreed keys: Eve listens to the pilots, predicts the server's samples, and decodes his offer."""
