"""Makes docs/images/study.png from phantoms and the starter bundle: `python -m tests.support.screenshot`."""

import tempfile
from dataclasses import replace
from datetime import date
from pathlib import Path

from pipeline.phantoms.protocol import measured_study
from tests.support.commands import ROOT, Thyrad
from tests.support.serving import listening
from tests.support.site import Site
from tests.support.web import chromium, log_in, private_link, settle, tab, wait_for_thumbnails

TARGET = ROOT / "docs" / "images" / "study.png"


def main():
    study = measured_study(1, nodules=2, healthy=1)
    study = replace(study, exam=replace(study.exam, day=date(2026, 3, 9)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        Thyrad(folder).run("grade", *study.write(folder / "study"), processes=1)
        site = Site(folder, None)
        with site.database, listening(site) as ports, chromium() as browser, tab(browser) as page:
            log_in(page, private_link(site, ports), "A. Reader")
            page.goto(f"{ports.url}/studies/1")
            settle(page)
            wait_for_thumbnails(page)
            page.screenshot(path=TARGET)


if __name__ == "__main__":
    main()
