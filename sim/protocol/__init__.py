"""What every scheme has in common: the radio, keys, the record of a frame, what Eve hears, and the costs."""
