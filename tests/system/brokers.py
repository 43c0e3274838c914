"""Real nats-server processes on the loopback, and how the tests feed and read them."""

import contextlib
import json
import shutil
import socket
import subprocess

from harness import wait_until

SERVER = shutil.which("nats-server") or shutil.which("/usr/sbin/nats-server")
T = 1736121600


def free_ports(count):
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


class Broker:
    def __init__(self, candled, port, *args, login=None):
        self.candled, self.port, self.login = candled, port, login or {}
        self.address = f"127.0.0.1:{port}"
        self.args = ["-js", "-a", "127.0.0.1", "-p", port, "-n", f"n{port}", "-sd", port, *args]
        self.start()

    def start(self):
        with (self.candled.folder / f"broker-{self.port}.log").open("ab") as log:
            command = [SERVER, *map(str, self.args)]
            self.process = subprocess.Popen(command, cwd=self.candled.folder, stderr=log)
        self.candled.processes.append(self.process)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, subject, *bodies):
        """The answer to the last body, or None if none comes."""
        options = json.dumps({"verbose": False, **self.login})
        said = [f"CONNECT {options}\r\nSUB answer 1\r\n".encode()]
        for body in bodies:
            data = body if isinstance(body, bytes) else body.encode()
            said.append(b"PUB %s answer %d\r\n%s\r\n" % (subject.encode(), len(data), data))
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.port), timeout=2) as client,
            client.makefile("rb") as lines,
        ):
            lines.readline()
            client.sendall(b"".join(said))
            answers = (json.loads(line) for line in lines if line.startswith(b"{"))
            return [next(answers, None) for _ in bodies][-1]

    def api(self, call, **fields):
        def attempt():
            answer = self.ask(f"$JS.API.{call}", json.dumps(fields) if fields else "")
            return answer if answer and "error" not in answer else None

        return wait_until(attempt, call)

    def create(self, **config):
        self.api("STREAM.CREATE.TICKS", name="TICKS", subjects=["ticks.>"], **config)
        return self

    def edit(self, **config):
        self.api("STREAM.UPDATE.TICKS", name="TICKS", subjects=["ticks.>"], **config)

    def recreate(self):
        self.api("STREAM.DELETE.TICKS")
        return self.create()

    def restart(self):
        self.process.terminate()
        self.process.wait()
        self.start()
        self.info()

    def move_creation_time(self, meanwhile=lambda: None):
        """nats-server 2.9 then reports the time of the first restart as the stream's creation."""
        self.restart()
        meanwhile()
        self.edit(max_bytes=1 << 30)
        self.restart()

    def info(self):
        return self.api("STREAM.INFO.TICKS")

    def publish(self, *bodies, subject="ticks.0.A"):
        """The sequence of the last."""
        return self.ask(subject, *bodies)["seq"]


def start_cluster(candled):
    ports = free_ports(6)
    routes = [f"nats://127.0.0.1:{port}" for port in ports[3:]]
    common = ["--cluster_name", "test", "--routes", ",".join(routes)]
    nodes = [Broker(candled, ports[i], *common, "--cluster", routes[i]) for i in range(3)]
    nodes[0].create(num_replicas=3)
    wait_until(lambda: nodes[0].info()["cluster"].get("leader"), "a leader")
    return nodes


def section(brokers, subject="ticks.>", name="a", extra=""):
    addresses = "".join(f"broker = {broker.address}\n" for broker in brokers)
    return f"[source {name}]\n{addresses}jetstream = TICKS\nsubject = {subject}\n{extra}\n"


def serve(candled, broker, *args, **source):
    return candled.serve("--config", candled.write("a.ini", section([broker], **source)), *args)


def to(*brokers):
    addresses = ",".join(broker.address for broker in brokers)
    return ["send", "--broker", addresses, "--jetstream=TICKS", "--subject=ticks"]


def tick(second, price=1, symbol="A", size=1):
    return f"{T + second},{symbol},{price},{size}"


def reach(candled, sequence, db="candled.db"):
    query = "SELECT coalesce(max(sequence), 0) FROM sources"
    wait_until(lambda: candled.query(query, db=db)[0][0] >= sequence, f"message {sequence}")


def drain(candled, broker, db="candled.db"):
    reach(candled, broker.info()["state"]["last_seq"], db)


def stored(candled, broker):
    """How many ticks a new daemon finds in the stream."""
    serve(candled, broker)
    drain(candled, broker)
    return candled.ticks()
