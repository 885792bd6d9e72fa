"""A make-believe accelerator, which computes on the CPU and refuses what CUDA refuses: mixing two devices."""

import sys
from pathlib import Path

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

FAR = torch.device("cpu", 1)
_ROOT = str(Path(__file__).parents[2])
_OURS = tuple(f"{_ROOT}/{package}/" for package in ("benchmarks", "channels", "keygen", "models", "sim"))
_FOLLOW_THE_FIRST = ("view_as", "expand_as", "copy_", "_has_compatible_shallow_copy_type")


def is_far(tensor):
    return vars(tensor).get("_far", False)


def copy_parameter(parameter, memo):
    """A deep copy on the same device. PyTorch makes its own where no mode can see it."""
    copy = torch.nn.Parameter(parameter.detach().clone(), parameter.requires_grad)
    vars(copy)["_far"] = is_far(parameter)
    return copy


def _tensors(nest):
    nest = list(nest) if isinstance(nest, tuple) else nest
    return [leaf for leaf in tree_leaves(nest) if isinstance(leaf, torch.Tensor)]


def _is_device(value):
    return isinstance(value, torch.device) or (isinstance(value, str) and value.startswith("cpu"))


def _real(value):
    return "cpu" if _is_device(value) and str(value) == str(FAR) else value


class SecondDevice(TorchFunctionMode):
    """Marks the tensors that lie on `FAR`. `faults` gathers our lines that would fail there."""

    def __init__(self):
        super().__init__()
        self.faults = set()

    def _fault(self, operation):
        frame = sys._getframe()
        while frame and not frame.f_code.co_filename.startswith(_OURS):
            frame = frame.f_back
        if frame:
            self.faults.add(f"{frame.f_code.co_filename.removeprefix(_ROOT)}:{frame.f_lineno} {operation}")

    def _lands_far(self, name, arguments, inputs, devices):
        if name == "cpu" or devices:
            return name != "cpu" and str(devices[0]) == str(FAR)
        if name == "to":
            return is_far(inputs[-1])
        if name in _FOLLOW_THE_FIRST:
            return is_far(arguments[0])
        if name in ("__getitem__", "__setitem__"):
            far, indices = is_far(arguments[0]), _tensors(arguments[1])
            scatters = name == "__setitem__" and (indices or isinstance(arguments[1], list))
            values = _tensors(arguments[2]) if scatters else []
            if any(part.ndim and is_far(part) != far for part in (*values, *([] if far else indices))):
                self._fault(name)
            return far
        far = any(map(is_far, inputs))
        if far and (name in ("numpy", "__array__") or any(part.ndim and not is_far(part) for part in inputs)):
            self._fault(name)
        return far

    def __torch_function__(self, function, types, arguments=(), options=None):
        name, options = getattr(function, "__name__", ""), dict(options or {})
        if name == "__get__" and function.__self__ is torch.Tensor.device and is_far(arguments[0]):
            return FAR
        if name == "__set__" and function.__self__ is torch.Tensor.data:
            vars(arguments[0])["_far"] = is_far(arguments[1])
        if name in ("__set__", "_parse_to", "device"):
            return function(*arguments, **options)
        inputs = _tensors((arguments, options))
        far = self._lands_far(name, arguments, inputs, list(filter(_is_device, (*arguments[1:], *options.values()))))
        result = function(
            *(_real(value) for value in arguments),
            **{key: _real(value) for key, value in options.items()},
        )
        if name in ("to", "cpu") and result is arguments[0] and is_far(result) != far:
            result = result.view_as(result)
        for tensor in _tensors(result):
            if not any(tensor is given for given in inputs):
                vars(tensor)["_far"] = far
        return result
