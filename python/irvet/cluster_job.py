"""What a Dask worker runs: it keeps one job of the campaign for each of its threads, and passes requests to it."""

from __future__ import annotations

import socket
import subprocess
import sys
import tempfile
import threading

from .worker.protocol import read_frame, write_frame

IDLE_SECONDS = 30


class Job:
    def __init__(self, campaign: str, folder: bytes, command: bytes) -> None:
        self.campaign = campaign
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.channel, theirs = socket.socketpair()
        with theirs:
            arguments = [sys.executable.encode(), b"-m", b"irvet", *command.split(b"\0")]
            self.process = subprocess.Popen(
                arguments, cwd=folder, stdin=theirs.fileno(), stdout=self.errors, stderr=self.errors
            )
        self.idle = threading.Timer(0, self.close)

    def ask(self, request: bytes) -> bytes | None:
        """None if the job has ended."""
        try:
            with self.channel.makefile("wb") as requests, self.channel.makefile("rb") as replies:
                write_frame(requests, [request])
                reply = read_frame(replies)
            return reply[0] if reply else None
        except OSError:
            return None

    def close(self) -> bytes:
        """Gives its last words."""
        self.channel.close()
        self.process.wait()
        with self.errors:
            self.errors.seek(0)
            return self.errors.read()[-400:].strip().removeprefix(b"irvet: ")


idle_jobs: list[Job] = []
lock = threading.Lock()


def take(wanted: Job | None, campaign: str) -> Job | None:
    with lock:
        job = next((job for job in idle_jobs if job is wanted or job.campaign == campaign), None)
        if job is not None:
            idle_jobs.remove(job)
            job.idle.cancel()
        return job


def retire(job: Job) -> None:
    """The campaign does not say when it ends, since it may be killed."""
    if take(job, ""):
        job.close()


def serve(campaign: str, folder: bytes, command: bytes, request: bytes) -> list[bytes]:
    job = take(None, campaign) or Job(campaign, folder, command)
    reply = job.ask(request)
    if reply is None:
        return [b"died" if request else b"refused", job.close()]
    job.idle = threading.Timer(IDLE_SECONDS, retire, [job])
    job.idle.daemon = True
    with lock:
        idle_jobs.append(job)
        job.idle.start()
    return [b"reply", reply]
