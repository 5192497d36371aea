"""The HTML page, in a real browser."""

import shutil
from pathlib import Path

import font_roboto
import pytest
from playwright.sync_api import sync_playwright

import dumpgraph
from dumpgraph.diagram.elements import Font
from dumpgraph.layout.fonts import measure_span
from tests.support import build_graph, build_special_names_graph, format_residual_blocks

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def blocks_page():
    return dumpgraph.render(build_graph(*format_residual_blocks(30)), "html", dumpgraph.Options(detail="compact"))


@pytest.fixture
def open_page(browser, tmp_path):
    """Open a page, and check afterwards that it made no request and logged no error."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: events.append(request.url))
    page.on("pageerror", events.append)
    page.on("console", lambda message: events.append(message.text))
    path = tmp_path / "page.html"

    def load_page(data):
        path.write_bytes(data)
        page.goto(path.as_uri())
        return page

    yield load_page
    page.close()
    assert events == [path.as_uri()]


def get_figure_bounds(page):
    return page.locator(".figure:visible").bounding_box()


def test_search_inside_repeat(open_page, blocks_page):
    page = open_page(blocks_page)
    page.keyboard.press("/")
    page.keyboard.type("BLOCK17_up")
    page.keyboard.press("Enter")
    details = page.inner_text("#details")
    for expected in (
        "block17_up",
        "fully_connected",
        "128",
        "8×16",
        "block17_up_linearity_weights",
        "model.prototext:71",
    ):
        assert expected in details
    assert page.input_value("#copy") == "18"
    assert "Linear 16" in page.text_content(".selected")


def test_page_opens_on_panels(open_page):
    page = open_page(dumpgraph.render(build_graph(*format_residual_blocks(30)), "html"))
    assert page.get_attribute(".figure:visible", "data-detail") == "panels"
    page.fill("#search", "block17_down")
    page.keyboard.press("Enter")
    assert "Feed-forward" in page.text_content(".selected")
    assert page.input_value("#copy") == "18"


def test_input_link(open_page, blocks_page):
    page = open_page(blocks_page)
    page.locator(".figure:visible [data-node]", has_text="Linear 8").click()
    assert page.inner_text("#details h2") == "block0_down"
    page.click("#details button:text('block0_act')")
    assert page.inner_text("#details h2") == "block0_act"


def test_pan_and_zoom(open_page, blocks_page):
    page = open_page(blocks_page)
    start = get_figure_bounds(page)
    page.mouse.move(100, 300)
    page.mouse.down()
    page.mouse.move(140, 300)
    page.mouse.up()
    assert get_figure_bounds(page)["x"] == pytest.approx(start["x"] + 40)
    page.keyboard.press("ArrowRight")
    assert get_figure_bounds(page)["x"] == pytest.approx(start["x"] - 20)
    page.keyboard.press("+")
    assert get_figure_bounds(page)["width"] == pytest.approx(start["width"] * 1.25, rel=1e-3)
    page.keyboard.press("0")
    assert get_figure_bounds(page) == start
    page.mouse.wheel(0, -200)
    page.wait_for_function(
        f"() => document.querySelector('.figure').getBoundingClientRect().width > {start['width'] + 9}"
    )


def test_tab_navigation(open_page, blocks_page):
    page = open_page(blocks_page)
    page.focus("#canvas")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert page.locator(".selected:focus").count() == 1


def test_outline_and_summary(open_page, blocks_page):
    page = open_page(blocks_page)
    assert page.locator("[data-node]:visible").count() == 4
    page.click("button:text('Outline')")
    assert page.locator("[data-node]:visible").count() == 2
    page.click("#show-summary")
    assert "7,680" in page.inner_text("#summary")


def test_dark_color_scheme(open_page, blocks_page):
    page = open_page(blocks_page)
    colors = (
        "() => [getComputedStyle(document.body).backgroundColor, getComputedStyle(document.querySelector('text')).fill]"
    )
    light = page.evaluate(colors)
    page.emulate_media(color_scheme="dark")
    assert light[0] == "rgb(255, 255, 255)"
    assert not set(light) & set(page.evaluate(colors))


def test_names_stay_text(open_page):
    page = open_page(dumpgraph.render(build_special_names_graph(), "html"))
    page.fill("#search", "onerror")
    page.click("#matches button")
    assert page.inner_text("#details h2") == "</script><img/onerror=f()>"
    assert page.locator("img").count() == 0


def test_text_widths_match_browser(browser):
    page = browser.new_page()
    path = Path(font_roboto.font_directory, "Roboto-Bold.ttf")
    text = "Conv 3×3, stride 2 · Ωжé ≥ 1–9"
    script = """async ([bytes, text]) => {
        document.fonts.add(await new FontFace("packaged", new Uint8Array(bytes)).load());
        const context = document.createElement("canvas").getContext("2d");
        context.font = "2048px packaged";
        context.fontKerning = "none";
        return context.measureText(text).width;
    }"""
    expected = page.evaluate(script, [list(path.read_bytes()), text])
    page.close()
    assert measure_span((text, Font(2048, "", is_bold=True))) == pytest.approx(expected, rel=1e-3)


def test_text_fits_its_node_in_any_font(open_page, blocks_page):
    page = open_page(blocks_page)
    page.add_style_tag(content="text { font-family: monospace }")
    script = """() => [...document.querySelectorAll(".figure:not([hidden]) [data-node] text")].map(
        (text) => text.parentNode.firstChild.getBBox().width - text.getBBox().width)"""
    assert min(page.evaluate(script)) > 0
