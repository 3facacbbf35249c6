"""A Dask cluster that cannot do the work says why."""

from unittest.mock import Mock

import pytest

import vlsi_sim as vs
from vlsi_sim.support import cluster
from vlsi_sim.version import build


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(cluster, "LOOK_SECONDS", 0)
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0)


def test_a_scheduler_without_workers_or_the_package(run, cases, monkeypatch):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(cases),
        silence_logs=100,
    ) as empty:
        line = "sweep capacitor_leak.toml --set sweep.run.seed=[1]"
        line += f" --scheduler {empty.scheduler_address}"
        assert "has no workers. Start one with `dask worker" in run(line, 3).stderr
        # The scheduler shares this process, so it now seems to have another build.
        monkeypatch.setattr(vs.version, "build", lambda: "other")
        assert "the scheduler has vlsi-sim other" in run(line, 3).stderr
        monkeypatch.setattr(cluster, "_BUILD", "__import__('not_installed')")
        assert "the scheduler cannot run vlsi-sim (ModuleNotFoundError" in run(line, 3).stderr


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (f"{vs.__version__}+other", "worker late has vlsi-sim"),
        (ImportError("no"), "worker late cannot run"),
    ],
)
def test_a_worker_that_joins_is_checked(answer, words):
    client = Mock()
    client.run_on_scheduler.return_value = build()
    client.nthreads.side_effect = [{"early": 1}, {"early": 1, "late": 1}]
    client.run.side_effect = [{"early": build()}, {"late": answer}]
    watch = cluster.Watch(client, "address")
    with pytest.raises(vs.InputError, match=words):
        watch()
