"""A command's flags as plain data, for its record."""

from dataclasses import MISSING, asdict, fields, is_dataclass
from typing import Any

from sim.support.outputs import plain

_UNRECORDED = ("out", "overwrite", "scheduler")  # They change no result.


def flag_values(flags: Any) -> dict[str, Any]:
    """The values of the dataclass `flags` that decide the results."""
    return dict(plain({name: value for name, value in asdict(flags).items() if name not in _UNRECORDED}))


def flag_defaults(flags: Any) -> dict[str, Any]:
    """The defaults of the same flags. One that has none is left out."""
    defaults = {}
    for item in fields(flags):
        default: Any = item.default_factory() if callable(item.default_factory) else item.default
        if default is not MISSING and item.name not in _UNRECORDED:
            defaults[item.name] = asdict(default) if is_dataclass(default) else default  # type: ignore[arg-type]
    return dict(plain(defaults))


def same_flags(earlier: Any, now: Any, defaults: Any) -> bool:
    """Whether an `earlier` record had the values of `now`. A flag that it did not know yet stood at its default.

    >>> same_flags({"seed": 1}, {"seed": 1, "frames": 2}, {"frames": 2})
    True
    """
    if not (isinstance(earlier, dict) and isinstance(now, dict)):
        return bool(earlier == now)
    defaults = defaults or {}
    return earlier.keys() <= now.keys() and all(
        same_flags(earlier.get(name, defaults.get(name)), value, defaults.get(name)) for name, value in now.items()
    )
