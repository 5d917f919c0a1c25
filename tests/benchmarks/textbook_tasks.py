"""The textbook's service: one Celery task and one commit an image, with a process for each core."""

import os
from functools import cache
from pathlib import Path

import cv2
import psycopg
from celery import Celery, signals
from pydantic import TypeAdapter

from pipeline.bundle.bundle import load_bundle
from pipeline.findings import ImageFindings
from tests.benchmarks.textbook import Textbook

FINDINGS = TypeAdapter(ImageFindings)

app = Celery("textbook")
app.conf.update(task_ignore_result=True, worker_proc_alive_timeout=600)


@cache
def _tools():
    cv2.setNumThreads(0)
    bundle = load_bundle(Path(os.environ["THYRAD_BUNDLE"]))
    return Textbook(bundle), psycopg.connect(os.environ["THYRAD_DATABASE_URL"], autocommit=True)


@signals.worker_process_init.connect
def _load(**_):
    _tools()


@app.task(name="analyse")
def analyse(path):
    textbook, database = _tools()
    sop_uid, findings = textbook.analyse(Path(path))
    database.execute("INSERT INTO findings VALUES (%s, %s)", [sop_uid, FINDINGS.dump_json(findings).decode()])
