"""Drives a Jupyter kernel for the benchmark.

Prints the seconds until its first result and the kernel's pid, then, for each line
read, the seconds that one evaluation takes inside this process.
"""

import sys
import time

from jupyter_client.manager import KernelManager


def evaluate() -> None:
    messages: list[dict] = []
    client.execute_interactive("1+1", store_history=False, output_hook=messages.append)
    results = [m["content"]["data"] for m in messages if m["msg_type"] == "execute_result"]
    assert results == [{"text/plain": "2"}]


start = time.perf_counter()
manager = KernelManager(transport="ipc")
manager.start_kernel()
client = manager.client()
client.start_channels()
client.wait_for_ready()
evaluate()
print(time.perf_counter() - start, manager.provisioner.pid, sep="\n", flush=True)

for _ in sys.stdin:
    start = time.perf_counter()
    evaluate()
    print(time.perf_counter() - start, flush=True)
manager.shutdown_kernel(now=True)
