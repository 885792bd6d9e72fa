"""What noiseless antennas near the two ends can tell of the link, and where they tell most."""
