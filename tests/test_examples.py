import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {"agree_key.py": "Same key at both ends: True", "guess_keys.py": "Eve at inf wavelengths: 0.0"}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_example(path, capsys):
    runpy.run_path(str(path))
    assert EXPECTED[path.name] in capsys.readouterr().out
