"""Hands a campaign's requests to a Dask cluster. driver/campaign/cluster.cpp is the other side."""

from __future__ import annotations

import importlib
import os
from typing import Any

CONNECT_SECONDS = 15


class ClusterService:
    def __init__(self, address: str) -> None:
        self.address = address
        self.campaign = os.urandom(8).hex()
        # A client has threads, so each child makes its own after the fork.
        self.client: Any = None

    def answer(self, request: list[bytes]) -> list[bytes]:
        verb, folder, command, *message = request
        try:
            # The task is sent by name, so it must be that of the package which the workers have.
            task = importlib.import_module("irvet.cluster_job").serve
            self.client = self.client or importlib.import_module("distributed").Client(
                self.address, timeout=CONNECT_SECONDS
            )
            threads = sum(self.client.nthreads().values()) if verb == b"connect" else None
            if threads == 0:
                return [b"lost", b"the cluster has no worker"]
            outcome: list[bytes] = self.client.submit(
                task, self.campaign, folder, command, b"".join(message), pure=False
            ).result()
        except ModuleNotFoundError as error:
            return [
                b"lost",
                f"the module '{error.name}' is missing; irvet[dask] must be installed here and on each worker".encode(),
            ]
        except Exception as error:
            return [b"lost", f"{type(error).__name__}: {error}".splitlines()[0].encode()]
        return [b"threads", str(threads).encode()] if threads and outcome[0] == b"reply" else outcome
