"""Keys from measured traces, whose statistics must be estimated from the trace itself."""
