"""Intake and workers that share no folder, while workers come and go and a bundle is rolled out and back."""

import hashlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import select

from pipeline.phantoms.dicom import Exam, save
from tests.support.buckets import s3  # noqa: F401
from tests.support.commands import thyrad  # noqa: F401
from tests.support.servers import broker, postgresql, wait_until  # noqa: F401
from tests.support.serving import start_serving
from tests.support.site import Site
from tests.support.tiny_bundle import speckle, write_tiny_bundle
from worker.store.tables import jobs, nodules, revisions, studies
from worker.store.worker_registry import deregister

# ruff: noqa: F811

IMAGES_PER_STUDY = 4


def send_until(stopped, ports, folder):
    """Two studies are open at any time, and one more gets a late image now and then. Returns the digests."""
    acknowledged = []
    for number in itertools.count(1):
        exam = Exam("endless" if number % 5 == 0 else f"{number % 2} {number // (2 * IMAGES_PER_STUDY)}")
        content = save(speckle(exam, number, (30, 22)), folder / "image.dcm").read_bytes()
        answer = ports.stow(content)
        assert answer.status_code == 200
        acknowledged.append(hashlib.sha256(content).hexdigest())
        # Slower on a busy machine, or a worker that is starting would get no turn.
        if stopped.wait(min(0.1 + 8 * answer.elapsed.total_seconds(), 3)):
            break
    return acknowledged


def test_a_fleet_on_s3_scales_and_changes_bundles_under_load_and_loses_nothing(
    thyrad, tmp_path, postgresql, broker, s3
):
    old = write_tiny_bundle(tmp_path / "old", tmp_path)
    new = write_tiny_bundle(tmp_path / "new", tmp_path, alarmist=True)
    site, bucket = Site(tmp_path, url := postgresql.new_database()), s3.new_spool()
    site.use_bucket(bucket)
    with site.database.writing() as connection:
        deregister(connection, site.worker)
    thyrad.settings |= {"database_url": url, "broker_url": broker.url, "quiet_seconds": 0.5, **bucket}
    server, ports = start_serving(thyrad, home=tmp_path / "homes" / "intake")
    workers = []

    def add_worker(bundle):
        home = tmp_path / "homes" / str(len(workers))
        workers.append(thyrad.start("worker", processes=1, batch_size=2, home=home, bundle=tmp_path / bundle))
        for event in ("worker_started", "process_ready", "batch_finished"):
            workers[-1].wait_for(event)

    def wait_for_endless_study(bundle_id):
        its = studies.c.study_uid == Exam("endless").study_uid, studies.c.bundle_id == bundle_id
        wait_until(lambda: sending.done() or site.count(studies, *its), what="the study to take a bundle")
        wait_until(lambda: site.count(revisions, revisions.c.bundle_id == bundle_id), what="a result of it")

    stopped = threading.Event()
    with site.database, ThreadPoolExecutor(1) as router:
        sending = router.submit(send_until, stopped, ports, tmp_path)
        try:
            add_worker("old")
            wait_for_endless_study(old)
            for bundle, bundle_id in (("new", new), ("old", old)):
                add_worker(bundle)
                assert workers[-2].stop() == 0
                wait_for_endless_study(bundle_id)
        finally:
            stopped.set()
        acknowledged = sending.result()
        wait_until(lambda: not site.count(studies, studies.c.due_at.is_not(None)), what="every result")
        assert (workers[-1].stop(), server.stop(), site.count(jobs)) == (0, 0, 0)

        results = site.reports()
        listed = [image for result in results for image in result.images]
        assert sorted(image.digest for image in listed) == sorted(acknowledged)
        assert {image.outcome for image in listed} == {"analysed"}
        assert sorted(file.digest for file in site.spool.listing()) == sorted(acknowledged)
        with site.database.reading() as connection:
            graded = connection.execute(select(revisions.c.bundle_id, nodules.c.document).join(nodules)).all()

    # Each view's own scores tell which bundle saw it.
    seen = {(bundle, view.detection.scores["5"] > 0.9) for bundle, nodule in graded for view in nodule.views}
    assert seen == {(old, False), (new, True)}
    assert all(worker.events("studies_moved_to_bundle") for worker in workers[1:])
    assert not any(
        worker.events(event) for worker in workers for event in ("leases_reclaimed", "batch_crashed")
    )
    assert [path for path in (tmp_path / "homes").rglob("*") if path.is_file()] == []
