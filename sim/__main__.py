from sim.commands.enrol import Enrol
from sim.commands.render import Render
from sim.commands.send import Send
from sim.commands.train import Train
from sim.support.command import run_command

run_command(Render | Train | Enrol | Send, "python -m sim")
