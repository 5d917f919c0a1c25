import json
import logging

import pytest
import structlog

from worker.common.logs import configure_logging


@pytest.fixture
def lines(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    yield lambda: [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    logging.captureWarnings(False)
    structlog.reset_defaults()


def test_rule_9_an_exception_is_logged_by_type_and_place_without_its_message(lines):
    configure_logging("info")
    name = "Quenneville"
    try:
        raise ValueError(f"bad name {name}")
    except ValueError:
        structlog.get_logger().exception("batch_crashed")
        logging.getLogger("celery").exception("Task raised")
    logged = lines()
    assert [(line["event"], line["error"]) for line in logged] == [
        ("batch_crashed", "ValueError"),
        ("library_message", "ValueError"),
    ]
    assert __file__ in logged[0]["traceback"][0]
    assert name not in json.dumps(logged)


def test_an_exception_that_was_caught_earlier_is_logged_by_its_type_too(lines):
    configure_logging("info")
    structlog.get_logger().error("fold_failed", exc_info=ValueError("Quenneville"))
    (line,) = lines()
    assert line["error"] == "ValueError" and "Quenneville" not in json.dumps(line)
