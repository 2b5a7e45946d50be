"""`--ray` gives what one process gives. Ray reads its settings on import, so each cluster has a process of its own."""

import csv
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from runs import learnable, write_pairs
from shop import ENTRIES, IN_SCOPE, save_shop_embedder

from matchwise import FAQ

ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
TWO_NODES = """
import sys
from ray.cluster_utils import Cluster
from matchwise.serving.cluster import without_dashboard

with without_dashboard():
    cluster = Cluster()
    for _ in range(2):
        cluster.add_node(num_cpus=1, object_store_memory=100_000_000)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@contextmanager
def command(*arguments, environment=None):
    words = [sys.executable, "-m", "matchwise", *map(str, arguments)]
    with subprocess.Popen(words, env=os.environ | (environment or {}), stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
            log = process.communicate(timeout=300)[1]
        finally:
            process.kill()
    assert process.returncode == 0, log


def rows_of(path):
    def value(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return [list(map(value, row)) for row in csv.reader(file)]


def assert_same_files(found, expected):
    assert rows_of(found) == [pytest.approx(row, abs=1e-4) for row in rows_of(expected)]


def at_work(parent, running):
    """The first of its workers that is seen in a task."""
    while running.poll() is None:
        for process in psutil.Process(parent.pid).children(recursive=True):
            with suppress(psutil.Error):
                if "".join(process.cmdline()).startswith("ray::Map"):
                    return process
        time.sleep(0.05)
    pytest.fail(f"No worker took a task. {running.stderr.read()}")


@pytest.fixture(scope="module")
def two_nodes():
    options = {"env": os.environ | ON_LOOPBACK, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", TWO_NODES], **options) as process:
        yield process, process.stdout.readline().strip()


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_a_killed_worker_loses_no_row(two_nodes, matchwise_command, dcmatch_folder):
    nodes, address = two_nodes
    write_pairs("pairs.csv", learnable(9000))
    predict = ("predict", os.path.relpath(dcmatch_folder), "pairs.csv", "--output")
    with command(*predict, "shared.csv", "--ray", address, environment=ON_LOOPBACK) as running:
        at_work(nodes, running).kill()
    assert matchwise_command(*predict, "alone.csv")[0] == 0
    assert_same_files("shared.csv", "alone.csv")


@pytest.mark.slow
def test_dedupe_gives_the_same_groups(two_nodes, matchwise_command, dcmatch_folder, embedder_folder):
    write_pairs("texts.csv", [row[:1] for row in learnable(600)], ["text"])
    dedupe = ("dedupe", dcmatch_folder, "texts.csv", "--embedder", embedder_folder, "--candidates", 2, "--output")
    with command(*dedupe, "shared.csv", "--ray", two_nodes[1], environment=ON_LOOPBACK):
        assert matchwise_command(*dedupe, "alone.csv")[0] == 0
    assert_same_files("shared.csv", "alone.csv")


@pytest.mark.slow
def test_a_local_cluster_stays_on_loopback_with_no_dashboard(matchwise_command, tmp_path):
    FAQ.build(ENTRIES, "bot", tune=False, embedder=str(save_shop_embedder(tmp_path / "embedder")))
    write_pairs("queries.csv", [row[:1] for row in IN_SCOPE], ["query"])
    with command("faq", "ask", "bot", "queries.csv", "--output", "shared.csv", "--ray", "local") as running:
        at_work(running, running)
        hosts, programs = set(), []
        for process in psutil.Process(running.pid).children(recursive=True):
            with suppress(psutil.Error):
                hosts |= {end.ip for own in process.net_connections() for end in (own.laddr, own.raddr) if end}
                programs += process.cmdline()
    assert hosts and hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not [word for word in programs if word.endswith("dashboard.py")]
    assert matchwise_command("faq", "ask", "bot", "queries.csv", "--output", "alone.csv")[0] == 0
    assert_same_files("shared.csv", "alone.csv")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--ray 127.0.0.1:{port}", "No Ray cluster answers"),
        ("--ray ray://127.0.0.1:{port}", "HOST:PORT, auto or local"),
        ("--ray head", "HOST:PORT, auto or local"),
        ("--ray local --device cuda:1", "cuda for a GPU for each worker"),
    ],
)
def test_a_wrong_address_or_device_is_refused_at_once(matchwise_command, flags, message):
    write_pairs("pairs.csv", learnable(4))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        status, _, log = matchwise_command(
            "predict", "model", "pairs.csv", *flags.format(port=closed.getsockname()[1]).split()
        )
    assert status == 2 and message in log
