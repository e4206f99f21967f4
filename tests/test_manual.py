import re

import pytest
from typer.main import get_command

from smartprop.api.published.reference import page
from smartprop.cli.main import app
from smartprop.planner.findings import Reason
from tests.shared import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def test_the_reference_is_what_make_generate_writes():
    assert (ROOT / "docs/reference/api.md").read_text() == page()


def test_every_reason_is_explained():
    text = (ROOT / "docs/reference/reasons.md").read_text()
    assert [reason.name for reason in Reason if f"`{reason.name}`" not in text] == []


def test_the_flags_page_has_every_flag_and_no_other():
    group = get_command(app)
    options = (option for command in (group, *group.commands.values()) for option in command.params)
    flags = {name for option in options for name in (*option.opts, *option.secondary_opts) if "--" in name}
    assert set(re.findall(r"`(--[\w-]+)", (ROOT / "docs/reference/flags.md").read_text())) == flags


@pytest.mark.parametrize("source", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(source):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", source.read_text()):
        target = source.parent / path if path else source
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
