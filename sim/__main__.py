from sim.cli import Render, Train
from sim.command import run_command

run_command(Render | Train, "python -m sim")
