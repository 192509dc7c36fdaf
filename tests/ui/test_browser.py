"""What only a real browser shows."""

import re
from urllib.parse import urlsplit

import pymupdf
import pytest
from playwright.sync_api import expect

from tests.support.fake_server import FakeServer, default_reply
from tests.support.jobs import deck
from tests.support.pdfs import make_pdf
from tests.ui.browser import CHROMIUM, chromium, open_tab, serving

pytestmark = [pytest.mark.real, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")]
expect.set_options(timeout=60_000)


def button(tab, name):
    return tab.get_by_role("button", name=re.compile(rf"\b{name}\b"))


def start(tab, *paths):
    tab.locator("input[type=file]").set_input_files(paths)
    expect(tab.get_by_text(f"Files: {len(paths)} ")).to_be_visible()
    button(tab, "Start").click()
    expect(tab.get_by_text("Running").first).to_be_visible()


def expect_limit(tab, limit):
    expect(tab.locator(".pg-key-limit b")).to_have_text(str(limit))
    expect(tab.get_by_test_id("stSliderThumbValue")).to_have_text(str(limit))


def test_from_upload_to_a_companion_pdf_with_a_real_model(tmp_path, small_model):
    topics = [
        "A cache keeps recent data near the processor.",
        "Plants turn light into sugar.",
        "Rivers carve valleys.",
    ]
    paths = [make_pdf(tmp_path / f"week{n}.pdf", [f"Week {n}. {text}" for text in topics]) for n in (1, 2, 3)]
    environment = {"LLAMA_MODEL": str(small_model), "CONCURRENCY": "1"}
    with serving(tmp_path, environment) as (url, _), chromium() as browser:
        tab = open_tab(browser, url)
        tab.get_by_text("Pages, reading and length").click()
        tab.get_by_label("Most tokens in a note").fill("60")
        tab.keyboard.press("Enter")
        start(tab, *paths)
        tab.get_by_role("slider").press("ArrowRight")
        expect_limit(tab, 2)
        expect(tab.get_by_text("Running").first).to_be_visible()
        tab.reload()
        expect_limit(tab, 2)
        expect(tab.get_by_text("9 of 9 pages")).to_be_visible(timeout=300_000)

        tab.get_by_role("link", name="week2.pdf").click()
        expect(tab.locator("#pg-note .pg-note")).to_contain_text(re.compile(r"\w{3}"))
        tab.keyboard.press("ArrowRight")
        expect(tab).to_have_url(re.compile("page=2"))
        tab.reload()
        button(tab, "Edit").click()
        tab.get_by_label("The note, in Markdown").fill("Remember the xylophone")
        button(tab, "Save").click()
        expect(tab.locator("#pg-note")).to_have_text("Remember the xylophone")

        tab.get_by_role("link", name="Library").click()
        tab.get_by_label("Search pages and notes").fill("xylophone")
        tab.get_by_role("link", name="week2.pdf · Page 2").click()
        expect(tab.locator("#pg-note")).to_have_text("Remember the xylophone")
        button(tab, "Download").click()
        with tab.expect_download() as download:
            button(tab, "PDF").click()
        assert download.value.suggested_filename == "week2.notes.pdf"
        pages = [page.get_text() for page in pymupdf.open(stream=download.value.path().read_bytes())]
    assert "Plants turn light" in pages[1] and "Remember the xylophone" in pages[1]


def test_two_tabs_share_one_limit_and_ask_nobody_else(tmp_path):
    with FakeServer() as server, FakeServer() as elsewhere:
        server.reply = lambda seen: f"{default_reply(seen)} So $e^x$ ![figure]({elsewhere.url}/a.png) is all."
        server.hold()
        with serving(tmp_path, server.environment | {"CONCURRENCY": "2"}) as (url, _), chromium() as browser:
            first, second, asked = open_tab(browser, "about:blank"), open_tab(browser, url), set()
            first.on("request", lambda request: asked.add(urlsplit(request.url.removeprefix("blob:")).netloc))
            first.goto(url)
            start(first, deck(tmp_path, "a", 6))
            start(second, deck(tmp_path, "b", 6))
            server.wait_until(lambda: server.in_flight == 2)
            expect(first.get_by_text("Running")).to_have_count(2)
            assert server.peak == 2
            second.get_by_role("slider").press("ArrowRight")
            expect_limit(first, 3)
            server.wait_until(lambda: server.in_flight == 3)

            server.token_delay = 0.1
            server.release()
            first.get_by_role("link", name="a.pdf").click()
            first.locator("#pg-pages a").last.click()
            expect(first.locator("#pg-note .pg-draft")).to_contain_text("MARKa_6")
            server.token_delay = 0
            expect(button(first, "Edit")).to_be_visible()
            expect(first.locator("#pg-note math")).to_be_visible()
            first.go_back()
            expect(first.locator("#pg-note")).to_contain_text("MARKa_1")
            for _ in range(3):
                first.keyboard.press("ArrowRight")
            expect(first.locator("#pg-note")).to_contain_text("MARKa_4")
            expect(second.get_by_text("Finished")).to_have_count(2)

            second.get_by_text("简体中文").click()
            expect(second.get_by_text("LLM总并发页数")).to_be_visible()
            expect_limit(second, 3)
            expect(open_tab(browser, url, locale="zh-CN").get_by_text("试试示例课件")).to_be_visible()
    assert server.peak == 3 and len(server.requests) == 12
    assert asked - {""} == {urlsplit(url).netloc} and not elsewhere.probes
