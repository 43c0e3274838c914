"""The names of a config file's sections count in full."""

import pytest

T = 1736121600
LONGEST = 200
NAMES = ["n" * (LONGEST - 1) + last for last in "ab"]


def test_sources_whose_long_names_begin_alike_stay_apart(candled):
    config = "".join(
        f"[source {name}]\nlisten = 127.0.0.1:0\nprefix = {name[-1]}:\n" for name in NAMES
    )
    daemon = candled.serve("--config", candled.write("a.ini", config))
    for count, name in enumerate(NAMES, 1):
        daemon.send(f"{T},X,1,1\n" * count, daemon.address_of(name))
    assert candled.bars("symbol, count", "1d") == [("a:X", 1), ("b:X", 2)]
    accepted = {source["name"]: source["accepted"] for source in candled.status()["sources"]}
    assert [accepted[name] for name in NAMES] == [1, 2]
    assert set(NAMES) <= set(candled.run("status").out.splitlines())


def test_markets_whose_long_names_begin_alike_stay_apart(candled):
    config = (
        f"\ufeff[market {NAMES[0]}]\r\nsymbols = A\r\nzone = America/New_York\r\n"
        f"  [ market {NAMES[1]} ] ; east\n# [market other]\nsymbols = B\nzone = Asia/Tokyo"
    )
    candled.ingest(f"{T},A,1,1\n{T},B,1,1\n", "--config", candled.write("a.ini", config))
    assert candled.bars("symbol, day", "1d") == [("A", "2025-01-05"), ("B", "2025-01-06")]


def test_an_error_gives_the_whole_name(candled):
    config = candled.write("a.ini", f"[market {NAMES[0]}]\nzone = UTC\n")
    said = candled.run("serve", "--check", "--config", config, status=2).err
    assert f"[market {NAMES[0]}]: it lacks the key 'symbols'" in said


@pytest.mark.parametrize("kind", ["source", "market"])
def test_a_name_that_is_too_long_is_refused(candled, kind):
    config = candled.write("a.ini", f"# {'long ' * 999}\n[{kind} {'n' * (LONGEST + 1)}]\n")
    said = candled.run("serve", "--check", "--config", config, status=2).err
    assert f"a.ini: line 2: the name in [{kind} nnn" in said
    assert "has 201 bytes, and may have at most 200" in said
