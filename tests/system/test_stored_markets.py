"""The database remembers how its days were cut: by which tzdata, and by which daemon's markets."""

import os
import shutil

import pytest
from format1 import HEADER, T

HOUR_S = 3600
SECTION = "[market east]\nsymbols = J*\nzone = Asia/Tokyo\n"


def tick(hours, symbol="A"):
    return f"{T + hours * HOUR_S},{symbol},1,1\n"


def days(candled):
    """Their edges are in hours."""
    edges = f"(start_s - {T}) / {HOUR_S}, (end_s - {T}) / {HOUR_S}"
    return candled.bars(f"day, {edges}, count", "1d")


def install_zone(candled, hours_east):
    """Returns an environment whose tzdata has Test/Zone."""
    folder = candled.folder / "tzdata/Test"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(f"/usr/share/zoneinfo/Etc/GMT{-hours_east:+}", folder / "Zone")
    return os.environ | {"TZDIR": str(folder.parent)}


@pytest.mark.parametrize("live", [False, True], ids=["ingest", "serve"])
@pytest.mark.parametrize("hours_east", [1, 3])
def test_a_tzdata_update_applies_only_after_the_stored_days(candled, hours_east, live):
    zone = "--zone=Test/Zone"
    first = candled.write("a.csv", HEADER + tick(12))
    candled.run("ingest", zone, first, env=install_zone(candled, 2))
    env = install_zone(candled, hours_east)
    text = HEADER + "".join(tick(hours) for hours in range(-2, 71) if hours != 12)
    if live:
        daemon = candled.serve(zone, env=env)
        assert "accepted=72 " in daemon.send(text)
        said = daemon.log
    else:
        said = candled.run("ingest", zone, candled.write("b.csv", text), env=env).err
    assert "tzdata has changed the past of Test/Zone" in said
    end = 48 - hours_east
    assert days(candled)[:2] == [("2025-01-06", -2, 22, 24), ("2025-01-07", 22, end, end - 22)]
    assert days(candled)[2][:3] == ("2025-01-08", end, end + 24)


@pytest.mark.parametrize("hours_east", [1, 3])
def test_a_week_that_is_open_at_a_tzdata_update_ends_where_the_next_begins(candled, hours_east):
    first = candled.write("a.csv", HEADER + tick(12))
    candled.run("ingest", "--zone=Test/Zone", "--intervals=1w", first, env=install_zone(candled, 2))
    second = candled.write("b.csv", HEADER + tick(160) + tick(170))
    candled.run("ingest", second, env=install_zone(candled, hours_east))
    edge_s = T + (168 - hours_east) * HOUR_S
    weeks = [(T - 2 * HOUR_S, edge_s, 2), (edge_s, edge_s + 168 * HOUR_S, 1)]
    assert candled.bars("start_s, end_s, count", "1w") == weeks


def test_a_replacement_after_a_tzdata_update_keeps_the_day_s_times(candled):
    first = candled.write("a.csv", HEADER + tick(12))
    candled.run("ingest", "--zone=Test/Zone", first, env=install_zone(candled, 2))
    second = candled.write("b.csv", HEADER + tick(-2) + tick(21))
    candled.run("ingest", "--replace", second, env=install_zone(candled, 3))
    assert days(candled) == [("2025-01-06", -2, 22, 2)]


def test_a_zone_that_tzdata_has_dropped_goes_on(candled):
    first = candled.write("a.csv", HEADER + tick(12))
    candled.run("ingest", "--zone=Test/Zone", first, env=install_zone(candled, 2))
    assert "accepted=2 " in candled.serve().send(tick(21) + tick(22))
    assert days(candled) == [("2025-01-06", -2, 22, 2), ("2025-01-07", 22, 46, 1)]


@pytest.fixture
def serve(candled):
    return lambda: candled.serve("--config", candled.write("a.ini", SECTION))


@pytest.mark.parametrize("options", [[], ["--replace"]], ids=["ingest", "replace"])
def test_an_import_follows_the_markets_of_a_daemon_that_is_stopped(candled, serve, options):
    serve().stop()
    candled.run(
        "ingest", *options, candled.write("a.csv", HEADER + tick(20, "JP") + tick(20, "US"))
    )
    assert "accepted=1 " in serve().send(tick(21, "JP"))
    assert days(candled) == [("2025-01-07", 15, 39, 2), ("2025-01-06", 0, 24, 1)]


@pytest.mark.parametrize("options", [[], ["--replace"]], ids=["ingest", "replace"])
def test_an_import_may_not_contradict_a_daemon_that_is_stopped(candled, serve, options):
    serve().stop()
    name = candled.write("a.csv", HEADER + tick(20, "JP"))
    said = candled.run("ingest", *options, "--zone=UTC", name, status=1).err
    assert "[market] section for 'J*'" in said
    assert candled.bars() == []


def test_an_import_that_contradicts_a_running_daemon_costs_only_that_symbol(candled, serve):
    daemon = serve()
    assert "will reject" in candled.ingest(HEADER + tick(20, "JP"), "--zone=UTC")["said"]
    for _ in range(2):
        assert "accepted=1 rejected=1 " in daemon.send(tick(21, "JP") + tick(21, "JQ"))
        daemon.stop()
        daemon = serve()
    assert candled.query("SELECT line, text FROM rejects") == [(1, tick(21, "JP").strip())] * 2
    assert candled.bars("symbol, count", "1d") == [("JP", 1), ("JQ", 2)]


def test_the_remembered_markets_are_those_of_the_last_reload(candled, serve):
    daemon = serve()
    candled.write("a.ini", SECTION.replace("Asia/Tokyo", "America/Chicago"))
    assert daemon.reload()
    daemon.kill()
    candled.ingest(HEADER + tick(20, "JP"))
    assert days(candled) == [("2025-01-06", 6, 30, 1)]


def test_remembered_holidays_do_not_need_their_file(candled):
    candled.write("closed.txt", "2025-01-07\n")
    config = candled.write("a.ini", SECTION + "holidays = closed.txt\n")
    candled.serve("--config", config).stop()
    (candled.folder / "closed.txt").unlink()
    report = candled.ingest(HEADER + tick(1, "JP") + tick(20, "JP"))
    assert (report["accepted"], report["outside"]) == (1, 1)
