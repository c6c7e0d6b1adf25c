import os
import signal

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import governance
from governance.api import explain_batches, explanations
from governance.api.workers import map_in_order
from tests import lending


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as cluster:
        yield cluster


def test_many_versions_on_a_cluster_equal_serial_audits(cluster, logged, table, examined):
    name, first = lending.register(logged)
    other = table.rename(columns={"age": "years"})
    _, second = lending.register(lending.log(lending.train(other, numbers=["years"]), other), name)
    outcomes = governance.audit_many(
        [f"models:/{name}/*"],
        table,
        target="default",
        policy=lending.QUICK,
        scheduler=cluster.scheduler_address,
    )
    there, here = outcomes[first], examined["pass"]
    assert (there.equation, there.programs, there.checks) == (here.equation, here.programs, here.checks)
    assert governance.verify(first).run_id == there.run_id
    assert isinstance(outcomes[second], governance.InputError)


def test_explanations_survive_a_lost_worker(cluster, logged, examined, monkeypatch):
    monkeypatch.setattr(explanations, "ROWS_PER_TASK", 3)
    uri = lending.publish_to(lending.register(logged)[1], examined["pass"]).model.uri
    rows = lending.applicants(45, seed=2)
    batches = explain_batches(uri, rows, scheduler=cluster.scheduler_address)
    first = next(batches)
    with Client(cluster) as client:
        os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
    pd.testing.assert_frame_equal(
        pd.concat([first, *batches], ignore_index=True), governance.explain(uri, rows, workers=1)
    )


def test_local_workers_keep_the_order_and_draw_items_as_needed():
    drawn = []
    items = (drawn.append(number) or -number for number in range(200))
    results = map_in_order(abs, items, workers=2, scheduler=None)
    assert len(drawn) < 200
    assert list(results) == list(range(200))
