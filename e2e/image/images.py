"""Images that Buildah builds from a Dockerfile, and unpacks."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Image(NamedTuple):
    root: Path
    entrypoint: list[str]
    environment: list[str]


def buildah(*arguments):
    return subprocess.run(
        ["buildah", *arguments], stdout=subprocess.PIPE, text=True, check=True
    ).stdout.strip()


@contextmanager
def built(name, source, base=None):
    buildah(
        "build",
        "--isolation=chroot",
        "--layers",
        *[f"--build-arg=BASE={base}"] * bool(base),
        f"--tag={name}",
        source,
    )
    config = json.loads(buildah("inspect", "--type=image", name))["OCIv1"]["config"]
    container = buildah("from", "--pull-never", name)
    try:
        yield Image(Path(buildah("mount", container)), config["Entrypoint"], config["Env"])
    finally:
        buildah("rm", container)
