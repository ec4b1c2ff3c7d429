"""Runs passes of an `*-opt` program. Starting it costs as much as twenty cases, so it is given many at once."""

from __future__ import annotations

import bisect
import functools
import itertools
import os
import re
import resource
import signal
import subprocess
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...targets.adapter import UsageError

NO_HEX = "--mlir-print-elementsattrs-with-hex-if-larger=-1"
GENERIC = ["--mlir-print-op-generic", "--mlir-print-local-scope", NO_HEX]
MARKER = "// -----\n"
REPRODUCER = '{{-# external_resources: {{ mlir_reproducer: {{ pipeline: "{}", verify_each: {} }} }} #-}}\n'
NESTED = re.compile(r'^  "builtin.module"\(\) \(\{\n(.*?)^  \}\)', re.MULTILINE | re.DOTALL)
# A chunk costs as much as five programs, but one that fails takes the others of its chunk with it.
MOST_IN_A_CHUNK = 16
TRIVIAL = "func.func @main() { return }\n"
# Seconds and bytes. A batch that takes more goes on after the chunk that it had reached.
BATCH_TIMEOUT, BATCH_MEMORY = 1.5, 1 << 29


class Job(NamedTuple):
    text: str
    pipeline: str


class Outcome(NamedTuple):
    # `done`; `invalid` if the verifier rejects the result; `refused` if it or the pass rejects the input; `crashed`.
    kind: str
    text: str = ""
    message: str = ""


class Chunk(NamedTuple):
    """What a tool reads, and passes or fails, as one. Several jobs with one pipeline each get a module within it."""

    jobs: list[Job]
    verifies: bool = True

    def text(self) -> str:
        text, pipeline = self.jobs[0]
        if len(self.jobs) > 1:
            text, pipeline = "".join(f"module {{\n{job.text}}}\n" for job in self.jobs), f"builtin.module({pipeline})"
        return text + REPRODUCER.format(pipeline, str(self.verifies).lower())

    def jobs_at(self, lines: Sequence[int]) -> list[Job]:
        ends = list(itertools.accumulate(job.text.count("\n") + 2 for job in self.jobs))
        return [self.jobs[place] for place in sorted({bisect.bisect_left(ends, line) for line in lines} - {len(ends)})]

    def results_in(self, output: str) -> list[str]:
        """For each job, or for none."""
        results = NESTED.findall(output) if len(self.jobs) > 1 else [output] * bool(output)
        return results if len(results) == len(self.jobs) else []


class Printed(NamedTuple):
    output: str
    # Each with its line in the chunk.
    errors: list[tuple[int, str]]


def chunks_of(jobs: Sequence[Job], size: int) -> list[Chunk]:
    """A job that has a module of its own stays apart."""
    groups: dict[Any, list[Job]] = {}
    for job in jobs:
        groups.setdefault(job if "builtin.module" in job.text else job.pipeline, []).append(job)
    return [Chunk(group[start : start + size]) for group in groups.values() for start in range(0, len(group), size)]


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
            except subprocess.TimeoutExpired as late:
                return subprocess.CompletedProcess(arguments, -1, (late.output or b"").decode(errors="replace"), "")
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

    def run_chunks(self, chunks: Sequence[Chunk]) -> list[Printed]:
        """Up to one that crashed or hung."""
        texts = [chunk.text() for chunk in chunks]
        arguments = ["--mlir-disable-threading", "--split-input-file", "--run-reproducer", *GENERIC]
        done = self.call(arguments, MARKER.join(texts), is_batch=True)
        outputs = done.stdout.split(MARKER)[: len(chunks) if done.returncode in (0, 1) else -1]
        errors = [(int(line), said[:400]) for line, said in re.findall(r"<stdin>:(\d+):\d+: error: (.*)", done.stderr)]
        results, start = [], 0
        for text, output in zip(texts, outputs):
            end = start + text.count("\n") + 1
            own = [(line - start, said) for line, said in errors if start < line <= end]
            results.append(Printed(output.strip() and output, own))
            start = end
        return results

    def run_all(self, chunks: Sequence[Chunk]) -> list[Printed]:
        """One that crashed or hung has printed nothing."""
        results: list[Printed] = []
        while len(results) < len(chunks):
            results += self.run_chunks(chunks[len(results) :])
            results += [Printed("", [])] * (len(results) < len(chunks))
        return results

    def run_together(self, jobs: Sequence[Job]) -> dict[Job, Outcome]:
        """Those that are left out must be run alone. A crash costs only its own."""
        outcomes: dict[Job, Outcome] = {}
        errors: dict[Job, str] = {}
        chunks = chunks_of(jobs, MOST_IN_A_CHUNK)
        for size in (MOST_IN_A_CHUNK // 2, 1, 1, 1):
            again: list[Chunk] = []
            for chunk, (output, said) in zip(chunks, self.run_all(chunks)):
                first = chunk.jobs[0]
                if not chunk.verifies:
                    if first in errors and first not in outcomes:
                        outcomes[first] = Outcome("invalid" if output else "refused", output, errors[first])
                elif results := chunk.results_in(output):
                    outcomes |= {job: Outcome("done", text) for job, text in zip(chunk.jobs, results)}
                elif len(chunk.jobs) > 1:
                    suspects = chunk.jobs_at([line for line, _ in said])
                    again += [Chunk([job], verifies) for job in suspects for verifies in (True, False)]
                    again += chunks_of([job for job in chunk.jobs if job not in suspects], size if suspects else 1)
                elif said:
                    errors[first] = said[0][1]
                    again += [Chunk([first], False)] * (Chunk([first], False) not in chunks)
            chunks = again
        return outcomes

    def pipelines_for(self, passes: Sequence[str]) -> dict[str, str]:
        """A pass on functions cannot be put on the module, so both are tried. One that takes neither is left out."""
        forms = ["builtin.module({})", "builtin.module(func.func({}))"]
        jobs = [Job(TRIVIAL, form.format(name)) for name in passes for form in forms]
        results = self.run_all([Chunk([job]) for job in jobs])
        found: dict[str, str] = {}
        for place, (job, (output, _)) in enumerate(zip(jobs, results)):
            if output:
                found.setdefault(passes[place // len(forms)], job.pipeline)
        return found
