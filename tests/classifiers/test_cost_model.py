import time

from simcli.classifiers.cost_model import measure_time


def test_measure_time_returns_the_result_and_the_cpu_seconds(monkeypatch):
    clock = iter([2.0, 2.5, 3.0, 3.0])
    monkeypatch.setattr(time, "thread_time", lambda: next(clock))
    assert measure_time(lambda: "result") == ("result", 0.5)
    assert measure_time(list) == ([], 1e-6)  # never 0, since callers divide by it
