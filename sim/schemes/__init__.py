"""Each scheme: who sends what over the air, and in which order."""
