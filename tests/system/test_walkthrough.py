"""The commands of docs/backfill.md, on made-up archives, print what the page shows."""

import json
import re
import shlex
import zipfile

from harness import ROOT

PAGE = (ROOT / "docs/backfill.md").read_text()
NAME = "BTCUSDT-aggTrades-2025-01"


def trades(day):
    first = (day - 6) * 1000 + 1
    return [(n, (1735603200 + day * 86400 + n) * 1000) for n in range(first, first + 1000)]


def rows(own):
    return "".join(f"{n},100.5,0.25,{n},{n},{time_ms},True,True\n" for n, time_ms in own)


def test_the_page_on_backfill_can_be_followed(candled):
    archives = {f"{NAME}-0{day}": trades(day) for day in (6, 7, 9)}
    archives[NAME] = [trade for day in range(6, 10) for trade in trades(day)]
    for name, own in archives.items():
        with zipfile.ZipFile(candled.folder / f"{name}.zip", "w") as archive:
            archive.writestr(f"{name}.csv", rows(own))
    candled.write(f"{NAME}-07.csv", rows(trades(7)[:-1]))

    daemon = candled.serve("--preset", "binance-stream", "--dedup")
    event = {"e": "aggTrade", "s": "BTCUSDT", "p": "100.5", "q": "0.25", "m": True}
    live = [json.dumps({**event, "a": n, "T": time_ms}) + "\n" for n, time_ms in trades(9)[500:]]
    assert "accepted=500 " in daemon.send("".join(live))
    days = [f"{NAME}-0{day}.zip" for day in (6, 7, 9)]
    assert (
        "duplicate=500" in candled.run("ingest", "--preset=binance-aggtrades", "--dedup", *days).out
    )

    steps = re.findall(r"^\$ candled (.*)\n((?:[^$`].*\n)*)", PAGE, re.MULTILINE)
    assert len(steps) == 5
    for command, shown in steps:
        assert candled.run(*shlex.split(command)).out.endswith(shown)
    assert candled.ticks() == 3999
