import pytest
from doubles import Colours

from sim import Study, Toolkit


@pytest.fixture(scope="session")
def study():
    """Four private objects and four others."""
    return Study.open(Toolkit(device="cpu", captioner=Colours), identities=4)


@pytest.fixture(scope="session")
def shots(study):
    """Scenes of the four private objects, then of the four others."""
    return study.scenes(others=True)[0].shots
