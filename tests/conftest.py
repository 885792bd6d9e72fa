import os

import pytest
from hypothesis import settings

pytest_plugins = ["tests.tiny_models"]

os.environ["OMP_NUM_THREADS"] = "1"  # Two test processes share the cores.

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEMVEIL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def ray_tracer():
    """Skips, with the remedy, where Sionna RT cannot run. CI sets SEMVEIL_TEST_RAYS, which makes that a failure."""
    from channels import make_channel

    try:
        make_channel("rt:box")
    except (OSError, ValueError) as error:
        if os.environ.get("SEMVEIL_TEST_RAYS") or not any(word in str(error) for word in ("LLVM", ".[rt]")):
            raise
        pytest.skip(str(error))
