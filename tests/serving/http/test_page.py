"""The map page, in a real browser."""

import shutil
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving.helpers import HERE, SCRIPT, USER, serving

NEAR = f"{HERE[0]},{HERE[1]}"
TOKEN = "open sesame"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def address(cities, tmp_path_factory):
    with serving(cities.home, tmp_path_factory.mktemp("page") / "log", POI_API_TOKEN=TOKEN) as client:
        yield str(client.base_url).rstrip("/")


@pytest.fixture
def page(browser, address):
    """An unlocked page, which must throw no error and ask nothing of another host."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and trouble.append(message))
    page.route(lambda url: not url.startswith(address), lambda route: (trouble.append(route), route.abort()))
    page.goto(address)
    page.get_by_label("API token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#lists li")).to_have_count(10)
    yield page
    page.close()
    assert not trouble


def names(recommender, **query):
    return recommender.recommend(**query)["name"].to_list()


def test_a_click_asks_the_question_and_the_address_keeps_it(page, recommender):
    page.get_by_label("User").fill(USER)
    page.get_by_label("Compare with").select_option("tlpmf")
    expect(page.locator("#map .pin")).to_have_count(20)
    page.locator("#map").click(position={"x": 30, "y": 300})
    page.wait_for_url(lambda url: "near=" in url)
    near = dict(parse_qsl(urlsplit(page.url).query))["near"]
    for _ in range(2):
        for side, model in (("first", "maps"), ("second", "tlpmf")):
            expect(page.locator(f"#lists .{side} strong")).to_have_text(
                names(recommender, user=USER, near=near, model=model)
            )
        expect(page.locator("#topics li")).to_have_count(5)
        expect(page.locator("#history li")).to_have_count(len(recommender.history(USER)))
        page.reload()
    page.go_back()
    expect(page.get_by_label("Where they are")).to_have_value("")


def test_a_place_named_script_stays_text(page, address):
    page.goto(f"{address}/?near={NEAR}&category=<b Club")
    expect(page.locator("#lists strong")).to_have_text([SCRIPT])
    page.locator("#map .pin").click()
    expect(page.locator(".leaflet-popup strong")).to_have_text(SCRIPT)
    page.get_by_label("User").fill(SCRIPT)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("has no user")
    assert page.evaluate("window.attacked") is None
    assert page.locator("body script, body img, body b").count() == 0


def test_it_works_by_keyboard_at_phone_width(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("button", name="Recommend").focus()
    page.keyboard.press("Tab")
    expect(page.locator("#map")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#lists li").first).to_contain_text("away")
    for _ in range(3):  # past the two zoom buttons
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".leaflet-popup strong")).to_have_text(
        page.locator("#lists strong").first.inner_text()
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_api_docs_need_no_other_host(page, address):
    page.goto(f"{address}/docs")
    page.get_by_text("/v1/{dataset}/recommendations").first.click()
    expect(page.get_by_text("Only places this near.")).to_be_visible()
