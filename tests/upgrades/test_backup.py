"""Runs the commands of docs/how-to/upgrade-and-backup.md."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.support.reviewing import Reader
from tests.support.servers import program
from tests.support.site import Site, scan
from worker.store.tables import metadata

PAGE = Path(__file__).resolve().parents[2] / "docs/how-to/upgrade-and-backup.md"


def documented(heading, **variables):
    (block,) = re.findall(
        rf"^### {heading}\n[^#]*?```sh\n(.*?)```", PAGE.read_text(), re.MULTILINE | re.DOTALL
    )
    path = os.pathsep.join([str(Path(program("pg_dump")).parent), os.environ["PATH"]])
    environment = {"PATH": path} | {name: str(value) for name, value in variables.items()}
    subprocess.run(["sh", "-eu", "-c", block], env=environment, check=True)


def contents(site):
    names = {*metadata.tables, "nodule_results"} - {"workers"}
    tables = {name: sorted(map(repr, site.rows(f"SELECT * FROM {name}"))) for name in names}
    files = {file.digest: site.spool.path(file.digest).read_bytes() for file in site.spool.listing()}
    return tables | {"spool": files}


def test_a_site_in_use_is_backed_up_and_restored(old_site, tmp_path, request):
    old_site.send(scan("recent"))  # SQLite has this in its log alone.
    old_site.drain()
    backup, home = tmp_path / "backup", old_site.settings.home
    if file := old_site.database.file:
        (home / "thyrad.db").symlink_to(file)
        kind, before, after = "SQLite", None, None
    else:
        kind, before = "PostgreSQL", old_site.settings.database_url.get_secret_value()
        after = request.getfixturevalue("postgresql").new_database()
    documented(f"Back up {kind}", BACKUP=backup, THYRAD_HOME=home, THYRAD_DATABASE_URL=before)
    expected = contents(old_site)
    shutil.rmtree(home)

    elsewhere = tmp_path / "elsewhere"
    documented(f"Restore {kind}", BACKUP=backup, THYRAD_HOME=elsewhere / "home", THYRAD_DATABASE_URL=after)
    assert [path for path in (backup, elsewhere / "home") if path.stat().st_mode & 0o077] == []
    restored = Site(elsewhere, after)
    with restored.database:
        restored.spool.check()
        assert contents(restored) == expected
        restored.send(scan("new"))
        restored.drain()
        assert Reader(restored, exam="new").sign().stage == "signed"
