"""A real Dask scheduler and workers, on 127.0.0.1."""

import json
import os
import signal
import subprocess

import pytest
from distributed import Client, LocalCluster
from faulty_passes import DROPS_NEG, DROPS_TRANSPOSE, with_bugs

RUN = ["test", "mine.py:tidy", "--cases", "1500", "--seed", "3"]


@pytest.fixture
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
    ) as made:
        yield made


def essence(result):
    return result["verdicts"], [(found["id"], found["count"], found["first_case"]) for found in result["findings"]]


def test_jobs_and_a_cluster_that_loses_a_worker_change_only_the_time(irvet, cluster):
    (irvet.folder / "mine.py").write_text(with_bugs(DROPS_TRANSPOSE, DROPS_NEG))
    one, two = (irvet.json(*RUN, "--jobs", jobs) for jobs in (1, 2))
    assert len(one["findings"]) >= 2
    assert essence(one) == essence(two)

    with Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))
    command = [irvet.path, *RUN, "--dask", cluster.scheduler_address, "--json"]
    with subprocess.Popen(command, cwd=irvet.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if "a second" in line)
        assert run.poll() is None
        os.kill(victim, signal.SIGKILL)
        assert essence(json.loads(run.stdout.read())) == essence(one)


def test_a_bad_address_gets_one_line(irvet):
    run = irvet("test", "cse", "--dask", "nonsense://127.0.0.1:1")
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert "--dask nonsense" in run.stderr
