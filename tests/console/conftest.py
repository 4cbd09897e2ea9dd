import pytest

from tests.console.pages import chromium

DESKTOP = {"viewport": {"width": 1280, "height": 800}}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a console in a browser profile of its own. An error in a page's script fails the test."""
    contexts, errors = [], []

    def open_page(console, page="review", annotator="lin", locale="en-US", **options):
        context = browser.new_context(locale=locale, **DESKTOP | options)
        contexts.append(context)
        context.set_default_timeout(120_000)
        if annotator:
            context.add_init_script(f"localStorage['streamclf.annotator'] ??= {annotator!r}")
        tab = context.new_page()
        tab.on("pageerror", lambda error: errors.append(error.stack))
        tab.on("dialog", lambda dialog: (errors.append(f"a page opened {dialog.type}"), dialog.dismiss()))
        tab.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        tab.on("request", lambda asked: asked.url.startswith(console.url) or errors.append(asked.url))
        tab.goto(f"{console.url}/#{page}")
        return tab

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
