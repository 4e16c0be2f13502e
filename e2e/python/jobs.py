"""Reads a job from each line of standard input, and prints its result on a line.

driver_test.go defines both.
"""

import json
import sys
import traceback
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any


@dataclass
class Job:
    url: str
    api: str
    stream: bool
    azure: bool
    key: str
    headers: dict[str, str]
    params: dict[str, Any]


@dataclass
class Result:
    final: object = None
    deltas: str = ""
    status: str = ""
    error: str = ""


def serve(run: Callable[[Job], Result]) -> None:
    for line in sys.stdin.buffer:
        try:
            result = run(Job(**json.loads(line)))
        except Exception:  # noqa: BLE001 (the test reports it)
            result = Result(error=traceback.format_exc())
        print(json.dumps(asdict(result)), flush=True)
