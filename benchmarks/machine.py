"""What a measurement runs on: the hardware, the precision, the commit and the folder of data."""

import argparse
import os
import platform
import subprocess
from pathlib import Path

import torch

_INSTRUCTIONS = ("avx2", "avx512f", "avx512_vnni", "avx_vnni", "avx512_bf16", "amx_int8", "amx_bf16")


def hardware() -> dict[str, object]:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    fields = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    return {
        "cpu": fields.get("model name", platform.machine()),
        "instructions": [name for name in _INSTRUCTIONS if name in fields.get("flags", "").split()],
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "torch": torch.__version__,
    }


def commit() -> str:
    """That of this checkout, from which the installed matchwise is taken to come."""
    command = ["git", "-C", str(Path(__file__).parent), "rev-parse", "--short", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def add_data_option(parser: argparse.ArgumentParser) -> None:
    data = os.environ.get("MATCHWISE_DATA")
    parser.add_argument("--data", type=Path, default=data, required=data is None, help="the folder of real data")


def add_precision_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bf16", action="store_true", help="train in mixed precision, where the hardware has bf16")


def precision_flags(bf16: bool) -> dict[str, bool]:
    # transformers allows bf16 on a CPU only when told that the CPU is meant.
    return {"bf16": True, "use_cpu": not torch.cuda.is_available()} if bf16 else {}
