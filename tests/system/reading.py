"""Asks `candled inspect` how a small file is read."""

import json

T = 1736173800  # 2025-01-06T14:30:00Z
ISO = "2025-01-06T14:30:00Z"


def inspect(candled, content, *args, name="X.csv"):
    """The JSON that it prints, with the warnings as "said"."""
    done = candled.run("inspect", "--output=json", *args, candled.write(name, content))
    return {**json.loads(done.out), "said": done.err}


def first(candled, content, *args, name="X.csv"):
    """The first record."""
    return inspect(candled, content, *args, name=name)["records"][0]


def refusal(candled, content, *args):
    """Why an import is refused, having checked that it stored nothing."""
    said = candled.ingest(content, *args, status=1)["said"]
    assert candled.bars() == []
    return said


def pick(record, wanted):
    """The part of a record that `wanted` speaks of."""
    return {key: record.get(key) for key in wanted}
