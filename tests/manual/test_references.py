"""Whatever the Markdown links to or names exists: pages, anchors, commands, flags, settings and functions."""

import pkgutil
import re
import tomllib

import pytest
import typer

from streamclf.cli.main import app
from streamclf.topology.settings import PROPERTY_TABLES, Settings
from tests.manual.pages import PAGES, blocks, prose
from tests.support.paths import ROOT

pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

STREAMCLF = typer.main.get_command(app)
SCRIPTS = "".join(path.read_text("utf-8") for path in (ROOT / "benchmarks").rglob("*.py"))


def code_in(page):
    """Each span of inline code, and each line of a shell block, without comments and substitutions."""
    lines = [line for _, code in blocks(page, "sh") for line in code.replace("\\\n", "").splitlines()]
    return re.findall(r"`([^`]+)`", prose(page)) + [re.sub(r" #.*|\$\(.*?\)", "", line) for line in lines]


def flags_of(command):
    return {"--help", *(flag for each in command.params for flag in each.opts + each.secondary_opts)}


def all_flags(command):
    return flags_of(command).union(*map(all_flags, getattr(command, "commands", {}).values()))


def flags_in(code):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", code))


def test_links(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", prose(target), re.M) if anchor and target.is_file() else []
        anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
        if not target.exists() or (anchor and anchor not in anchors):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_commands_and_flags(page):
    unknown, anywhere = [], all_flags(STREAMCLF)
    for code in code_in(page):
        if code.startswith("--"):
            unknown += [flag for flag in flags_in(code) - anywhere if f'"{flag}"' not in SCRIPTS]
        called = re.findall(r"(?:^|\| )streamclf ([^|<]*)", code)
        # Prose also names a command without the program, as in `models list`.
        for line in called or [code] * (code.split(" ")[0] in STREAMCLF.commands):
            command, words = STREAMCLF, line.split()
            while words and hasattr(command, "commands") and not words[0].startswith("-"):
                if not (command := command.commands.get(words.pop(0))):
                    unknown.append(code)
            if command:
                unknown += [f"{flag} in {code}" for flag in flags_in(line) - flags_of(command)]
    assert unknown == []


def test_settings(page):
    text = page.read_text("utf-8")
    named = re.findall(r"(?:--set |\b[Ss]ettings? `)([a-z_]+)", text)
    named += [name.lower() for name in re.findall(r"STREAMCLF_([A-Z_]+)", text)]
    if page.name != "recipes.md":
        named += [name for _, code in blocks(page, "toml") for name in tomllib.loads(code)]
    if page.name == "settings.md":
        named += re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", text, re.M)))
    known, tables = {*Settings.model_fields, "config"}, tuple(f"{table}_" for table in PROPERTY_TABLES)
    assert [name for name in named if name not in known and not name.startswith(tables)] == []


def test_functions_and_benchmarks(page):
    for name in re.findall(r"`(streamclf\.[\w.]+)\(", prose(page)):
        assert callable(pkgutil.resolve_name(name))
    for name in re.findall(r"python -m (benchmarks[\w.]*\w)", page.read_text("utf-8")):
        assert (ROOT / f"{name.replace('.', '/')}.py").is_file()
