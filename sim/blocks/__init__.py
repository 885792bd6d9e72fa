"""The models and blocks of a simulation: choosing, checking and loading them, and remembering their answers."""
