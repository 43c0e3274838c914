import random

import pytest
from brokers import SERVER, Broker, free_ports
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


@pytest.fixture
def _needs_jetstream(candled):
    if SERVER is None:
        pytest.skip("nats-server is not installed")
    config = candled.write("probe.ini", "[source a]\njetstream = A\n")
    if "built without" in candled.run("serve", "--check", "--config", config, status=None).err:
        pytest.skip("candled was built without JetStream")


@pytest.fixture
def broker(candled, _needs_jetstream):
    return Broker(candled, *free_ports(1)).create()
