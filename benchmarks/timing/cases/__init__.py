"""The cases of `benchmarks.speed`. Each is a module here, with `prepare(seed, device) -> Contest`."""

import pkgutil

CASES = tuple(module.name for module in pkgutil.iter_modules(__path__))
