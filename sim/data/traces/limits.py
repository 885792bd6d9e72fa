"""How large a trace may be."""

import zipfile
from pathlib import Path

MAX_BYTES = 200_000_000
MAX_LINES = 2_000_000
MAX_READINGS = 2_000_000  # For each party, and for each of Eve's readings.


def check_size(path: Path) -> None:
    """Refuse a file that is too large, or an archive that unpacks to too much."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES // 10**6} MB")
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"{path} unpacks to more than {MAX_BYTES // 10**6} MB")
