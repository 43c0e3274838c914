"""What subscribers of /stream cost a feed that sends as fast as it can."""

import contextlib
import multiprocessing
import selectors
import socket
import statistics
import sys
from collections.abc import Iterator
from multiprocessing.synchronize import Event
from pathlib import Path

from common import RUNS, daemon, fresh_db, heading, row, tape
from live import free_address, send

SUBSCRIBERS = 100
MILLIONS = 20


def symbols_of(source: Path) -> list[str]:
    with source.open() as file:
        return sorted({line.split(",")[1] for line in file.readlines(1 << 20)[1:]})


def listen(http: str, paths: list[str], ready: Event) -> None:
    """Reads and drops all that it is sent. It fails if no stream brings bars."""
    host, port = http.rsplit(":", 1)
    selector = selectors.DefaultSelector()
    for path in paths:
        client = socket.create_connection((host, int(port)))
        client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        said = b""
        while b"event: snapshot" not in said:
            said += client.recv(4096) or sys.exit(said.decode())
        selector.register(client, selectors.EVENT_READ, client)
    ready.set()
    served = False
    while selector.get_map():
        for key, _ in selector.select():
            if not (data := key.data.recv(1 << 20)):
                selector.unregister(key.data)
            served = served or b'"close"' in data
    sys.exit(bool(paths) and not served)


@contextlib.contextmanager
def served_daemon(intervals: str, paths: list[str]) -> Iterator[str]:
    http, ready = free_address(), multiprocessing.Event()
    listener = multiprocessing.Process(target=listen, args=(http, paths, ready))
    with daemon(fresh_db(), "--backend=cpu", "--intervals", intervals, "--http", http) as address:
        listener.start()
        if not ready.wait(60):
            sys.exit("the subscribers did not start")
        yield address
    listener.join()
    if listener.exitcode != 0:
        sys.exit("the subscribers got no bars")


def seconds(source: Path, intervals: str, paths: list[str]) -> float:
    with served_daemon(intervals, paths) as address:
        return send(source, address)


def compare(name: str, source: Path, intervals: str, paths: list[str]) -> None:
    pairs = [
        (seconds(source, intervals, []), seconds(source, intervals, paths)) for _ in range(RUNS)
    ]
    alone, served = (MILLIONS / statistics.median(runs) for runs in zip(*pairs, strict=True))
    row(name, f"{alone:.1f}", f"{served:.1f}", f"{100 * (1 - served / alone):.1f}%")


def run() -> None:
    source = tape(MILLIONS)
    symbols = symbols_of(source)
    heading(f"{SUBSCRIBERS} subscribers, M ticks/s", "Each follows", "None", "With them", "Cost")
    for intervals, followed in ("1d", "1d"), ("1m,1h,1d", "1h"), ("1m,1h,1d", "1m"):
        paths = [
            f"/stream?symbol={symbols[count % len(symbols)]}&interval={followed}"
            for count in range(SUBSCRIBERS)
        ]
        compare(f"its own symbol's {followed} bars, of {intervals}", source, intervals, paths)
