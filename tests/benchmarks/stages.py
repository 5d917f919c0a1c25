"""Where the chain's processor time goes, measured in one process with one thread."""

import time
from collections import Counter
from contextlib import ExitStack
from pkgutil import resolve_name
from unittest import mock

from threadpoolctl import threadpool_limits

from pipeline.backends.backend import BackendChoice
from pipeline.chain import open_chain

# A stage's time leaves out that of the stages which it calls.
STAGES = {
    "pipeline.analysis.Analysis.frames": "read and decode",
    "pipeline.analysis.views_of": "scan area, marks, scale",
    "pipeline.chain.map_views": "resize, denoise, CLAHE",
    "pipeline.analysis.Analysis.outline": "outlines",
    "pipeline.analysis.Analysis.measure": "features and crops",
}


class Stopwatch:
    def __init__(self):
        self.seconds = Counter()

    def time(self, stage, work):
        inner, started = self.seconds.total(), time.process_time()
        try:
            return work()
        finally:
            self.seconds[stage] += time.process_time() - started - (self.seconds.total() - inner)

    def wrap(self, stage, function):
        def timed(*arguments):
            result = self.time(stage, lambda: function(*arguments))
            # A generator does its work when it is read.
            return iter(self.time(stage, lambda: list(result))) if hasattr(result, "__next__") else result

        return timed


def time_stages(files, bundle, cache, batch_size):
    """Seconds by stage, and the backend's description."""
    chain, watch = open_chain(bundle, BackendChoice.CPU, cache=cache, threads=1), Stopwatch()
    chain.analyse(files[:batch_size])
    run = chain.backend.run
    with threadpool_limits(1), ExitStack() as patches:
        for target, stage in STAGES.items():
            patches.enter_context(mock.patch(target, watch.wrap(stage, resolve_name(target))))
        timed_run = patches.enter_context(mock.patch.object(chain.backend, "run"))
        timed_run.side_effect = lambda graph, inputs: watch.time(f"{graph} graph", lambda: run(graph, inputs))
        for start in range(0, len(files), batch_size):
            batch = files[start : start + batch_size]
            watch.time("rest of the chain", lambda batch=batch: chain.analyse(batch))
            timed_run.reset_mock()  # It remembers its arguments.
    return watch.seconds, chain.backend.description
