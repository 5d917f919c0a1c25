"""Fills PostgreSQL with ten years of a large hospital's studies.

A few studies go through the service and its readers. SQL then copies their rows, under new identities.
"""

import random
from collections import defaultdict

from sqlalchemy import BigInteger, text

from tests.support.clinic import FAILED, LOOKS, SIGN, SKIPPED, Clinic, add_nodule, measure, regrade, showing
from tests.support.detections import HEALTHY
from worker.review.actions import RecordPathology, Reject
from worker.store.search import terms_of
from worker.store.tables import metadata

DAYS, DAYS_UNSIGNED, DAYS_WITH_IMAGES = 3650, 14, 30
# An original has two images, and a copy has each of them this many times.
IMAGE_COPIES = 12
# How many of each kind go through the service, and its share of recent and of older studies.
KINDS = {
    "signed": (60, 0.3, 0.9935),
    "unread": (30, 0.62, 0.0045),
    "started": (4, 0.04, 0.0004),
    "reopened": (4, 0.02, 0.0001),
    "failed": (1, 0.01, 0.0015),
    "pending": (1, 0.01, 0),
}
CATEGORY_SHARES = 15, 30, 22, 18, 12, 3
NODULES_PER_STUDY = 0, 0, 1, 1, 1, 2, 2, 3, 3, 4
FAMILY_NAMES, GIVEN_NAMES = 20_000, 300
# A copy's keys are its study's id times this, plus the original's key.
KEYS = 10_000

# What each table's copies are limited to. `p` is the plan, and `t` the original.
COPIED = {
    "studies": "",
    "revisions": "",
    "nodules": "",
    "grades": "",
    "reviews": "t.action IN ('sign', 'record_pathology')",
    "reviewed_revisions": "",
    "readings": "",
    "reading_grades": "",
    "pathology": "",
    "follow_up_entries": "",
    "images": f"p.study_date > CURRENT_DATE - {DAYS_WITH_IMAGES}",
    "findings": f"p.study_date > CURRENT_DATE - {DAYS_WITH_IMAGES}",
}
UID = "'2.25.' || abs(hashint8({0})::bigint) || {0} + 1000000"
# A nodule is linked to the one of its number in the patient's last study. The next one closes its rescan
# once that is signed, and readers close one in fifty of the rest.
OVER_TIME = {
    "prior_study_uid": UID.format("p.last_id"),
    "prior_nodule": "CASE WHEN p.last_id IS NOT NULL THEN t.number END",
    "prior_study_date": "p.last_date",
    "prior_volume_ml": "CASE WHEN p.last_id IS NOT NULL THEN t.volume_ml END",
    "growth": "CASE WHEN p.last_id IS NOT NULL THEN 'not_significant' END",
    **{name: f"p.study_date + (t.{name} - t.scanned_on)" for name in ("scanned_on", "book_from", "due_on")},
    "patient_key": "p.patient_id",
    "later_study_id": "p.next_id",
    "closed_by": f"COALESCE(t.closed_by, CASE WHEN p.next_date <= CURRENT_DATE - {DAYS_UNSIGNED} "
    "THEN 'later_study' WHEN mod(p.id, 50) = 0 THEN 'reader' END)",
}
OWN_VALUES = {
    **OVER_TIME,
    "study_uid": UID.format("p.id"),
    "sop_uid": "'2.25.' || p.id || '.' || t.id || '.' || again",
    "digest": "t.digest || again",
    "document": "'{}'::json",
    "referrer": "CASE WHEN mod(p.id, 200) = 1 THEN 'House^Greg' ELSE 'Doctor^No' || mod(p.id, 200) END",
    **{
        name: f"p.{name}"
        for name in ("patient_id", "patient_issuer", "patient_name", "accession", "study_date")
    },
}


def fill(site, nodules):
    """Returns once about that many nodules stand."""
    originals = _originals(Clinic(site), random.Random(1))
    (signed,) = site.rows("SELECT avg(nodules) AS nodules FROM study_results WHERE review = 'signed'")
    with site.database.writing() as connection:
        run = connection.exec_driver_sql
        run(
            "SET LOCAL work_mem = '256MB'; SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL jit = off"
        )
        # Hash joins keep the plan's order, so that the rows lie by date, as a hospital's would.
        run("SET LOCAL enable_mergejoin = off; SET LOCAL enable_nestloop = off")
        _set_originals_aside(connection)
        _plan(connection, originals, round(1.01 * nodules / float(signed["nodules"])))
        indexes = _drop_indexes(connection)
        for name, condition in COPIED.items():
            _copy(connection, metadata.tables[name], condition)
        for definition in indexes:
            run(definition)
        _add_structures(connection)
        _add_search_terms(connection)
    with site.database.outside_transaction() as connection:
        # As autovacuum would have by now.
        connection.exec_driver_sql("VACUUM ANALYZE")


def _originals(clinic, chance):
    ids = defaultdict(list)
    for kind, (count, *_) in KINDS.items():
        for number in range(count):
            key = f"{kind}-{number}"
            _make(clinic, chance, kind, key)
            ids[kind] += [
                row["id"] for row in clinic.site.rows(f"SELECT id FROM studies WHERE accession = '{key}'")
            ]
    return ids


def _make(clinic, chance, kind, key):
    if kind == "pending":
        return clinic.send(key)
    if kind == "failed":
        return clinic.examine(key, FAILED, HEALTHY)
    count = chance.choice(NODULES_PER_STUDY) or int(kind == "started")
    seen = [(each, chance.uniform(4, 30)) for each in chance.choices(list(LOOKS), CATEGORY_SHARES, k=count)]
    clinic.examine(key, showing(*seen), SKIPPED if chance.random() < 0.15 else HEALTHY)
    if chance.random() < 0.1:
        clinic.examine(key, HEALTHY)
    if kind == "unread":
        return None
    actions = [each for number in range(1, count + 1) for each in _reading(chance, number)]
    if chance.random() < 0.05:
        actions += [add_nodule(key), regrade(count + 1, "4B")]
    study = clinic.review(key, *actions, *[SIGN] * (kind != "started"))
    for number, each in study.active_nodules.items():
        if kind == "signed" and each.nodule.grade.advice == "fna" and chance.random() < 0.5:
            clinic.review(key, RecordPathology(nodule=number, kind="cytology", bethesda=chance.randint(1, 6)))
    return clinic.examine(key, HEALTHY) if kind == "reopened" else None


def _reading(chance, number):
    luck = chance.random()
    if luck < 0.08:
        return [Reject(nodule=number)]
    corrections = [regrade(number, *chance.choices(list(LOOKS), CATEGORY_SHARES))] if luck < 0.35 else []
    return [*corrections, measure(number, chance.uniform(4, 30))]


def _set_originals_aside(connection):
    """Into `original_` tables, with each row's study. The real tables then need no log and no checks."""
    run = connection.exec_driver_sql
    for name in COPIED:
        keys = (each for each in metadata.tables[name].foreign_keys if each.column.table.name in COPIED)
        parent = min(keys, key=lambda each: list(COPIED).index(each.column.table.name), default=None)
        study = "t.id"
        if parent is not None:
            whole = f"original_{parent.column.table.name}"
            study = f"(SELECT original FROM {whole} WHERE id = t.{parent.parent.name})"
        run(f"CREATE TEMPORARY TABLE original_{name} AS SELECT t.*, {study} AS original FROM {name} t")
        run(f"ANALYZE original_{name}")
    run("UPDATE original_reviews SET content = content::jsonb - 'result'")
    run("TRUNCATE studies CASCADE")
    for table, key in run("SELECT conrelid::regclass, conname FROM pg_constraint WHERE contype = 'f'").all():
        run(f"ALTER TABLE {table} DROP CONSTRAINT {key}")
    for name in (*COPIED, "structures", "search_terms"):
        run(f"ALTER TABLE {name} SET UNLOGGED")


def _drop_indexes(connection):
    """Return the statements that make them again, which is quicker than keeping them up row by row."""
    run = connection.exec_driver_sql
    run("SET LOCAL maintenance_work_mem = '512MB'; SET LOCAL max_parallel_maintenance_workers = 0")
    tables = f"tablename IN {tuple(COPIED)}"
    indexes = run(f"SELECT tablename, indexname, indexdef FROM pg_indexes WHERE {tables}").all()
    for table, name, _ in indexes:
        run(f"ALTER TABLE {table} DROP CONSTRAINT IF EXISTS {name}; DROP INDEX IF EXISTS {name}")
    return [definition for *_, definition in indexes]


def _plan(connection, originals, studies):
    """A row for each study. Patients come about three times, and a few names are very common."""

    def pick(column):
        cases, below = [], 0
        for kind, shares in KINDS.items():
            below += shares[column]
            ids = originals[kind]
            cases.append(f"WHEN luck <= {below + 1e-9} THEN (ARRAY{ids})[1 + floor(random() * {len(ids)})]")
        return f"CASE {' '.join(cases)} END"

    def name(salt, count, commonest):
        place = f"floor(power({count}, abs(hashint8(patient * 7 + {salt})::bigint) / 2147483648.0::float8))"
        letters = f"translate(left(md5({place}::text || '{salt}'), 7), '0123456789', 'ghiklmnopu')"
        return f"CASE {place} WHEN 1 THEN '{commonest}' ELSE initcap({letters}) END"

    connection.exec_driver_sql(
        f"""
        SELECT setseed(0.5);
        CREATE TEMPORARY TABLE plan AS
        SELECT id, CASE WHEN age < {DAYS_UNSIGNED} THEN {pick(1)} ELSE {pick(2)} END AS original,
            lag(id) OVER visits AS last_id, CURRENT_DATE - lag(age) OVER visits AS last_date,
            lead(id) OVER visits AS next_id, CURRENT_DATE - lead(age) OVER visits AS next_date,
            CURRENT_DATE - age AS study_date, 'A' || id + 1000 AS accession,
            lpad(patient::text, greatest(5, length(patient::text)), '0') AS patient_id,
            CASE WHEN mod(patient, 4) = 0 THEN 'SOUTH' ELSE 'NORTH' END AS patient_issuer,
            {name(1, FAMILY_NAMES, "Smith")} || '^' || {name(2, GIVEN_NAMES, "Mary")} AS patient_name
        FROM (
            SELECT id, random() AS luck, (({studies} - id) * {DAYS} / {studies})::int AS age,
                CASE WHEN mod(id, {studies // 12}) = 0 THEN 123 ELSE ceil(random() * {studies // 3})::int END
                    AS patient
            FROM generate_series(1::bigint, {studies}) AS id
        ) AS studies
        WINDOW visits AS (PARTITION BY patient ORDER BY id)
        ORDER BY id;
        ANALYZE plan
        """
    )


def _copy(connection, table, condition):
    def value(column):
        if column is table.c.get("study_id") or (table.name, column.name) == ("studies", "id"):
            return "p.id"
        if isinstance(column.type, BigInteger) and (column.primary_key or column.foreign_keys):
            return f"p.id * {KEYS} + again * {KEYS // IMAGE_COPIES} + t.{column.name}"
        return OWN_VALUES.get(column.name, f"t.{column.name}")

    again = f"generate_series(0, {IMAGE_COPIES - 1})" if table.name in {"images", "findings"} else "0"
    columns = [column for column in table.c if not column.computed]
    connection.exec_driver_sql(
        f"INSERT INTO {table.name} ({', '.join(column.name for column in columns)}) "
        f"SELECT {', '.join(map(value, columns))} FROM plan p "
        f"JOIN original_{table.name} t ON t.original = p.original "
        f"CROSS JOIN (SELECT {again} AS again) AS repeats WHERE {condition or 'true'}"
    )


def _add_structures(connection):
    """Two measured lobes for each revision."""
    connection.exec_driver_sql(
        """
        INSERT INTO structures (revision_id, place, structure, side, dimensions, volume_ml, document)
        SELECT id, place, 'lobe', (ARRAY['right', 'left'])[place], '45 x 16 x 14', 5.282, '{}'
        FROM revisions, generate_series(1, 2) AS place
        """
    )


def _add_search_terms(connection):
    connection.exec_driver_sql(
        """
        INSERT INTO search_terms (study_id, term)
        SELECT id, unnest(ARRAY[
            lower(replace(patient_name, '^', '')), lower(split_part(patient_name, '^', 2)),
            patient_id, ltrim(patient_id, '0'), lower(accession), substr(accession, 2)
        ]) FROM plan ON CONFLICT DO NOTHING
        """
    )
    first = connection.execute(text("SELECT * FROM plan WHERE id = 1")).mappings().one()
    terms = connection.scalars(text("SELECT term FROM search_terms WHERE study_id = 1 ORDER BY term"))
    assert terms.all() == terms_of(first)
