"""Files as people save them, and the limits on them."""

import json
import subprocess
import sys

import pytest
import yaml

from smartprop.api.errors import InputError
from smartprop.sources.files.dumps import read_member
from smartprop.sources.files.manifests import read_manifests
from smartprop.sources.files.reader import MAX_FILE_BYTES
from smartprop.sources.files.yaml_loader import MAX_DEPTH
from tests.cli.running import SHOP, smartprop, web

TEXT = SHOP.read_text()
OBJECTS = list(yaml.safe_load_all(TEXT))
HELM = "".join(
    f"---\n# Source: shop/templates/{n}.yaml\n{part}" for n, part in enumerate(["", *TEXT.split("---")])
)
ANCHORED = TEXT.replace("matchLabels: {", "matchLabels: &l {").replace(
    "labels: {app: frontend}", "labels: {<<: *l}"
)
STRANGERS = [
    {"apiVersion": "batch.example.com/v1alpha1", "kind": "Job", "metadata": {"name": "other"}},
    {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {8080: "=", True: "x"}},
    {"apiVersion": "example.com/v1", "kind": "AllowList", "metadata": {"name": "a"}, "items": {"a": "b"}},
]


@pytest.fixture
def read(tmp_path):
    def read(content, name="in.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_manifests([tmp_path / name], "default").objects

    return read


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (HELM, "in.yaml"),
        (ANCHORED, "in.yml"),
        (yaml.safe_dump_all([*STRANGERS, *OBJECTS]), "in"),
        (yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": OBJECTS}), "in.yaml"),
        (TEXT.replace("\n", "\r\n").encode("utf-16"), "in.yaml"),
        (TEXT.replace("  selector:\n", "  x: [&a 1, &a 2, *a]\n  selector:\n"), "in.yaml"),
        (json.dumps(OBJECTS).encode("utf-16"), "in.JSON"),
        ("\r\n".join(json.dumps(item, indent=4) for item in OBJECTS).encode("utf-8-sig"), "in.json"),
    ],
    ids=["helm", "anchors", "strangers", "list", "powershell", "anchor again", "array", "stream"],
)
def test_the_same_objects_are_read(read, content, name):
    assert read(content, name) == read(TEXT, "clean.yaml")


def test_a_folder_is_read_without_its_other_files(read, tmp_path):
    expected = read(TEXT)
    (tmp_path / "README.md").write_text("{")
    (tmp_path / "old.yaml").mkdir()
    assert read_manifests([tmp_path], "default").objects == expected
    with pytest.raises(InputError, match=r"old\.yaml: the folder has no"):
        read_manifests([tmp_path / "old.yaml"], "default")


def test_items_of_a_list_may_share_an_anchor(read):
    spec = web()["spec"]
    text = yaml.safe_dump({"kind": "List", "items": [web() | {"spec": spec} for _ in range(2)]})
    assert "*id001" in text
    assert [item.replicas for item in read(text)] == [6, 6]


def test_our_annotations_are_kept_and_karmadas_claims_are_not(read):
    annotations = {"smartprop.io/expected-seconds": "90", "propagationpolicy.karmada.io/name": "old"}
    job = web(kind="Job") | {"apiVersion": "batch/v1"}
    job["metadata"] = {"generateName": "train-", "annotations": annotations}
    first, second = read(yaml.safe_dump_all([job, job]))
    assert (first.expected_seconds, first.claimed_by, first.family) == ("90", "", "train")
    assert first.name != second.name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            json.dumps(web(affinity=[{"nodeAffinity": {}}])),
            "web: spec.template.spec.affinity: must be a mapping",
        ),
        (TEXT.replace("replicas: 6", "replicas: 1:30"), "Deployment frontend: spec.replicas"),
        (TEXT.replace("replicas: 6", "replicas: 2147483648"), "less than or equal to 2147483647"),
        (TEXT.replace("{name: frontend}", "{}", 1), "Deployment in document 2: metadata.name"),
        (
            json.dumps(web(-1) | {"metadata": {"name": "a", "namespace": "b"}}),
            "Deployment b/a: spec.replicas",
        ),
        ("kind: List\nitems: {a: b}", "items must be a list"),
        ("[" * 9 + "]" * 9, "Lists are nested deeper than the limit of 8"),
        (json.dumps(web(kind="Statefulset")), "kind must be written StatefulSet"),
        ("kind: List\nitems: [{kind: node}]", "document 1, item 0: kind: 'node' is not a name"),
        ("a: *b", "undefined alias"),
        ("a: !!int ''", "not YAML or JSON"),
    ],
    ids=lambda value: value[-30:],
)
def test_an_error_names_the_file_the_object_and_the_field(read, text, cause):
    with pytest.raises(InputError, match=r"in\.yaml: ") as refusal:
        read(text)
    assert cause in str(refusal.value)


def test_nesting_is_read_up_to_the_limit(read):
    def nested(depth):
        return "kind: Other\nspec: " + "[" * (depth - 1) + "]" * (depth - 1)

    assert read(nested(MAX_DEPTH)) == []
    with pytest.raises(InputError, match="line 2: nested deeper than the limit of 100"):
        read(nested(MAX_DEPTH + 1))


def doubling(step):
    return "a0: &a0 {k: v}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {step.replace('*', f'*a{n}')}\n" for n in range(200)
    )


EXCESSES = {
    "brackets.yaml": ("[" * 1_000_000, "nest"),
    "dashes.yaml": ("- " * 1_000_000, "nested deeper"),
    "brackets.json": ("[" * 1_000_000, "nested deeper"),
    "chain.yaml": (doubling("[*]"), "nested deeper"),
    "laughs.yaml": (doubling("[*, *]"), "aliases expand"),
    "merges.yaml": (doubling("{<<: [*, *]}"), "aliases expand"),
    "text.yaml": (f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 1000}]", "aliases expand"),
    "digits.yaml": ("a: " + "9" * 1_000_000, "not YAML or JSON"),
    "huge.json": ("", "larger than the limit of 512 MiB"),
}
CAPPED = """
import pathlib, resource, sys
from smartprop.api.errors import InputError
from smartprop.sources.files.reader import read_yaml
resource.setrlimit(resource.RLIMIT_DATA, (100 * 2**20,) * 2)
for name in sys.argv[1:]:
    try:
        read_yaml(pathlib.Path(name), name)
    except InputError as error:
        print(error)
"""


def test_every_excess_is_refused_by_name_within_100_mib(tmp_path):
    for name, (text, _) in EXCESSES.items():
        (tmp_path / name).write_text(text)
    with (tmp_path / "huge.json").open("wb") as sparse:
        sparse.truncate(MAX_FILE_BYTES + 1)
    command = [sys.executable, "-c", CAPPED, *EXCESSES]
    refusals = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    for (name, (_, cause)), refusal in zip(EXCESSES.items(), refusals.splitlines(), strict=True):
        assert refusal.startswith(name) and cause in refusal


def test_a_stream_has_the_same_limit(monkeypatch):
    monkeypatch.setattr("smartprop.sources.files.reader.MAX_FILE_BYTES", len(TEXT) - 1)
    assert "standard input: larger than the limit" in smartprop("plan", text=TEXT).stderr
    assert "only once" in smartprop("plan", text=TEXT, fleet=["--cluster=a=-"]).stderr


def test_a_miscased_kind_in_a_clusters_file_is_not_skipped(tmp_path):
    (tmp_path / "core.yaml").write_text("kind: Resourcequota\nmetadata: {name: small}")
    with pytest.raises(InputError, match="kind must be written ResourceQuota"):
        read_member([tmp_path / "core.yaml"])
