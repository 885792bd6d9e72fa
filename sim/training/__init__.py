"""Training, stage by stage, from generated data alone."""
