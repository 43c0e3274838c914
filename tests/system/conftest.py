import random

import pytest
from disk import Disk
from harness import SEED, Candled


def pytest_report_header():
    return f"CANDLED_SEED={SEED}"


@pytest.fixture
def candled(tmp_path):
    runner = Candled(tmp_path)
    yield runner
    runner.close()


@pytest.fixture
def disk(tmp_path):
    return Disk.create(tmp_path)


@pytest.fixture
def rng(request):
    """Random numbers that the seed and the test's name fix."""
    print(f"CANDLED_SEED={SEED}")
    return random.Random(f"{SEED} {request.node.name}")
