"""Damaged input gets an answer or an InputError, and never another exception. FUZZ_ROUNDS asks for more."""

import contextlib
import json
import math
import os
import random
from fractions import Fraction
from pathlib import Path

import pytest
import yaml

from smartprop.api.errors import InputError
from smartprop.api.propagation import Propagation
from smartprop.api.quantity import parse_quantity
from smartprop.api.record import ANNOTATION
from smartprop.cli.input.connection import Connection
from smartprop.cli.input.snapshot import gather
from smartprop.cluster.pools import read_pools
from smartprop.cluster.prices import read_prices
from smartprop.offline.explain.explanation import explain
from smartprop.offline.fleet.capacity import capacities
from smartprop.offline.naming import what_if_of
from smartprop.planner.observe.cycle import Settings
from smartprop.planner.plan import plan
from smartprop.scheduling.scoring.table import Table
from smartprop.simulate.scenarios import read_any_scenario
from smartprop.sources.files.documents import read_documents
from smartprop.sources.files.reader import read_yaml
from smartprop.sources.files.yaml_loader import Loader
from smartprop.sources.prometheus.endpoints import endpoints_from

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SEEDS = range(int(os.environ.get("FUZZ_ROUNDS", "60")))
SEED_FILE = Path(__file__).with_name("fuzz_seed.yaml")
VALUES = [None, True, 0, -1, 0.5, 2**31 - 1, 2**64, 1e308, math.nan, math.inf, "", "0", "x", "9e99", "1e-99"]
VALUES += [
    "%",
    "200%",
    "a/b",
    "\ud800",
    "é" * 300,
    "0000-01-01T00:00:00Z",
    [],
    [[]],
    [{}],
    ["x"],
    {},
    {"x": "y"},
]
TOKENS = [
    *"[]{}:,-&*!|>'\"#%?=.eE9\n\t \0é",
    "---\n",
    "<<: ",
    "&a ",
    "*a",
    "!!binary ",
    "!!set ",
    "!!float ",
    "1e999",
]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def with_other_values(content, rng):
    content = json.loads(json.dumps(content))
    for parent, key in rng.sample(list(places(content)), rng.randint(1, 2)):
        parent[key] = rng.choice(VALUES)
    return json.dumps(content)


def with_other_text(text, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        text = text[:start] + rng.choice(TOKENS) + text[start + rng.choice((0, 1, 5)) :]
    return text


def answer(file):
    snapshot, _ = gather([file], [f"a={file}"], "default", Connection())
    result = plan(snapshot, Table.empty(), Settings(release_in_turns=False, foresight=True))
    reports = [
        *(explain(decision, result.cycle) for decision in result.decisions),
        *capacities(snapshot, 120),
    ]
    json.dumps([report.to_json() for report in reports], allow_nan=False)
    return result


def test_the_seed_is_planned():
    assert [decision.split.total() for decision in answer(SEED_FILE).decisions] == [2, 2]


def test_objects_with_other_values(tmp_path):
    documents = read_yaml(SEED_FILE, "seed")
    for seed in SEEDS:
        (tmp_path / "in.json").write_text(with_other_values(documents, random.Random(seed)))
        with contextlib.suppress(InputError):
            answer(tmp_path / "in.json")


def test_files_with_other_text(tmp_path):
    texts = {"in.yaml": SEED_FILE.read_text().split("---")[1]}
    texts["in.json"] = json.dumps(read_yaml(SEED_FILE, "seed")[-3:])
    for seed in SEEDS:
        for name, text in texts.items():
            (tmp_path / name).write_text(with_other_text(text, random.Random(seed)), encoding="utf-8")
            with contextlib.suppress(InputError):
                list(read_documents(tmp_path / name))


def test_the_loader_reads_what_pyyaml_writes():
    def tree(rng, depth, made):
        if made and rng.random() < 0.2:
            return rng.choice(made)  # Written as an alias.
        if not depth:
            return rng.choice([1, 2.5, True, "", "1", "12:30", "2024-01-01", "a\nb", "é"])
        parts = [tree(rng, rng.randrange(depth), made) for _ in range(rng.randint(0, 3))]
        made.append(rng.choice([parts, dict(zip(("items", "a", "b"), parts, strict=False))]))
        return made[-1]

    for seed in SEEDS:
        rng, made = random.Random(seed), []
        content = {
            "a": tree(rng, 3, made),
            "items": [tree(rng, 4, made) for _ in range(3)],
            "b": tree(rng, 2, made),
        }
        assert yaml.load(yaml.safe_dump(content, default_flow_style=seed % 2).encode(), Loader) == content


def test_scenarios_and_endpoints_with_other_values(tmp_path):
    size, file = {"cpuMilli": 1000, "memoryMi": 1024, "gpu": 0}, tmp_path / "in.json"
    fleet = {"name": "s", "clusters": {"a": [size | {"nodes": 2}]}}
    endpoint = {
        "url": "http://localhost:9090",
        "cluster": "a",
        "tenant": "t",
        "caFile": str(file),
        "timeoutSeconds": 1,
    }
    samples = [
        (read_any_scenario, fleet | {"events": [size | {"add": "w", "replicas": 1}, {"remove": "w"}]}),
        (read_any_scenario, fleet | {"speeds": {"a": 1}, "jobs": [size | {"duration": 5, "release": 1}]}),
        (lambda path: endpoints_from([], path, {}), {"endpoints": [endpoint]}),
    ]
    for parse, sample in samples:
        file.write_text(json.dumps(sample))
        assert parse(file)
        for seed in SEEDS:
            file.write_text(with_other_values(sample, random.Random(seed)))
            with contextlib.suppress(InputError):
                parse(file)


def test_annotations_and_arguments_with_other_text():
    snapshot, _ = gather([SEED_FILE], [f"a={SEED_FILE}"], "default", Connection())

    def memory(text):
        return Propagation(name="p", spec={}, annotations={ANNOTATION: text}).record

    samples = [
        (parse_quantity, "12.5Mi", ValueError),
        (read_prices, "cpu=0.04, nvidia.com/gpu=2.5", ValueError),
        (read_pools, '[{"allocatable": {"cpu": "4"}, "maxNodes": 3, "labels": {"a": "b"}}]', ValueError),
        (memory, '{"version": 1, "uid": "u", "step": {"before": {"a": 1}, "awaits": {}}}', ()),
        (lambda text: what_if_of([], [text], "default", snapshot), "default/Deployment/web=12", InputError),
        (lambda text: endpoints_from([text], None, {}), "a=https://[::1]:9090/path", InputError),
    ]
    for parse, sample, refusal in samples:
        assert parse(sample)
        for seed in SEEDS:
            with contextlib.suppress(refusal):
                parse(with_other_text(sample, random.Random(seed)))


def test_every_spelling_of_a_quantity_has_its_value():
    scales = {"": 1, "m": Fraction(1, 1000), "u": Fraction(1, 10**6), "e3": 1000, "E-2": Fraction(1, 100)}
    scales |= {suffix: 1000**power for power, suffix in enumerate("kMGTPE", 1)}
    scales |= {f"{suffix}i": 1024**power for power, suffix in enumerate("KMGTPE", 1)}
    for seed in SEEDS:
        rng = random.Random(seed)
        number = rng.choice(["{}", "+{}", "0{}", "{}.", ".{}", "{0}.{0}"]).format(rng.randrange(1000))
        for suffix, scale in scales.items():
            assert parse_quantity(number + suffix) == Fraction(number) * scale
