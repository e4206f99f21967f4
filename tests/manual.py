"""The code blocks of the manual, for tests to run."""

import re

import yaml

from tests.shared import ROOT


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def commands(page, heading=None):
    """The shell commands of a page in docs/, or those under one of its headings."""
    text = (ROOT / "docs" / page).read_text()
    if heading:
        _, section = text.split(f"\n## {heading}\n")
        text = section.partition("\n## ")[0]
    return "".join(blocks(text, "sh"))


def documented_objects():
    """(page, object) for each Kubernetes object. A block that shows only a policy's spec is made whole."""
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]):
        text = page.read_text()
        for block in blocks(text, "yaml") + re.findall(r"(?ms)<<EOF\n(.*?)^EOF$", text):
            for item in yaml.safe_load_all(block):
                if "kind" in item:
                    yield page.name, item
                elif list(item) == ["spec"]:
                    yield page.name, _policy(item["spec"])


def _policy(spec):
    selectors = [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "frontend"}]
    kind = {"apiVersion": "smartprop.io/v1alpha1", "kind": "SmartPropagationPolicy"}
    return {**kind, "metadata": {"name": "fragment"}, "spec": {"resourceSelectors": selectors, **spec}}
