"""What the manual names must exist."""

import re

import pytest
import typer

import edgefault
from edgefault.cli import COMMANDS, build_app
from tests.docs.manual import BLOCK, PAGES, ROOT, commands

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    def is_broken(file, anchor):
        target = page.parent / file if file else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))
    tools = re.findall(r"\btools/[\w/]+(?:\.py)?", page.read_text(encoding="utf-8"))
    assert [link for link in links if is_broken(*link)] == []
    assert [tool for tool in tools if not (ROOT / tool).exists()] == []


@each_page
def test_commands_parse(page):
    for program, *words in commands(page):
        if program == "edgefault":
            command = typer.main.get_command(build_app())
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            command.make_context(program, words)


def test_the_reference_has_every_command():
    listed = re.findall(
        r"^\| `([a-z][a-z-]*) ", (ROOT / "docs/commands.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert set(listed) == set(COMMANDS)


def test_the_reference_has_the_models_public_calls():
    named = set(re.findall(r"^\| `(?:edgefault|model)\.(\w+)", prose(ROOT / "docs/python.md"), re.MULTILINE))
    assert {"fit", "load", "predict", "adapt"} <= named
    model = edgefault.load("arc")
    assert [name for name in named if not hasattr(edgefault, name) and not hasattr(model, name)] == []
