"""A Dask cluster whose workers each have a network namespace and a core of their own. It needs root, and iproute2."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

DASK = Path(sys.executable).with_name("dask")
SUBNET = "10.213.7"
BRIDGE = "isoclass0"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True, capture_output=True)


@contextmanager
def cluster_of_hosts(worker_count: int) -> Iterator[str]:
    """Start a scheduler on a bridge, and a worker on each of so many hosts behind it. Give the scheduler's address."""
    from distributed import Client

    address = f"tcp://{SUBNET}.1:8786"
    cores = sorted(os.sched_getaffinity(0))
    with ExitStack() as stack:

        def start(*words: object) -> None:
            process = stack.enter_context(subprocess.Popen([*map(str, words), "--no-dashboard"], **QUIET))
            stack.callback(process.kill)

        ip(f"link add {BRIDGE} type bridge")
        stack.callback(ip, f"link delete {BRIDGE}")
        ip(f"address add {SUBNET}.1/24 dev {BRIDGE}")
        ip(f"link set {BRIDGE} up")
        start(DASK, "scheduler", "--host", f"{SUBNET}.1", "--dashboard-address", f"{SUBNET}.1:0")
        for number in range(worker_count):
            host = f"isoclass-{number}"
            ip(f"netns add {host}")
            stack.callback(ip, f"netns delete {host}")
            ip(f"link add {host} master {BRIDGE} up type veth peer name eth0 netns {host}")
            stack.callback(ip, f"link delete {host}")
            ip(f"-n {host} address add {SUBNET}.{number + 2}/24 dev eth0")
            ip(f"-n {host} link set eth0 up")
            ip(f"-n {host} link set lo up")
            on_its_core = ["ip", "netns", "exec", host, "taskset", "-c", cores[number % len(cores)]]
            start(*on_its_core, DASK, "worker", address, "--nthreads", 1, "--no-nanny", "--memory-limit", 0)
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(worker_count, timeout=60)
        yield address
