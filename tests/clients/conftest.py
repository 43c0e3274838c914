"""Tests with other people's programs. Each is skipped where its client is absent."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "system"))
from harness import Candled


@pytest.fixture
def candled(tmp_path):
    runner = Candled(tmp_path)
    yield runner
    runner.close()
