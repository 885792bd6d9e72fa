"""What every part of the simulator may use: files, the cache, statistics, training loops and the sweep runner."""
