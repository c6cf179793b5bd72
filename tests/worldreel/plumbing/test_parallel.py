import threading
import time
from concurrent.futures import CancelledError

from worldreel.plumbing.parallel import run_each, stop_if_abandoned


def test_a_long_job_stops_when_its_results_are_no_longer_wanted():
    started, stopped = threading.Event(), []

    def job(is_long):
        if not is_long:
            return started.wait()
        started.set()
        try:
            for _ in range(3000):
                stop_if_abandoned()
                time.sleep(0.01)
        except CancelledError:
            stopped.append(True)

    jobs = run_each(job, [False, True], 2, None)
    next(jobs)
    jobs.close()
    assert stopped
