import runpy
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {
    "agree_key.py": "Same key at both ends: True",
    "guess_keys.py": "Eve at inf wavelengths: 0.0",
    "keras_layer.py": "the error halved: True",
    "leaky_cipher.py": "magnitudes: leak",
    "own_codec.py": "gained over 3 dB: True",
    "own_scheme.py": "object_share_sent: 0%",
    "own_quantizer.py": "probes for 128 bits; same key: True",
}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_example(path, capsys):
    if path.name == "keras_layer.py" and find_spec("keras") is None:
        pytest.skip("it needs the tf extra")
    runpy.run_path(str(path), run_name="__main__")
    assert EXPECTED[path.name] in capsys.readouterr().out
