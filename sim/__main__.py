from sim.command import run_command
from sim.commands.enrol import Enrol
from sim.commands.render import Render
from sim.commands.send import Send
from sim.commands.train import Train

run_command(Render | Train | Enrol | Send, "python -m sim")
