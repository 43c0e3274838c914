"""OpenCL devices: listing, choosing and falling back. PoCL's CPU devices pose as others."""

import json
import re
from pathlib import Path

import pytest
from harness import BINARY, EXTRA

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
DISGUISE = Path(BINARY).parent / "tests/system/libopencl_disguise.so"
ASKED = "OpenCL was asked for its platforms"
TICK = "time,price,size\n1736173800,10,1\n"
OPENCL = ("--backend", "opencl")

pytestmark = pytest.mark.skipif(bool(EXTRA), reason="a backend is being forced")


@pytest.fixture
def pose(monkeypatch):
    """Hides all devices but PoCL's. Takes the words of opencl_disguise.c for each."""
    if not (POCL.exists() and DISGUISE.exists()):
        pytest.skip("needs PoCL, and a build with OpenCL and no sanitizer")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(POCL))
    monkeypatch.setenv("LD_PRELOAD", str(DISGUISE))

    def devices(*disguises):
        monkeypatch.setenv("POCL_DEVICES", " ".join(["pthread"] * len(disguises)))
        for number, words in enumerate(disguises):
            monkeypatch.setenv(f"DISGUISE_{number}", words)

    devices("")
    return devices


def survey(candled, *args):
    return json.loads(candled.run("devices", "--output=json", "--threads=2", *args).out)


def import_on_both(candled, *shape, options=OPENCL):
    """The device's report, once its bars are seen to be the CPU's."""
    name = candled.generate("ticks", "--ticks", 30000, *shape)
    reading = ["--format=f64"] * ("f64" in shape) + ["--dedup"] * ("exchange" in shape)
    candled.run("ingest", "--backend=cpu", "--db=cpu.db", *reading, name)
    done = candled.run("ingest", "--output=json", "--chunk-kib=256", *options, *reading, name)
    assert candled.bars() == candled.bars(db="cpu.db")
    assert candled.ticks() == 30000
    return {**json.loads(done.out), "said": done.err}


def test_no_platform_is_no_error_until_opencl_is_named(candled, monkeypatch, tmp_path):
    (tmp_path / "vendors").mkdir()
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "vendors"))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    why = "no OpenCL platform is installed|this candled was built without OpenCL"
    assert survey(candled)["opencl"] == []
    assert re.search(f"opencl  none: ({why})", candled.run("devices").out)
    assert re.search(f"--backend opencl: ({why})", candled.ingest(TICK, *OPENCL, status=1)["said"])


def test_the_table_is_short_and_verbose_gives_all_that_json_does(candled, pose):
    pose("", "gpu single")
    first, second = survey(candled)["opencl"]
    assert (first["type"], first["doubles"], first["unusable"]) == ("cpu", True, None)
    assert (second["type"], second["doubles"]) == ("gpu", False)
    assert len(first["work_item_sizes"]) == first["work_item_dimensions"] >= 3
    assert first["address_bits"] == 64
    assert first["parameter_bytes"] >= 1024

    table = candled.run("devices").out
    assert re.search(rf"opencl 0 +cpu +{first['compute_units']} .* yes +\S", table)
    assert re.search(r"opencl 1 +gpu .* no +.*unusable: it has no doubles", table)
    assert "samplers" not in table
    verbose = candled.run("devices", "--verbose").out
    for key in first.keys() - {"device", "name", "type", "doubles", "unusable"}:
        assert len(re.findall(rf"^ +{key} +\S", verbose, re.MULTILINE)) == 2, key


def test_a_device_without_doubles_is_refused_by_name(candled, pose):
    pose("gpu single")
    name = survey(candled)["opencl"][0]["name"]
    said = candled.ingest(TICK, *OPENCL, status=1)["said"]
    assert f"--backend opencl: OpenCL device 0 ({name}) has no doubles" in said
    assert candled.ticks() == 0


def test_a_numbered_device_is_not_swapped_for_another(candled, pose):
    pose("gpu", "single")
    assert "has no doubles" in candled.run("devices", *OPENCL, "--device=1", status=1).err
    assert "the last is 1" in candled.run("devices", *OPENCL, "--device=2", status=1).err


@pytest.mark.parametrize(
    ("devices", "options", "reason"),
    [
        (("",), (), r"device 0 \(.*\) is not a GPU"),
        (("", "gpu single"), (), r"device 1 \(.*\) has no doubles"),
        (("", "gpu"), ("--device=0",), r"device 0 \(.*\) is not a GPU"),
    ],
)
def test_auto_takes_no_cpu_device_and_no_gpu_without_doubles(
    candled, pose, devices, options, reason
):
    pose(*devices)
    found = survey(candled, *options)
    assert found["backend"] == "cpu"
    assert re.search(reason, found["reason"])


def test_auto_takes_a_usable_gpu_for_a_daemon_which_stops_cleanly(candled, pose):
    pose("", "gpu single", "gpu")
    daemon = candled.serve("--threads=2")
    assert re.search(r"ready: .* on opencl \(.*\): there is a GPU, but not through", daemon.log)
    assert daemon.send("time,symbol,price,size\n1736173800,A,10,1\n").startswith("done accepted=1")
    daemon.stop()
    assert candled.bars("symbol, close", "1d") == [("A", 10)]
    assert "failed" not in daemon.log


def test_auto_prefers_cuda(candled, pose, monkeypatch):
    pose("gpu")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    found = survey(candled)
    if not found["cuda"]:
        pytest.skip("needs a CUDA device")
    assert found["backend"] == "cuda"


def test_opencl_by_name_takes_a_gpu_before_a_cpu(candled, pose):
    pose("small", "gpu")
    assert candled.ingest(TICK, *OPENCL)["fallbacks"] == 0


def test_small_files_and_the_cpu_backend_leave_opencl_alone(candled, pose):
    pose("gpu")
    assert ASKED not in candled.ingest(TICK)["said"]
    assert ASKED not in candled.serve("--backend=cpu", "--db=other.db").log
    assert ASKED in candled.run("devices").err


@pytest.mark.usefixtures("pose")
@pytest.mark.parametrize(
    "shape",
    [
        ("--symbols", 1, "--days", 1),
        ("--symbols", 3000, "--shuffle"),
        ("--style", "iso"),
        ("--style", "f64"),
        ("--style", "json"),
        ("--style", "line"),
        ("--style", "exchange"),
        ("--style", "exchange", "--shuffle"),
    ],
    ids=lambda shape: " ".join(map(str, shape)),
)
def test_opencl_gives_the_bars_of_the_cpu(candled, shape):
    report = import_on_both(candled, *shape)
    assert (report["backend"], report["fallbacks"]) == ("opencl", 0)
    assert report["handed_back"] == 0


@pytest.mark.usefixtures("pose")
def test_a_chunk_of_too_many_lines_is_scanned_by_the_host_and_spoils_no_later_one(candled):
    short = "".join(f"9{i % 10}000,{i % 7},1\n" for i in range(100000))
    long = "".join(f"{i % 10},{i}.25000000,1.00000000\n" for i in range(30000))
    options = (
        "--time-unit=s",
        "--intervals=1s",
        "--chunk-kib=256",
        "--threads=1",
    )
    candled.ingest(short + long, *options, "--backend=cpu", "--db=cpu.db")
    report = candled.ingest(short + long, *options, *OPENCL)
    assert candled.bars() == candled.bars(db="cpu.db")
    assert (report["accepted"], report["handed_back"], report["fallbacks"]) == (130000, 0, 0)


@pytest.mark.usefixtures("pose")
@pytest.mark.parametrize("ids", [(1, 2, 2, 4), (1, 3, 5, 7), (4, 3, 2, 1)], ids=str)
def test_a_device_finds_exactly_the_trade_ids_that_it_is_given(candled, ids):
    def trades(ids):
        rows = (f"{10**18 + i},1736173800,A,10,1.00000000\n" for i in ids)
        return "id,time,symbol,price,size\n" + "".join(rows)

    first = candled.ingest(trades(ids), "--dedup", *OPENCL)
    assert (first["accepted"], first["fallbacks"]) == (len(set(ids)), 0)
    assert candled.ingest(trades(range(9)), "--dedup", *OPENCL)["duplicate"] == len(set(ids))
    assert candled.ticks() == 9


@pytest.mark.parametrize(
    ("shape", "chunk_kib", "uses_device"),
    [
        (("--symbols", 3), 256, True),
        (("--symbols", 3), 64, False),
        (("--symbols", 3000), 512, False),
    ],
    ids=["few bars", "small chunks", "a bar for each tick"],
)
def test_auto_leaves_to_the_cpu_what_a_device_would_not_speed_up(
    candled, pose, monkeypatch, shape, chunk_kib, uses_device
):
    pose("gpu")
    monkeypatch.setenv("DISGUISE_FAILING_WAIT", "6")
    name = candled.generate("ticks", "--ticks", 200000, "--days", 1, *shape)
    candled.serve("--threads=1", f"--chunk-kib={chunk_kib}")
    report = json.loads(candled.run("ingest", "--output=json", name).out)
    assert (report["backend"], report["accepted"]) == ("opencl", 200000)
    assert (report["fallbacks"] > 0) == uses_device


def test_auto_leaves_opencl_alone_where_the_cores_are_faster(candled, pose):
    pose("gpu")
    assert survey(candled, "--threads=16")["backend"] == "cpu"


def test_work_sizes_keep_within_the_limits_of_the_device(candled, pose):
    pose("narrow")
    assert import_on_both(candled)["fallbacks"] == 0


def test_a_device_with_too_little_memory_leaves_the_work_to_the_cpu(candled, pose):
    pose("small")
    report = import_on_both(candled)
    assert report["fallbacks"] > 0
    assert "largest allocation is 1 MiB; lower --chunk-kib" in report["said"]


@pytest.mark.usefixtures("pose")
def test_a_device_that_fails_midway_costs_no_tick(candled, monkeypatch):
    monkeypatch.setenv("DISGUISE_FAILING_WAIT", "3")
    report = import_on_both(candled)
    assert report["fallbacks"] > 0
    assert report["said"].count("run on the CPU: clWaitForEvents: a copy or a kernel failed") == 1
