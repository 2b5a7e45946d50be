import os
import subprocess
import sys

import pytest
from threadpoolctl import threadpool_info, threadpool_limits


@pytest.fixture
def environment(monkeypatch):
    own = {name: value for name, value in os.environ.items() if not name.startswith(("OMP", "MKL", "GOMP", "KMP"))}
    monkeypatch.setattr(os, "environ", own)
    with threadpool_limits():
        yield own


@pytest.mark.parametrize(
    ("variables", "flags", "expected"),
    [({}, [], "3"), ({"OMP_NUM_THREADS": "5"}, [], "5"), ({"OMP_NUM_THREADS": "5"}, ["--threads", 1], "1")],
    ids=["the quota", "the environment", "the flag"],
)
@pytest.mark.parametrize("command", ["predict model none.csv", "faq ask bot none.csv", "train dasa none.yaml"])
def test_what_sets_the_threads(matchwise_command, environment, monkeypatch, command, variables, flags, expected):
    monkeypatch.setattr("joblib.cpu_count", lambda only_physical_cores: 3)
    environment |= variables
    assert matchwise_command(*command.split(), *flags)[0] == 2
    assert environment["OMP_NUM_THREADS"] == expected and "GOMP_SPINCOUNT" in environment
    if not variables:
        assert {pool["num_threads"] for pool in threadpool_info()} == {3}


def test_a_wait_policy_of_the_users_stays(matchwise_command, environment):
    environment["OMP_WAIT_POLICY"] = "active"
    matchwise_command("predict", "model", "none.csv", "--threads", 1)
    assert "GOMP_SPINCOUNT" not in environment


@pytest.mark.slow
def test_torch_takes_the_number():
    code = "from matchwise.threads import use_threads; use_threads(1); import torch; print(torch.get_num_threads())"
    found = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert int(found) == 1


def test_help_has_the_commands_own_flags_before_the_shared_ones(matchwise_command):
    text = matchwise_command("dedupe", "--help")[1]
    places = [text.index(part) for part in ("--review", "Reading files:", "--encoding", "Hardware:", "--threads")]
    assert places == sorted(places)
