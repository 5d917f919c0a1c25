"""How batches are cut, and what may share a process while the last one is written."""

import threading
from functools import partial

import numpy as np
import pytest
from sqlalchemy import update

from pipeline.phantoms.dicom import Exam, to_dicom
from tests.support.site import analyse_by_first_pixel, scan
from worker.common.errors import DatabaseError, SpoolError
from worker.jobs import batch_runner, leases
from worker.store.tables import findings, jobs, revisions


def loop(key, frames):
    return to_dicom([np.zeros((64, 64), np.uint8)] * frames, Exam(key))


def test_batches_are_cut_by_frames_so_that_loops_spread_over_the_processes(site):
    site.configure(batch_size=4)
    site.send(scan("a"), scan("b"), loop("c", 20), loop("d", 20), loop("e", 3), scan("f"))
    assert site.sweep() == 4
    assert [len(site.claim().jobs) for _ in range(4)] == [2, 1, 1, 2]


def test_a_short_queue_is_shared_among_the_processes_that_have_started(site):
    pair = site.new_worker(processes=2)
    site.send(*(scan("a", number) for number in range(14)))
    assert (site.sweep(pair, living=[1]), site.sweep(pair, living=[1, 2])) == (1, 2)
    assert [len(site.claim(pair).jobs) for _ in range(3)] == [7, 4, 3]
    site.send(*(scan("b", number) for number in range(32)))
    assert len(site.claim(pair).jobs) == 16


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_process_does_not_go_idle_because_a_rival_is_choosing_its_batch(site):
    site.send(loop("a", 20), loop("b", 20))
    with site.database.writing() as connection:
        leases.claim(connection, site.worker, 2, site.settings)
        assert isinstance(site.claim(), leases.RetryAfter)
    assert len(site.claim().jobs) == 1


@pytest.mark.parametrize(("processes", "expected"), [(1, ["plain"] * 3), (2, ["plain", "plain", "hurried"])])
def test_only_the_batch_that_empties_the_queue_takes_a_second_core(site, processes, expected):
    site.configure(batch_size=1)
    site.send(scan("a"), scan("b"), scan("c"))
    ways = []

    def analyse(way, paths, advanced):
        ways.append(way)
        return analyse_by_first_pixel(paths, advanced)

    worker, hurry = site.new_worker(processes=processes), partial(analyse, "hurried")
    batch_runner.BatchRunner(
        site.settings, site.database, worker, partial(analyse, "plain"), analyse_overlapped=hurry
    ).drain()
    assert ways == expected


def test_a_batch_is_written_while_the_next_is_analysed(site, monkeypatch):
    site.configure(batch_size=1)
    site.send(scan("a"), scan("b"))
    finish, second_begun, batches, overlapped = leases.finish, threading.Event(), [], []

    def analyse(paths, advanced):
        batches.append(paths)
        if len(batches) == 2:
            second_begun.set()
        return analyse_by_first_pixel(paths, advanced)

    def finish_late(*arguments):
        overlapped.append(second_begun.wait(30))
        return finish(*arguments)

    monkeypatch.setattr(leases, "finish", finish_late)
    site.drain(analyse)
    assert (overlapped, site.count(revisions)) == ([True, True], 2)


def test_rule_1_an_image_that_has_been_in_a_crash_has_the_process_to_itself(site):
    site.configure(batch_size=1)
    site.send(scan("a"), scan("b"), scan("c"))
    site.execute(update(jobs).where(jobs.c.image_id == 2).values(crashes=1))
    claim, held = leases.claim, []

    def watched_claim(*arguments, **options):
        unwritten = site.count(jobs, jobs.c.lease_token.is_not(None))
        if lease := claim(*arguments, **options):
            held.append(unwritten)
        return lease

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(leases, "claim", watched_claim)
        site.drain()
    assert (held, site.count(findings)) == ([0, 0, 0], 3)


def test_an_outage_while_folding_loses_no_batch_that_is_in_hand(site, monkeypatch):
    site.configure(batch_size=1)
    site.send(scan("a"), scan("b"), scan("c"))

    def fold(*_, **_options):
        if site.count(findings):
            raise DatabaseError("It is away.")

    monkeypatch.setattr(batch_runner, "finalise_due_studies", fold)
    monkeypatch.setattr(batch_runner, "PAUSE_SECONDS", 0)
    site.drain()
    assert site.count(findings) == 2
    assert site.count(jobs, jobs.c.crashes == 0, jobs.c.lease_token.is_(None)) == 1


def test_a_spool_that_goes_away_under_a_batch_costs_no_attempt(site, monkeypatch):
    site.send(scan())

    def analyse(_paths, _advanced):
        raise SpoolError("It is away.")

    monkeypatch.setattr(batch_runner, "PAUSE_SECONDS", 0)
    site.drain(analyse)
    assert site.count(jobs, jobs.c.crashes == 0, jobs.c.lease_token.is_(None)) == 1
