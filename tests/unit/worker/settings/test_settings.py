import pytest

from worker.common.errors import SettingsError
from worker.settings import Settings, load_settings
from worker.store.database import database_url


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("THYRAD_DATABASE_URL", "mysql://user:hunter2@host/thyrad"),
        ("THYRAD_DATABASE_URL", "postgresql://user:hunter2@host:port/thyrad"),
        ("THYRAD_DATABASE_URL", "user:hunter2@host"),
        ("THYRAD_DATABASE_URL", "sqlite://"),
        ("THYRAD_BROKER_URL", "amqp://user:hunter2@host"),
        ("THYRAD_BACKEND", "abacus"),
        ("THYRAD_SYSTEM", "birads"),
        ("THYRAD_BATCH_SIZE", "0"),
        ("THYRAD_LEASE_SECONDS", "nan"),
        ("THYRAD_HOST", "pacs.example"),
        ("THYRAD_AE_TITLE", "A_TITLE_THAT_IS_TOO_LONG"),
        ("THYRAD_DICOM_CALLERS", "PACS@pacs.example"),
        ("THYRAD_DICOM_CALLERS", "PACS@"),
        ("THYRAD_DICOM_CALLERS", " "),
        ("THYRAD_HTTP_TOKEN", "hunter2"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SettingsError, match=name) as raised:
        database_url(load_settings())
    assert "hunter2" not in str(raised.value)


def test_an_empty_variable_is_unset(monkeypatch):
    monkeypatch.setenv("THYRAD_BROKER_URL", "")
    assert load_settings().broker_url is None


@pytest.mark.parametrize("scheme", ["postgresql", "postgres", "postgresql+psycopg"])
def test_plain_postgresql_urls_get_the_driver_and_keep_their_options(scheme):
    url = database_url(Settings(database_url=f"{scheme}://host/thyrad?connect_timeout=9"))
    assert (url.drivername, url.query["connect_timeout"]) == ("postgresql+psycopg", "9")
