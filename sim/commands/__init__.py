"""The commands of `python -m sim`. Heavy libraries load only once a command runs."""
