"""A baseline's service: a Celery process for each core, and one commit a task."""

import os
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import cv2
import psycopg
from celery import Celery, signals
from pydantic import TypeAdapter

from pipeline.bundle.bundle import load_bundle
from pipeline.core.findings import ImageFindings

FINDINGS = TypeAdapter(ImageFindings)
BASELINE = resolve_name(os.environ["BASELINE"])

app = Celery("baseline")
# Without prefetching, so that no process sits idle at the end while another holds tasks back.
app.conf.update(task_ignore_result=True, worker_proc_alive_timeout=600, worker_prefetch_multiplier=1)


@cache
def _tools():
    cv2.setNumThreads(0)
    bundle = load_bundle(Path(os.environ["THYRAD_BUNDLE"]))
    return BASELINE(bundle), psycopg.connect(os.environ["THYRAD_DATABASE_URL"])


@signals.worker_process_init.connect
def _load(**_):
    _tools()


@app.task(name="analyse")
def analyse(paths):
    baseline, database = _tools()
    found = baseline.analyse(map(Path, paths))
    rows = [(sop_uid, FINDINGS.dump_json(findings).decode()) for sop_uid, findings in found.items()]
    database.cursor().executemany("INSERT INTO findings VALUES (%s, %s)", rows)
    database.commit()
