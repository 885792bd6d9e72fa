"""The referee's side, which alone compares what the parties made with the truth."""
