"""How orders to remove files are executed and cancelled, and which files count as orphans."""

import os

import pytest
from sqlalchemy import update

from tests.support.site import scan
from tests.support.sqlite_site import write
from worker.common.errors import SpoolError
from worker.retention.orphans import order_orphan_removals
from worker.retention.removals import RemovalCause, cancel_removal, execute_removals, order_removal
from worker.store.columns import Now
from worker.store.tables.upkeep import removals


@pytest.fixture
def image(site):
    """The digest of a file that a row refers to."""
    site.send(scan())
    return site.rows("SELECT digest FROM images")[0]["digest"]


def orphan(site, content=b"orphan", *, old=True):
    with site.spool.receive([content]) as file:
        pass
    if old:
        os.utime(site.spool.path(file.digest), (0, 0))
    return file.digest


def execute(site):
    return execute_removals(site.database, site.spool)


def orders(site):
    return [(row["cause"], row["done"]) for row in site.rows("SELECT * FROM removals")]


def test_retention_removes_a_file_and_remembers_why(site, image):
    write(site, order_removal, [image], RemovalCause.RETENTION)
    assert site.spool.has(image)
    assert (execute(site), execute(site), site.spool.has(image)) == (1, 0, False)
    assert orders(site) == [("retention", True)]


def test_a_purge_overrules_another_order_and_leaves_no_digest(site, image):
    digest = orphan(site)
    write(site, order_removal, [digest], RemovalCause.ORPHAN)
    write(site, order_removal, [digest], RemovalCause.PURGE)
    assert (execute(site), site.spool.has(digest), orders(site)) == (1, False, [])


@pytest.mark.parametrize("cause", [RemovalCause.PURGE, RemovalCause.ORPHAN])
def test_only_retention_removes_a_file_that_a_row_refers_to(site, image, cause):
    write(site, order_removal, [image], cause)
    site.execute(update(removals).values(ordered_at=Now(-7200)))
    assert (execute(site), site.spool.has(image), orders(site)) == (0, True, [])


def test_an_orphans_order_waits_an_hour(site, image):
    write(site, order_removal, [orphan(site)], RemovalCause.ORPHAN)
    for seconds, removed in ((3500, 0), (3700, 1)):
        site.execute(update(removals).values(ordered_at=Now(-seconds)))
        assert execute(site) == removed


def test_a_file_that_is_received_again_is_not_removed(site, image):
    write(site, order_removal, [image], RemovalCause.RETENTION)
    write(site, cancel_removal, site.spool, [image])
    assert (execute(site), site.spool.has(image)) == (0, True)


def test_a_file_that_was_removed_as_it_came_again_is_requested_again(site, image):
    write(site, order_removal, [image], RemovalCause.RETENTION)
    execute(site)
    with pytest.raises(SpoolError, match="Send it once more"):
        write(site, cancel_removal, site.spool, [image])
    assert orders(site) == [("retention", True)]


def test_nothing_is_removed_from_a_spool_that_lacks_the_sites_files(site, image):
    digest = orphan(site)
    write(site, order_removal, [digest], RemovalCause.PURGE)
    site.spool.remove([image])
    with pytest.raises(SpoolError, match="lacks most"):
        execute(site)
    assert site.spool.has(digest)


def test_orphans_are_removed_only_while_they_are_old_and_few(site):
    site.send(*(scan(number=number) for number in range(1, 21)))
    first = orphan(site, b"first")
    orphan(site, b"recent", old=False)
    assert order_orphan_removals(site.database, site.spool) == 1
    orphan(site, b"second")
    assert order_orphan_removals(site.database, site.spool) == 0
    assert site.rows("SELECT digest FROM removals") == [{"digest": first}]
