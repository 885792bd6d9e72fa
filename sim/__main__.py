from sim.command import run_command
from sim.commands.render import Render
from sim.commands.train import Train

run_command(Render | Train, "python -m sim")
