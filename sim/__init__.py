"""The system and its experiments: scenes, parties, protocol, training, referee and sweeps."""
