"""soak.py [SECONDS]: runs a daemon under mixed work, and fails unless its memory and descriptors
stay flat and every tick counts once. The default is ten minutes. CANDLED names the binary.
"""

import contextlib
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

BINARY = Path(os.environ.get("CANDLED", Path(__file__).parents[1] / "build/candled")).resolve()
STREAM_TICKS_PER_S = 5000
CLIENTS_PER_S = 10
LINES = 50
SYMBOLS = 200
GROWTH_MAX = 1.1
DESCRIPTORS_SLACK = 3  # Clients and a rotated file may be open at the moment of a look.


@dataclass
class Sample:
    resident_mib: float
    descriptors: int
    threads: int

    def __str__(self) -> str:
        return (
            f"{self.resident_mib:.1f} MiB, {self.descriptors} descriptors, {self.threads} threads"
        )


def sample(pid: int) -> Sample:
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    resident_mib = int(status["VmRSS"].split()[0]) / 1024
    return Sample(resident_mib, len(os.listdir(f"/proc/{pid}/fd")), int(status["Threads"]))


def ticks(count: int) -> str:
    now_ns = time.time_ns()
    return "".join(
        f"{now_ns + i},S{(now_ns + i) % SYMBOLS},{100 + i % 7},1\n" for i in range(count)
    )


def candled(*args: str, stdin: str = "") -> None:
    subprocess.run([BINARY, *args], input=stdin, text=True, stdout=subprocess.DEVNULL, check=True)


def visit(port: int) -> None:
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        client.sendall((ticks(LINES) + "a bad line\n").encode())
        client.shutdown(socket.SHUT_WR)
        if not client.makefile().read().startswith(f"done accepted={LINES} rejected=1 "):
            sys.exit("a client was not served")


def work_a_second(second: int, port: int, pid: int, stream: socket.socket) -> int:
    """Returns how many ticks it gave."""
    for _ in range(CLIENTS_PER_S):
        stream.sendall(ticks(STREAM_TICKS_PER_S // CLIENTS_PER_S).encode())
        stream.recv(65536)
        visit(port)
    with open("in/ticks.csv", "a") as growing:
        growing.write(ticks(LINES))
    given = STREAM_TICKS_PER_S + (CLIENTS_PER_S + 1) * LINES
    if second % 10 == 9:
        os.replace("in/ticks.csv", "in/ticks.csv.1")
        candled("status")
        candled("ingest", "-", stdin=ticks(LINES))
        given += LINES
    if second % 30 == 29:
        os.kill(pid, signal.SIGHUP)
        candled("backup", "copy.db")
        os.remove("copy.db")
    return given


def stored() -> int:
    with contextlib.closing(sqlite3.connect("file:candled.db?mode=ro", uri=True)) as database:
        return int(database.execute("SELECT total(count) FROM daily").fetchone()[0])


def soak(seconds: int, daemon: "subprocess.Popen[bytes]") -> tuple[int, list[Sample]]:
    while "ready:" not in (log := Path("log").read_text()):
        if daemon.poll() is not None:
            sys.exit(log)
        time.sleep(0.05)
    port = int(re.findall(r"listening on [\d.]+:(\d+)", log)[0])
    given, samples, started = 0, [], time.monotonic()
    with socket.create_connection(("127.0.0.1", port), timeout=60) as stream:
        stream.sendall(b"#candled stream=soak\n")
        for second in range(seconds):
            given += work_a_second(second, port, daemon.pid, stream)
            time.sleep(max(0, started + second + 1 - time.monotonic()))
            samples.append(sample(daemon.pid))
            if second % 60 == 59:
                print(f"minute {second // 60 + 1}: {samples[-1]}", flush=True)
    deadline = time.monotonic() + 60
    while stored() < given and time.monotonic() < deadline:
        time.sleep(0.1)
    return given, samples


def peak(samples: list[Sample]) -> Sample:
    return Sample(*map(max, zip(*(vars(sample).values() for sample in samples), strict=True)))


def main() -> None:
    seconds = int(sys.argv[1]) if len(sys.argv) > 1 else 600
    options = (
        "--listen 127.0.0.1:0 --watch in --watch-quiet-s 2 --intervals 1s,1m,1d --retain 1s:1m"
    )
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w") as log:
        os.chdir(folder)
        os.mkdir("in")
        with subprocess.Popen([BINARY, "serve", *options.split()], stderr=log) as daemon:
            try:
                given, samples = soak(seconds, daemon)
            finally:
                daemon.terminate()
        counted = stored()
    # The first third fills the pools and caches.
    middle, last = peak(samples[seconds // 3 : 2 * seconds // 3]), peak(samples[2 * seconds // 3 :])
    print(f"{given} ticks given, {counted} stored\nmiddle third: {middle}\nlast third:   {last}")
    if counted != given or daemon.returncode != 0:
        sys.exit("ticks were lost or counted twice, or the daemon failed")
    if (
        last.resident_mib > middle.resident_mib * GROWTH_MAX
        or last.descriptors > middle.descriptors + DESCRIPTORS_SLACK
    ):
        sys.exit("memory or descriptors grew")


if __name__ == "__main__":
    main()
