"""The image, and requirements.lock from which it is built. `make lock` brings that up to date."""

import getpass
import os
import pwd
import re
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.shared import ROOT

LOCK = (ROOT / "requirements.lock").read_text()
PIN = re.compile(r"(?m)^([\w.-]+)==(\S+).*\\\n(?: +--hash=sha256:\w{64}.*\n)+((?: +#.*\n)+)")


def test_the_lock_pins_exactly_what_the_project_asks_for():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = {canonicalize_name(r.name): r.specifier for r in map(Requirement, project["dependencies"])}
    direct = [(name, version) for name, version, via in PIN.findall(LOCK) if "(pyproject.toml)" in via]
    assert {name for name, _ in direct} == wanted.keys()
    assert [(name, version) for name, version in direct if version not in wanted[name]] == []


def test_the_lock_holds_only_hashed_pins_and_names_no_place():
    assert [line for line in PIN.sub("", LOCK).splitlines() if not line.startswith("#")] == []
    assert "/" not in LOCK


def test_the_images_user_has_a_name_without_which_kopf_starts_no_watch(monkeypatch):
    settings = re.findall(r"(?m)^ENV (.*)", (ROOT / "Dockerfile").read_text())[-1]
    monkeypatch.setattr(os, "environ", dict(word.split("=") for word in settings.split()))
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert getpass.getuser()
