"""CPU time and peak memory of the commands on large files, and on files beyond the limits."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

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


def deployment(replicas):
    spec = {"replicas": replicas, "template": {"spec": pod_spec(3)}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}


def write_files():
    files = {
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
    process = subprocess.Popen(
        [sys.executable, "-m", "smartprop", *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
    )
    said = process.stderr.read().decode().strip()[-90:]
    _, status, used = os.wait4(process.pid, 0)
    seconds, code = used.ru_utime + used.ru_stime, os.waitstatus_to_exitcode(status)
    print(f"{title:28}{seconds:6.2f} s {used.ru_maxrss / 1024:5.0f} MiB  exit {code}  {said}", flush=True)


def main():
    fleet = [f"--cluster=c{number}=member.json" for number in range(CLUSTERS)]
    measure("--help", "--help")
    write_files()
    for name in ("deep.yaml", "aliases.yaml", "huge.yaml"):
        measure(name, "plan", "-f", name, fleet[0])
    for name in ("large.json", "large.yaml"):
        measure(f"fleet, {name} {Path(name).stat().st_size / 1e6:.1f} MB", "fleet", f"--cluster=a={name}")
    measure("fleet", "fleet", *fleet)
    measure("explain", "explain", "-f", "web.json", *fleet)
    measure("plan, what if", "plan", "-f", "web.json", "--lose=c0", "--scale=web=1000", *fleet)
    measure("explain, two billion", "explain", "-f", "billions.json", *fleet)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
