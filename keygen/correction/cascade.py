"""Cascade (Brassard and Salvail, 1993), with blocks that grow faster and more passes, which disclose less."""

import heapq
import math

import numpy as np

_PASSES = 14
_FRAME_BITS = 2**14


class _Pass:
    """One shuffle of the frame. The server tells a parity when asked, and the device never asks for one twice."""

    def __init__(self, server: np.ndarray, device: np.ndarray, order: np.ndarray, block: int) -> None:
        self.order = order
        self.places = np.argsort(order)
        self.block = block
        self.device = int.from_bytes(np.packbits(device[order], bitorder="little").tobytes(), "little")
        self._server_sums = np.r_[0, server[order].cumsum()]
        self.asked: set[tuple[int, int]] = set()

    def differs(self, start: int, stop: int) -> bool:
        """Whether the two parties' parities of this range differ."""
        self.asked.add((start, stop))
        ones = (self.device >> start & (1 << stop - start) - 1).bit_count()
        return bool((ones + self._server_sums[stop] - self._server_sums[start]) % 2)

    def find_error(self, start: int) -> int | None:
        """The place in the frame of one error in the block at `start`, if it holds an odd number."""
        stop = min(start + self.block, len(self.order))
        if not self.differs(start, stop):
            return None
        while stop - start > 1:
            middle = (start + stop + 1) // 2
            start, stop = (start, middle) if self.differs(start, middle) else (middle, stop)
        return int(self.order[start])


def _frame(
    server: np.ndarray, device: np.ndarray, error_rate: float, generator: np.random.Generator
) -> tuple[np.ndarray, int]:
    device = device.copy()
    first = 2 ** round(math.log2(1 / error_rate))
    passes: list[_Pass] = []
    for index in range(_PASSES):
        block = min(first * 4**index if index < 3 else len(server), math.ceil(len(server) / 2))
        passes.append(_Pass(server, device, generator.permutation(len(server)), block))
        for first_place in range(0, len(server), block):
            suspects = [(index, first_place)]
            while suspects:  # The smallest blocks first, where an error costs least to find.
                number, start = heapq.heappop(suspects)
                if (wrong := passes[number].find_error(start)) is None:
                    continue
                device[wrong] ^= True
                for other, earlier in enumerate(passes):
                    place = int(earlier.places[wrong])
                    earlier.device ^= 1 << place
                    if other < index or place < first_place + block:
                        heapq.heappush(suspects, (other, place - place % earlier.block))
    # After the first pass the whole frame's parity is known, and with it that of each later pass's last block.
    return device, sum(len(done.asked) for done in passes) - (_PASSES - 1)


def cascade(
    server: np.ndarray, device: np.ndarray, error_rate: float, generator: np.random.Generator
) -> tuple[np.ndarray, int]:
    """The device's boolean [bits] after correction, and how many parities the server disclosed."""
    count = math.ceil(len(server) / _FRAME_BITS)
    frames = zip(np.array_split(server, count), np.array_split(device, count), strict=True)
    corrected, disclosed = zip(*(_frame(*frame, error_rate, generator) for frame in frames), strict=True)
    return np.concatenate(corrected), sum(disclosed)
