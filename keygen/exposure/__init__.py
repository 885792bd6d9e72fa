"""How much of a run of probes the assumed Eve knows, on each kind of channel."""
