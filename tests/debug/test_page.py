"""The page, and the text for terminals, with users' text that looks like markup and commands."""

import io
import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from rich.console import Console

import sot

MARKUP = "</div><script>document.title='run'</script><img src=x>[bold]\x1b[2J"
SOURCE = f"""\
def f(x, table):
    y = x * table[{MARKUP!r}]  # {MARKUP}
    if y.sum() > 0:
        y = y + np.sin(y)
    return g(y, x.astype(">f8"))
def g(y, foreign):
    z = y - foreign
    return z
"""


@pytest.fixture
def report(tmp_path):
    path, scope = tmp_path / "<i>&'a\".py", {"np": np}
    path.write_text(SOURCE)
    exec(compile(SOURCE, str(path), "exec"), scope)
    sot.symbolic_translate(scope["f"])(np.ones(3), {MARKUP: np.ones(3)})
    return sot.explain(scope["f"], np.ones(3), {MARKUP: np.ones(3, "f4")})


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def check_page(text):
    page = Parsed(text)
    assert not {"script", "img", "i", "link"} & {tag for tag, _ in page.tags}
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)
    assert "<script>document.title='run'</script>" in page.text and "<i>&'a\".py" in page.text
    return page


def test_the_page_is_whole_and_users_text_stays_text(report):
    page = check_page(report.to_html())
    check_page(report._repr_html_())
    states = [attributes.get("class") for tag, attributes in page.tags if tag == "div"]
    assert {"captured", "break", "plain"} <= set(states)
    assert [tag for tag, _ in page.tags].count("svg") == len(report.graphs)
    assert all(guard.text in page.text for guard in report.guards)


def test_a_terminal_gets_colour_and_no_commands_of_the_users(report):
    out = io.StringIO()
    Console(file=out, force_terminal=True, color_system="standard", soft_wrap=True).print(report)
    assert "\x1b[1m" in out.getvalue() and "\x1b[2J" not in out.getvalue()
    assert "[bold]" in out.getvalue() and "\x1b" not in str(report)


def test_a_long_graph_is_cut_short_unless_verbose():
    def f(x):
        for _ in range(25):
            x = np.sin(x) + x
        return x

    report = sot.explain(f, np.ones(3))
    assert "and 20 more" in str(report) and "t49 = " in report.to_text(verbose=True)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_reads_it_the_same_way(report, tmp_path, monkeypatch):
    monkeypatch.delenv("LD_PRELOAD", raising=False)  # Chromium hangs under a sanitizer
    page = tmp_path / "report.html"
    page.write_text(report.to_html())
    offline = "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"
    options = ["--headless", "--disable-gpu", f"--user-data-dir={tmp_path}/profile"]
    options += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *options, *offline, "--dump-dom", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    check_page(shown)
    assert "<title>sot explain</title>" in shown
