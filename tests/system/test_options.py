"""Flags, the config file, help and devices."""

import json
import re

import pytest
from harness import EXTRA, ROOT

TICK = "time,price\n1736173800,1\n"


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("ingest missing.csv", 1, "missing.csv: No such file"),
        ("ingest --intervls 1m X.csv", 2, "did you mean 'intervals'"),
        ("ingest --int 1m X.csv", 2, "unknown option 'int'"),
        ("ingest --intervals 5x X.csv", 2, "'5x'"),
        ("ingest --threads 0 X.csv", 2, "threads: '0'"),
        ("ingest X.csv --db", 2, "--db PATH"),
        ("ingest --db no/such/folder.db X.csv", 1, "no/such/folder.db"),
        (f"ingest --symbol {'S' * 65} X.csv", 2, "64 bytes"),
        ("ingest", 2, "needs FILE"),
        ("serve --listen 7410x", 2, "7410x"),
        ("serve --config absent.ini", 2, "absent.ini"),
        ("serve --config typo.ini", 2, "typo.ini: line 2: unknown option 'lisen'"),
        ("digest", 2, "unknown command 'digest'"),
    ],
)
def test_a_mistake_is_named(candled, command, status, words):
    candled.write("X.csv", TICK)
    candled.write("typo.ini", "db = a.db\nlisen = 127.0.0.1:0\n")
    assert words in candled.run(*command.split(), status=status).err


def test_a_port_in_use_is_named(candled):
    address = candled.serve().address
    done = candled.run("serve", "--db", "other.db", "--listen", address, status=1)
    assert address in done.err
    assert "in use" in done.err


def test_flags_override_the_config_whose_paths_start_at_its_folder(candled):
    candled.write("etc/c.ini", "db = bars.db  # beside this file\nsymbol = A\nintervals = 5m\n")
    candled.ingest(TICK, "--config", "etc/c.ini", "--symbol", "B")
    assert candled.bars("symbol, interval", db="etc/bars.db") == [("B", "5m")]


def test_every_key_in_the_example_config_is_accepted(candled):
    example = (ROOT / "config/candled.ini").read_text()
    keys = re.findall(r"^;(\S+ = .*)", example, re.MULTILINE)
    assert len(keys) > 10
    for line in keys:
        candled.write("c.ini", line + "\n")
        done = candled.run("devices", "--config", "c.ini", status=None)
        assert done.returncode == 0 or "No such file" in done.err, line


def test_every_command_has_help_with_examples(candled):
    commands = re.findall(r"^  ([a-z]+)  +[a-z]", candled.run("--help").out, re.MULTILINE)
    assert {"serve", "ingest", "send", "bars", "generate", "devices"} <= set(commands)
    for command in commands:
        assert f"candled {command}" in candled.run(command, "--help").out.split("Examples:")[1]
    assert re.fullmatch(r"candled \d+\.\d+\.\d+\n", candled.run("--version").out)


def test_devices_says_which_backend_will_be_used_and_why(candled):
    found = json.loads(candled.run("devices", "--output", "json").out)
    opencl = any(each["type"] == "gpu" and not each["unusable"] for each in found["opencl"])
    assert found["backend"] == ("cuda" if found["cuda"] else "opencl" if opencl else "cpu")
    assert found["reason"] in candled.run("devices").out
    assert found["cpu"]["vector_path"] in ("avx2", "plain")


@pytest.mark.skipif(bool(EXTRA), reason="a backend is being forced")
def test_without_a_gpu_auto_runs_on_the_cpu_and_cuda_fails(candled, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(candled.folder))
    assert re.search(r"ready: .* on cpu \(.*\): \w", candled.serve("--db", "other.db").log)
    assert "--backend cuda: " in candled.ingest(TICK, "--backend", "cuda", status=1)["said"]
