"""A task's name and an agent's text stay text in every format, and no secret is in any."""

import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from phoenix_harbor_fakes.simulator import Agent, Simulator
from tests.analysis.command import refusal, run
from tests.analysis.story import TASKS, scenario

TASK = "<img src=x onerror=a()>[bold]|`x`_y_"
PROMPT = "<script>b()</script> [link](http://x.example) \x1b[2J | ![i](y) **z**"
SECRET = "hunter2-and-more"
OUR_MARKDOWN = {
    "h2",
    "h3",
    "p",
    "strong",
    "code",
    "pre",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    agent = Agent("coder", system_prompt=f"{PROMPT} {SECRET}", kwargs={"api_key": SECRET, "n": 1})
    tasks = [TASK, *TASKS[:5]]
    with Simulator(tmp_path_factory.mktemp("jobs")) as simulator:
        a = simulator.play_sync(scenario("a", tasks=tasks)).folder
        b = simulator.play_sync(scenario("<b>", agent, tasks=tasks, failing=6)).folder
    return {
        "compare": (a, b),
        "history": (simulator.jobs_folder,),
        "bisect": (a, b),
        "fingerprint": (b,),
        "restore": (b,),
    }


@pytest.mark.parametrize("command", ["compare", "history", "bisect", "fingerprint", "restore"])
def test_every_format(commands, command):
    shown = {
        style: run(command, *commands[command], "--format", style).stdout
        for style in ("terminal", "markdown", "html", "json")
    }
    html = Page(shown["html"])
    markdown = Page(MarkdownIt().enable("table").render(shown["markdown"]))

    for text in (shown["terminal"], html.text, markdown.text):
        assert PROMPT.replace("\x1b", "\\x1b") in text
        assert command != "compare" or TASK in text
    assert not html.tags & {"script", "img", "link", "iframe"}
    assert not html.attributes & {"src", "href", "onerror"}
    assert ("svg" in html.tags) == (command in ("compare", "history"))
    assert markdown.tags <= OUR_MARKDOWN
    assert json.loads(shown["json"])
    assert not any(SECRET in text or "\x1b" in text for text in shown.values())


def test_a_report_goes_to_a_file_while_the_answer_is_printed(commands):
    result = run("compare", *commands["compare"], "-o", "out/report.html", "--json")

    assert json.loads(result.stdout)["verdict"] == "regression"
    assert "Task by task" in Path("out/report.html").read_text()
    assert "--format" in refusal("compare", *commands["compare"], "-o", "report.pdf")


def test_neither_help_nor_the_plugin_loads_what_only_reports_need():
    check = (
        "import sys, phoenix_harbor.cli, phoenix_harbor.plugin\n"
        "sys.exit(' '.join({'scipy', 'numpy', 'jinja2'} & sys.modules.keys()) or 0)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
