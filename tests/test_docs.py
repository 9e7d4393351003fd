"""The manual's examples run, its links lead somewhere, and its commands and options exist."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import click
import pytest

from spamfilter.cli.main import program

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", "corpora/README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))]
RECIPES = sorted(str(file.relative_to(ROOT)) for file in ROOT.glob("docs/recipes/**/*") if file.is_file())
BLOCK = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```")
CALL = re.compile(r"""(?m)(?:^[ \t]*|\$ |[|;&] |-- |bin/)spamfilter ([^|;&>#\n]+)""")


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(text):
    """Each command in a console block, with the lines shown under it."""
    for language, block in BLOCK.findall(text):
        if language == "console":
            for example in re.split(r"(?m)^\$ ", block.replace("\\\n", ""))[1:]:
                command, *shown = example.splitlines()
                yield command, shown


def first_absent(shown, output):
    """The first line that is not in the output after those before it. Spacing is free, and `...` is any text."""
    lines = (" ".join(line.split()) for line in output.splitlines())
    for wanted in filter(str.strip, shown):
        pattern = ".*".join(map(re.escape, " ".join(wanted.split()).split("...")))
        if pattern != ".*" and not any(re.fullmatch(pattern, line) for line in lines):
            return wanted
    return None


def anchors(text):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", text))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def first_unknown(call):
    """The first word after `spamfilter` that should name a command or an option, and does not."""
    command, words = program, iter(word.strip("[]…,\"'") for word in call.split())
    for word in words:
        context = click.Context(command, help_option_names=["-h", "--help"])
        options = {name: one for one in command.get_params(context) for name in (*one.opts, *one.secondary_opts)}
        if re.match(r"--?[a-z]", word):
            if not (option := options.get(word.partition("=")[0])):
                return word
            if not option.is_flag and "=" not in word:
                next(words, None)
        elif isinstance(command, click.Group):
            if not re.fullmatch("[a-z-]+", word):  # A placeholder such as COMMAND, or a path.
                break
            if not (command := command.get_command(context, word)):
                return word
    return None


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md", "docs/tables.md"])
def test_examples_print_what_the_page_shows(page, tmp_path, db):
    (tmp_path / "corpora").symlink_to(ROOT / "corpora")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "SPAMFILTER_DB": str(db), "HOME": str(tmp_path), "COLUMNS": "80"}
    ours = [(command, shown) for command, shown in examples(read(page)) if CALL.search(command)]
    assert ours
    for command, shown in ours:
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        shell = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(shell, cwd=tmp_path, env=environment, encoding="utf-8", timeout=120, **streams)
        assert done.returncode == 0, f"$ {command}\n{done.stdout}"
        assert first_absent(shown, done.stdout) is None, f"$ {command}\n{done.stdout}"


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", read(page)))
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose):
        place, _, anchor = unquote(link).partition("#")
        target = (ROOT / page).parent / place if place else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(read(target))):
            broken.append(link)
    assert not broken


@pytest.mark.parametrize("page", PAGES + RECIPES)
def test_commands_and_options_exist(page):
    text = read(page).replace("\\\n", "")
    if page.endswith(".md"):
        blocks = ["\n".join(command for command, _ in examples(text))]
        blocks += [block for language, block in BLOCK.findall(text) if language != "console"]
        text = "\n".join(blocks + re.findall(r"`([^`]+)`", BLOCK.sub("", text).replace("\n", " ")))
    else:
        text = "\n".join(re.findall(r"bin/spamfilter .*", text))
    assert not [(word, call) for call in CALL.findall(text) if (word := first_unknown(call))]


def test_the_python_example_runs(db, monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, attempted = doctest.testfile("docs/python.md", module_relative=False, globs={"store": db}, encoding="utf-8")
    assert (failed, attempted > 5) == (0, True)


def test_these_checks_notice_mistakes():
    assert first_unknown("--db DIR table predict a.csv b.csv --target=Y [--alpha X]") is None
    assert first_unknown("--db DIR scna inbox") == "scna"
    assert first_unknown("scan inbox --target Y") == "--target"
    assert first_absent(["one", "...", "took ... s"], "one\ntwo\ntook  3 s") is None
    assert first_absent(["two", "one"], "one\ntwo") == "one"
