"""People at the web page: one who speaks HTTP, and one in a real Chromium."""

import html
import json
import re
from contextlib import contextmanager

import httpx2
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import program
from worker.web.links import make_link
from worker.web.users import Role

PATIENCE_MS = 90_000
NO_CALLING_HOME = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def private_link(site, ports, *roles, name=None):
    settings = site.settings.model_copy(update={"http_port": ports.http})
    return make_link(site.database, settings, "an operator", frozenset(roles or Role), name)


def attribute(text, name):
    return json.loads(html.unescape(re.search(f"{name}='(.*?)'", text)[1]))


class Visitor(httpx2.Client):
    """Does what the page's scripts do."""

    def __init__(self, ports):
        super().__init__(base_url=ports.url, timeout=90, trust_env=False, verify=False)

    @classmethod
    def logged_in(cls, site, ports, *roles, name="Dr Ash"):
        visitor = cls(ports)
        secret = private_link(site, ports, *roles, name=name).partition("#")[2]
        visitor.post("/login", json={"secret": secret}).raise_for_status()
        return visitor.with_token()

    def with_token(self):
        self.headers["X-CSRF-Token"] = re.search('data-csrf="(.*?)"', self.page("/quality"))[1]
        return self

    def page(self, path):
        return self.get(path).raise_for_status().text

    def rows(self, path="/worklist", **filters):
        return self.post(path, json=filters).raise_for_status().text

    def act(self, study_id, action, subject=None, **values):
        subject = subject or attribute(self.page(f"/studies/{study_id}"), "data-subject")
        return self.post(
            f"/studies/{study_id}/actions", json=subject | {"action": {"action": action, **values}}
        )


def logged_in(thyrad, ports, name):
    """A visitor to a `thyrad serve` process."""
    visitor, link = Visitor(ports), thyrad.run("link", "--name", name).stdout.strip()
    visitor.post("/login", json={"secret": link.partition("#")[2]}).raise_for_status()
    return visitor.with_token()


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=NO_CALLING_HOME)
        yield browser
        browser.close()


@contextmanager
def tab(browser, width=1440, height=900, **options):
    """Fails if a script throws, or if the content security policy stops anything."""
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(
        viewport={"width": width, "height": height}, permissions=permissions, **options
    ) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        assert not faults


def log_in(page, link, name="Dr Ash"):
    page.goto(link)
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_selector("#logout")
    settle(page)


def settle(page):
    """Until no list, image or action is on its way."""
    page.wait_for_load_state()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def wait_for_thumbnails(page):
    """For those on the screen. The others load when they are scrolled to."""
    page.wait_for_function(
        "() => [...document.querySelectorAll('.slide img')]"
        ".every((each) => each.naturalWidth || each.getBoundingClientRect().top > innerHeight)"
    )


def trace(page, *corners, ellipse=False):
    """Drags the mouse through points that are given as shares of the image's width and height."""
    box = page.locator("#picture canvas").bounding_box()
    first, *rest = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in corners]
    if ellipse:
        page.keyboard.down("Shift")
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point, steps=2)
    page.mouse.up()
    page.keyboard.up("Shift")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def open_page(page, address):
    page.goto(address)
    settle(page)


@contextmanager
def slow_network(page):
    """The first action is on its way until the block ends."""
    held = []
    page.route("**/actions", lambda route: held.append(route), times=1)
    yield
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    settle(page)
