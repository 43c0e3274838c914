"""One JetStream server on the loopback: the rate into it, and out of it into bars."""

import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from common import (
    BUILD,
    CANDLED,
    RUNS,
    WORK,
    background,
    daemon,
    fresh_db,
    generated,
    heading,
    read_only,
    row,
    timed,
)
from live import free_address, wait_for

TICKS = int(os.environ.get("CANDLED_BENCH_BROKER_TICKS", "20000000"))
POLL_S = 0.005


def ask(address: str, subject: str, body: str = "", before: bytes = b"") -> Any:
    """The answer to a request, which follows whatever is `before`. None while the port is shut."""
    host, port = address.rsplit(":", 1)
    with contextlib.suppress(ConnectionError), socket.create_connection((host, int(port))) as link:
        lines = link.makefile()
        lines.readline()
        link.sendall(b'CONNECT {"verbose":false}\r\nSUB answer 1\r\n' + before)
        link.sendall(f"PUB {subject} answer {len(body)}\r\n{body}\r\n".encode())
        return next(json.loads(line) for line in lines if line.startswith("{"))
    return None


@contextlib.contextmanager
def stream() -> Iterator[str]:
    """Gives the address of a server with an empty stream on disk."""
    address = free_address()
    server = shutil.which("nats-server") or "/usr/sbin/nats-server"
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        command = [server, "-js", "-a", "127.0.0.1", "-p", address.split(":")[1], "-sd", folder]
        with background(*command, stderr=subprocess.DEVNULL):
            config = json.dumps({"name": "TICKS", "subjects": ["ticks.>"]})
            wait_for(lambda: ask(address, "$JS.API.STREAM.CREATE.TICKS", config))
            yield address


def send(source: Path, address: str) -> None:
    timed(CANDLED, "send", "--broker", address, "--jetstream=TICKS", "--subject=ticks", source)


def send_each(source: Path, address: str) -> None:
    *lines, last = source.read_text().splitlines()
    before = "".join(f"PUB ticks.all {len(line)}\r\n{line}\r\n" for line in lines)
    ask(address, "ticks.all", last, before.encode())


def into_bars(address: str, ticks: int) -> float:
    """Seconds from the daemon's start to its last commit."""
    config = WORK / "broker.ini"
    config.write_text(f"[source all]\nbroker = {address}\njetstream = TICKS\nsubject = ticks.>\n")
    db = fresh_db()
    started = time.perf_counter()
    with daemon(db, "--config", config, "--backend=cpu", "--intervals=1d"), read_only(db) as reader:

        def is_done() -> bool:
            [(accepted,)] = reader.execute("SELECT total(accepted) FROM sources")
            return bool(accepted == ticks)

        while not is_done():
            if time.perf_counter() - started > 600:
                raise TimeoutError("the daemon did not accept all ticks")
            time.sleep(POLL_S)
        return time.perf_counter() - started


def once(publish: Callable[[Path, str], None], ticks: int) -> tuple[float, float, float]:
    source = generated(f"broker-{ticks}.csv", ticks)
    with stream() as address:
        started = time.perf_counter()
        publish(source, address)
        seconds = time.perf_counter() - started
        messages = ask(address, "$JS.API.STREAM.INFO.TICKS")["state"]["messages"]

        def bare() -> float:
            return timed(BUILD / "bench/consume", address, "TICKS", "ticks.>", messages).seconds

        bare()  # The first reader fills the server's cache for the others.
        return seconds, into_bars(address, ticks), bare()


def measure(name: str, publish: Callable[[Path, str], None], ticks: int) -> None:
    runs = [once(publish, ticks) for _ in range(RUNS)]
    into, own, bare = (ticks / statistics.median(part) / 1e6 for part in zip(*runs, strict=True))
    row(name, f"{into:.2f}", f"{own:.2f}", f"{bare:.2f}", f"{own / bare:.2f}x")


def run() -> None:
    columns = ["Messages", "Published", "Into 1d bars", "Bare consumer", "Ratio"]
    heading("One JetStream server, M ticks/s", *columns)
    measure("as `candled send` makes them", send, TICKS)
    measure("one tick each", send_each, TICKS // 20)
