"""Runs passes of an `*-opt` program. Starting it costs as much as twenty cases, so it is given many at once."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import resource
import signal
import subprocess
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...targets.adapter import UsageError

GENERIC = ["--mlir-print-op-generic", "--mlir-print-local-scope", "--mlir-print-elementsattrs-with-hex-if-larger=-1"]
MARKER = "// -----\n"
REPRODUCER = '{{-# external_resources: {{ mlir_reproducer: {{ pipeline: "{}", verify_each: {} }} }} #-}}\n'
TRIVIAL = "func.func @main() { return }\n"
# Seconds and bytes. A batch that takes more is run program by program, so that the right one is blamed.
BATCH_TIMEOUT, BATCH_MEMORY = 2, 1 << 29


class Job(NamedTuple):
    text: str
    pipeline: str


class Outcome(NamedTuple):
    # `done`; `invalid` if the verifier rejects the result; `refused` if it or the pass rejects the input; `crashed`.
    kind: str
    text: str = ""
    message: str = ""


def first_error(printed: str) -> str:
    found = re.search(r"error: (.*)", printed)
    return (found[1] if found else printed.strip().partition("\n")[0])[:400]


class Tool:
    def __init__(self, path: str) -> None:
        self.path = path
        self.name = os.path.basename(path)

    def call(
        self, arguments: Sequence[str], text: str = "", is_batch: bool = False
    ) -> subprocess.CompletedProcess[str]:
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        variables = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1", "LLVM_DISABLE_CRASH_REPORT": "1"}
        try:
            tool = subprocess.Popen([self.path, *arguments], encoding="utf-8", errors="replace", env=variables, **pipes)
        except OSError as error:
            raise UsageError(f"cannot run {self.path}: {error.strerror}") from error
        with tool:
            try:
                if is_batch:
                    resource.prlimit(tool.pid, resource.RLIMIT_DATA, (BATCH_MEMORY, BATCH_MEMORY))
                printed = tool.communicate(text, BATCH_TIMEOUT if is_batch else None)
            finally:
                tool.kill()
        return subprocess.CompletedProcess(arguments, tool.returncode, *printed)

    @functools.cached_property
    def version(self) -> str:
        found = re.search(r"version (\S+)", self.call(["--version"]).stdout)
        return f"{self.name} on LLVM {found[1]}" if found else self.name

    @functools.cached_property
    def dialects(self) -> list[str]:
        return re.findall(r"\w+", self.call(["--show-dialects"]).stdout.partition(":")[2])

    def passes(self) -> dict[str, tuple[str, list[str]]]:
        """By name: its summary, and its options that are flags."""
        listed: dict[str, tuple[str, list[str]]] = {}
        flags: list[str] = []
        for line in self.call(["--list-passes"]).stdout.splitlines():
            # A long name runs into the dash before its summary.
            if found := re.match(r"  --([\w-]*\w)\s*-\s+(.*)", line):
                listed[found[1]] = found[2], (flags := [])
            elif found := re.match(r"    --([\w-]*\w)\s*- ", line):
                flags.append(found[1])
        if not listed:
            raise UsageError(
                f"{self.path} lists no passes for --list-passes, so it is no *-opt program of MLIR 20 or later"
            )
        return listed

    def read(self, text: str, generic: bool = True) -> Outcome:
        done = self.call(["--mlir-disable-threading", *(GENERIC if generic else GENERIC[1:])], text)
        return Outcome("refused", message=first_error(done.stderr)) if done.returncode else Outcome("done", done.stdout)

    def run_alone(self, job: Job) -> Outcome:
        arguments = ["--mlir-disable-threading", *GENERIC, f"--pass-pipeline={job.pipeline}"]
        done = self.call(arguments, job.text)
        if done.returncode == 0:
            return Outcome("done", done.stdout)
        # A wrapper script reports a signal as a shell does.
        number = -done.returncode if done.returncode < 0 else done.returncode - 128
        if 0 < number < signal.SIGRTMIN:
            if self.read(job.text).kind != "done":
                return Outcome("refused", message="the tool cannot read the input")
            said = re.search(r"Assertion `(.*)' failed|LLVM ERROR: (.*)|UNREACHABLE.*", done.stderr)
            return Outcome("crashed", signal.Signals(number).name, said[0][:300] if said else "")
        unverified = self.call([*arguments, "--verify-each=false"], job.text)
        return Outcome("refused" if unverified.returncode else "invalid", unverified.stdout, first_error(done.stderr))

    def run_chunks(self, jobs: Sequence[Job], verifies: bool) -> list[tuple[str, str]]:
        """The output and the error of each job, up to one that crashed or hung."""
        chunks = [job.text + REPRODUCER.format(job.pipeline, str(verifies).lower()) for job in jobs]
        arguments = ["--mlir-disable-threading", "--split-input-file", "--run-reproducer", *GENERIC]
        with contextlib.suppress(subprocess.TimeoutExpired):
            done = self.call(arguments, MARKER.join(chunks), is_batch=True)
            outputs = done.stdout.split(MARKER)[: len(jobs) if done.returncode in (0, 1) else -1]
            errors = [
                (int(line), message) for line, message in re.findall(r"<stdin>:(\d+):\d+: error: (.*)", done.stderr)
            ]
            results, start = [], 0
            for chunk, output in zip(chunks, outputs):
                end = start + chunk.count("\n") + 1
                results.append(
                    (output.strip() and output, next((said for line, said in errors if start < line <= end), "")[:400])
                )
                start = end
            return results
        return []

    def run_together(self, jobs: Sequence[Job]) -> dict[Job, Outcome]:
        """Those that are left out must be run alone. A crash costs only its own."""
        outcomes: dict[Job, Outcome] = {}
        failed: dict[Job, str] = {}
        rest = list(jobs)
        while len(rest) > 1 and (results := self.run_chunks(rest, True)):
            outcomes |= {job: Outcome("done", output) for job, (output, _) in zip(rest, results) if output}
            failed |= {job: error for job, (output, error) in zip(rest, results) if error and not output}
            rest = rest[len(results) + 1 :]
        for (job, error), (output, _) in zip(failed.items(), self.run_chunks(list(failed), False) if failed else ()):
            outcomes[job] = Outcome("invalid" if output else "refused", output, error)
        return outcomes

    def pipelines_for(self, passes: Sequence[str]) -> dict[str, str]:
        """A pass on functions cannot be put on the module, so both are tried. One that takes neither is left out."""
        forms = ["builtin.module({})", "builtin.module(func.func({}))"]
        jobs = [Job(TRIVIAL, form.format(name)) for name in passes for form in forms]
        results: list[tuple[str, str]] = []
        while len(results) < len(jobs):
            results += self.run_chunks(jobs[len(results) :], True)
            results += [("", "")] * (len(results) < len(jobs))
        found: dict[str, str] = {}
        for place, (job, (output, _)) in enumerate(zip(jobs, results)):
            if output:
                found.setdefault(passes[place // len(forms)], job.pipeline)
        return found
