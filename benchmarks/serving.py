"""Puts `matchwise serve` under load, on loopback. Each request is one QQP pair.

throughput  32 clients, against the server and against the same model behind a FastAPI route that does not batch
overload    requests at ten times the rate that the server has just shown, whether or not earlier ones are answered
kill        kill -9 amid changes to an FAQ, and then a count of the acknowledged entries that are missing
"""

import argparse
import asyncio
import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import psutil
from machine import add_data_option, hardware

from matchwise import FAQ, read_pairs

CLIENTS = 32
KILLS = 4
UNBATCHED = """
import sys, fastapi, uvicorn
from matchwise import Matcher
app, matcher = fastapi.FastAPI(), Matcher.from_pretrained(sys.argv[1])
app.get("/health")(lambda: "ok")
@app.post("/v1/match")
def match(body: dict):
    return {"results": matcher.predict(body["pairs"])}
uvicorn.run(app, port=int(sys.argv[-1]), log_level="warning")
"""
SERVE = ["-m", "matchwise", "serve"]


@asynccontextmanager
async def started(*arguments: str) -> AsyncIterator[tuple[psutil.Process, aiohttp.ClientSession]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Progress bars would slow the unbatched route.
    environment = os.environ | {"TQDM_DISABLE": "1"}
    with subprocess.Popen([sys.executable, *arguments, "--port", str(port)], env=environment) as process:
        try:
            connector, patience = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(total=600)
            async with aiohttp.ClientSession(
                f"http://127.0.0.1:{port}", connector=connector, timeout=patience
            ) as client:
                while process.poll() is None:
                    with suppress(aiohttp.ClientError):
                        (await client.get("/health")).release()
                        break
                    await asyncio.sleep(0.5)
                yield psutil.Process(process.pid), client
        finally:
            process.kill()


async def ask(client: aiohttp.ClientSession, pair: list[str]) -> tuple[int, float]:
    start = time.perf_counter()
    async with client.post("/v1/match", json={"pairs": [pair]}) as response:
        await response.read()
        return response.status, time.perf_counter() - start


async def pairs_a_second(client: aiohttp.ClientSession, pairs: list[list[str]]) -> float:
    async def one_client(left: Iterator[list[str]]) -> None:
        for pair in left:
            if (status := (await ask(client, pair))[0]) != 200:
                raise RuntimeError(f"the server answered {status}")

    start, left = time.perf_counter(), iter(pairs)
    await asyncio.gather(*(one_client(left) for _ in range(CLIENTS)))
    return len(pairs) / (time.perf_counter() - start)


async def throughput(model: str, pairs: list[list[str]], rounds: int) -> dict[str, Any]:
    """The servers take turns to go first. Their CPU time shows how much other programs have disturbed the rates."""
    async with started(*SERVE, model) as batched, started("-c", UNBATCHED, model) as plain:
        arms = [("batched", *batched), ("unbatched", *plain)]
        rates, cpu_seconds, loads = defaultdict(list), defaultdict(list), []
        for _, _, client in arms:
            await pairs_a_second(client, pairs[:4])
        for _ in range(rounds):
            for name, process, client in arms:
                before = sum(process.cpu_times()[:2])
                rates[name].append(await pairs_a_second(client, pairs))
                cpu_seconds[name].append(sum(process.cpu_times()[:2]) - before)
            arms.reverse()
            loads.append(psutil.getloadavg()[0])
    ratios = np.divide(rates["batched"], rates["unbatched"]).tolist()
    return {"pairs_a_second": rates, "ratios": ratios, "cpu_seconds": cpu_seconds, "load_averages": loads}


async def overload(model: str, pairs: list[list[str]], seconds: int, max_queue: int) -> dict[str, Any]:
    async with started(*SERVE, model, "--max_queue", str(max_queue)) as (process, client):
        rate, sent, megabytes = 10 * await pairs_a_second(client, pairs), [], []
        start = time.perf_counter()
        for number, pair in zip(range(int(rate * seconds)), itertools.cycle(pairs)):
            await asyncio.sleep(start + number / rate - time.perf_counter())
            sent.append(asyncio.create_task(ask(client, pair)))
            if number % int(rate * seconds / 10) == 0:
                megabytes.append(process.memory_info().rss // 10**6)
        by_status = defaultdict(list)
        for status, waited in await asyncio.gather(*sent):
            by_status[status].append(waited)
    waits = {
        status: {"requests": len(times), "median_p99_longest_seconds": np.percentile(times, [50, 99, 100]).tolist()}
        for status, times in by_status.items()
    }
    return {
        "requests_a_second": rate,
        "by_status": waits,
        "megabytes_over_time": megabytes,
        "load_average": psutil.getloadavg()[0],
    }


async def kill(folder: Path) -> dict[str, Any]:
    FAQ.build([{"questions": ["How can I pay?"]}, {"questions": ["Where is my parcel?"]}], folder, tune=False)
    acknowledged, numbers = set(), itertools.count()

    async def write(client: aiohttp.ClientSession) -> None:
        with suppress(aiohttp.ClientConnectionError, aiohttp.ClientPayloadError):
            for number in numbers:
                async with client.put(
                    f"/v1/entries/{number}", json={"questions": [f"Is item {number} sold?"]}
                ) as reply:
                    reply.raise_for_status()
                    acknowledged.add(str(number))

    for seconds in np.random.default_rng(0).uniform(1, 3, KILLS):
        async with started(*SERVE, "--faq", str(folder)) as (process, client):
            writers = asyncio.gather(*(write(client) for _ in range(8)))
            await asyncio.sleep(seconds)
            process.kill()
            await writers
    missing = acknowledged - {entry.id for entry in FAQ.open(folder).entries()}
    return {"kills": KILLS, "acknowledged": len(acknowledged), "missing": len(missing)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["throughput", "overload", "kill"])
    parser.add_argument("--model", default="ready-en")
    parser.add_argument("--pairs", type=int, default=128, help="how many requests measure a rate")
    parser.add_argument("--rounds", type=int, default=4, help="how many times each server's throughput is measured")
    parser.add_argument("--seconds", type=int, default=120, help="how long the overload lasts")
    parser.add_argument("--max_queue", type=int, default=256, help=f"the overloaded server's, at least {CLIENTS}")
    add_data_option(parser)
    options = parser.parse_args()
    rows = read_pairs(options.data / "qqp/dev.tsv").select(range(options.pairs))
    pairs = [[row["text_a"], row["text_b"]] for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        tasks = {
            "throughput": lambda: throughput(options.model, pairs, options.rounds),
            "overload": lambda: overload(options.model, pairs, options.seconds, options.max_queue),
            "kill": lambda: kill(Path(folder, "bot")),
        }
        print(json.dumps({"hardware": hardware(), options.task: asyncio.run(tasks[options.task]())}, indent=1))


if __name__ == "__main__":
    main()
