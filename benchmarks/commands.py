"""Time and peak memory of the commands, on small files, large ones and those beyond the limits."""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from benchmarks.running_fleet import CATCH_ALL, running_fleet

CLUSTERS, NODES, PODS_PER_NODE = 100, 125, 12
CAP = 2**30


def node(name):
    status = {"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"}}
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
        "status": status,
    }


def pod_spec(number):
    requests = {"cpu": f"{250 * (1 + number % 5)}m", "memory": f"{1 + number % 7}Gi"}
    return {"containers": [{"name": "app", "image": "app", "resources": {"requests": requests}}]}


def dump(nodes):
    pods = [
        {"kind": "Pod", "metadata": {"name": f"pod-{number}", "namespace": "others"}}
        | {"spec": pod_spec(number) | {"nodeName": f"node-{number % nodes}"}}
        for number in range(nodes * PODS_PER_NODE)
    ]
    return {"kind": "List", "items": [*(node(f"node-{number}") for number in range(nodes)), *pods]}


def deployment(replicas, name="web", size=3):
    spec = {"replicas": replicas, "template": {"spec": pod_spec(size)}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def deployments(count):
    return [deployment(1 + number % 9, f"app{number}", number) for number in range(count)]


def karmada_policies(count):
    def named(name):
        selectors = [each | {"name": name} for each in CATCH_ALL["spec"]["resourceSelectors"]]
        spec = CATCH_ALL["spec"] | {"resourceSelectors": selectors}
        return CATCH_ALL | {"kind": "PropagationPolicy", "metadata": {"name": name}, "spec": spec}

    return yaml.dump_all(map(named, (f"app{number}" for number in range(count))), Dumper=yaml.CSafeDumper)


def scenario(clusters, nodes, adds):
    draw = random.Random(0)

    def size(cores):
        return {"cpuMilli": int(1000 * cores), "memoryMi": int(1024 * cores * draw.choice([2, 4, 8]))}

    workloads = [
        size(draw.choice([0.25, 1, 2, 4])) | {"replicas": draw.randint(1, 8)} for _ in range(2 * adds)
    ]
    return {
        "clusters": {f"c{n}": [size(draw.choice([8, 16, 32])) | {"nodes": nodes}] for n in range(clusters)},
        "history": workloads[:adds],
        "events": [each | {"add": f"app{number}"} for number, each in enumerate(workloads[adds:])],
    }


def write_files():
    files = {
        "small.json": json.dumps(dump(10), indent=4),
        "apps10.json": json.dumps(deployments(10)),
        "apps1000.json": json.dumps(deployments(1000)),
        "policies10.yaml": karmada_policies(10),
        "policies5000.yaml": karmada_policies(5000),
        "small-0.json": json.dumps(scenario(5, 20, 100)),
        "large-0.json": json.dumps(scenario(100, NODES, 1000)),
        "member.json": json.dumps(dump(NODES), indent=4),
        "large.json": json.dumps(dump(10 * NODES), indent=4),
        "large.yaml": yaml.dump(dump(10 * NODES), Dumper=yaml.CSafeDumper),
        "web.json": json.dumps(deployment(40)),
        "billions.json": json.dumps(deployment(2_000_000_000)),
        "deep.yaml": "- " * 1_000_000,
        "aliases.yaml": "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "huge.yaml": "",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    os.truncate("huge.yaml", 2**40)


def measure(title, *arguments):
    started = time.monotonic()
    process = subprocess.Popen(
        [sys.executable, "-m", "smartprop", *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
    )
    said = process.stderr.read().decode().strip()[-90:]
    _, status, used = os.wait4(process.pid, 0)
    seconds, code = time.monotonic() - started, os.waitstatus_to_exitcode(status)
    times = f"{seconds:6.2f} s {used.ru_utime + used.ru_stime:6.2f} s of CPU"
    print(f"{title:34}{times} {used.ru_maxrss / 1024:5.0f} MiB  exit {code}  {said}", flush=True)


def main():
    fleet = [f"--cluster=c{number}=member.json" for number in range(CLUSTERS)]
    small = [f"--cluster=c{number}=small.json" for number in range(3)]
    measure("--help", "--help")
    write_files()
    measure("demo", "demo")
    measure("plan, small", "plan", "-f", "apps10.json", *small)
    measure("explain, small", "explain", "-f", "web.json", *small)
    measure("fleet, small", "fleet", *small)
    measure("assess, small", "assess", *running_fleet(3, 10, 10))
    measure("simulate, small", "simulate", "small-0.json")
    measure("simulate", "simulate", "large-0.json")
    measure("simulate --timed, small", "simulate", "--timed", "--strategy=agent", "small-0.json")
    measure("simulate --timed", "simulate", "--timed", "--strategy=agent", "large-0.json")
    measure("convert, small", "convert", "-f", "policies10.yaml")
    measure("convert", "convert", "-f", "policies5000.yaml")
    measure("plan", "plan", "-f", "apps1000.json", "-o", "json", *fleet)
    for name in ("deep.yaml", "aliases.yaml", "huge.yaml"):
        measure(name, "plan", "-f", name, fleet[0])
    for name in ("large.json", "large.yaml"):
        measure(f"fleet, {name} {Path(name).stat().st_size / 1e6:.1f} MB", "fleet", f"--cluster=a={name}")
    measure("fleet", "fleet", *fleet)
    measure("assess", "assess", *running_fleet(CLUSTERS, NODES, 1000))
    measure("explain", "explain", "-f", "web.json", *fleet)
    measure("plan, what if", "plan", "-f", "web.json", "--lose=c0", "--scale=web=1000", *fleet)
    measure("explain, two billion", "explain", "-f", "billions.json", *fleet)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
