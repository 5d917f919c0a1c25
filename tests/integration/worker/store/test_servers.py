"""PostgreSQL behind a pooler or in a failover list, and Redis with TLS or in a mode that cannot work."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from sqlalchemy import text

from tests.support.certificates import new_identity
from tests.support.servers import PgBouncer, PostgreSQL, Redis, free_port, running
from tests.support.site import SUSPICIOUS, Site, scan
from worker.common.errors import BrokerError, DatabaseError
from worker.jobs.broker import SHARED_QUEUE, Broker
from worker.settings import Settings
from worker.store.database import Database, database_url
from worker.store.schema import open_database
from worker.store.tables import revisions

IDLE_LIMIT = text("SHOW idle_in_transaction_session_timeout")


def test_a_site_works_through_pgbouncer_in_transaction_mode_and_leaves_its_sessions_clean(
    tmp_path, postgresql
):
    with running(PgBouncer, postgresql) as pooler:
        site = Site(
            tmp_path, url := postgresql.new_database().replace(str(postgresql.port), str(pooler.port), 1)
        )
        site.database.engine.dispose()
        site.configure(batch_size=1)
        with open_database(site.settings) as site.database, ThreadPoolExecutor(6) as pool:
            site.send(*(scan(str(study), shade=SUSPICIOUS) for study in range(40)))
            list(pool.map(lambda _: site.drain(), range(6)))
            assert [report.status for report in site.reports()] == ["graded"] * site.count(revisions)
            assert site.count(revisions) == 40
            site.database.check()
            for transaction in (site.database.reading, site.database.writing):
                with transaction() as connection:
                    assert connection.scalar(IDLE_LIMIT) == "20s"
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as other:
            left = "SELECT current_setting('idle_in_transaction_session_timeout'), count(*) "
            left += "FROM pg_prepared_statements"
            assert {other.execute(left).fetchone() for _ in range(8)} == {("0", 0)}


def test_a_direct_connection_still_prepares_its_statements(postgresql):
    with (
        Database(Settings(database_url=postgresql.new_database())) as database,
        database.reading() as connection,
    ):
        assert connection.connection.driver_connection.prepare_threshold is not None


def set_read_only(server, read_only):
    with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {read_only}")
        connection.execute("SELECT pg_reload_conf(), pg_sleep(0.2)")


def test_a_list_of_servers_finds_the_one_that_writes_and_follows_a_switchover():
    with running(PostgreSQL) as first, running(PostgreSQL) as second:
        servers = ",".join(f"127.0.0.1:{port}" for port in (free_port(), first.port, second.port))
        with Database(Settings(database_url=f"postgresql://thyrad:hunter2@{servers}/postgres")) as database:

            def write():
                with database.writing() as connection:
                    connection.execute(text("CREATE TABLE IF NOT EXISTS written ()"))
                    return connection.scalar(text("SELECT inet_server_port()"))

            set_read_only(first, "on")
            assert write() == second.port
            set_read_only(first, "off")
            set_read_only(second, "on")
            with pytest.raises(DatabaseError, match="read-only") as caught:
                write()
            assert write() == first.port
    assert "127.0.0.1" in str(caught.value) and "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "hosts", "ports"),
    [
        ("postgresql://u:a,b@one,two:6432/db?sslmode=require", "one,two", "5432,6432"),
        ("postgres://u:a,b@[::1]:1,two:2/db", "::1,two", "1,2"),
        ("postgresql://u:a,b@/db?host=one,two&port=1,2", "one,two", "1,2"),
        ("postgresql://u:a,b@one/db", None, None),
    ],
)
def test_libpqs_ways_to_list_servers_are_read(url, hosts, ports):
    read = database_url(Settings(database_url=url))
    assert (read.password, read.database, read.query.get("host"), read.query.get("port")) == (
        "a,b",
        "db",
        hosts,
        ports,
    )


def test_rediss_checks_the_certificate_and_its_name_before_it_sends_the_password(tmp_path):
    ours, misnamed = new_identity(tmp_path, "ours"), new_identity(tmp_path, "misnamed", address="127.0.0.2")
    port = free_port()
    options = "--tls-port", port, "--tls-auth-clients", "no", "--tls-cert-file", ours.certificate

    def broker(query=""):
        return Broker(Settings(broker_url=f"rediss://thyrad:hunter2@127.0.0.1:{port}/0{query}"))

    with running(Redis, *options, "--tls-key-file", ours.key) as server:
        server.client.execute_command("ACL SETUSER thyrad on >hunter2 ~* +@all")
        with pytest.raises(BrokerError, match="ssl_ca_certs"):
            broker().check()
        assert not {"cmdstat_auth"} & set(server.client.info("commandstats"))
        broker(f"?ssl_ca_certs={ours.certificate}").wake(1)
        assert server.client.llen(SHARED_QUEUE) == 1
        server.client.config_set(
            "tls-cert-file", str(misnamed.certificate), "tls-key-file", str(misnamed.key)
        )
        with pytest.raises(BrokerError, match="mismatch"):
            broker(f"?ssl_ca_certs={misnamed.certificate}").check()
        broker("?ssl_cert_reqs=none").check()


@pytest.mark.parametrize("number", [0, 1])
def test_a_redis_in_cluster_mode_is_refused_by_name(number):
    with running(Redis, "--cluster-enabled", "yes", "--cluster-port", free_port()) as server:
        server.client.execute_command("CLUSTER ADDSLOTSRANGE 0 16383")
        with pytest.raises(BrokerError, match="cluster mode disabled"):
            Broker(Settings(broker_url=f"{server.url[:-1]}{number}")).check()


def test_a_redis_that_answers_but_takes_no_message_is_refused(broker):
    broker.client.config_set("maxmemory", 1)
    with pytest.raises(BrokerError, match="maxmemory"):
        Broker(Settings(broker_url=broker.url)).check()
