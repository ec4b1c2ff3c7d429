"""The passes of an `*-opt` program."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...targets.adapter import Failed, PassSpec, Untranslatable, UsageError
from ..own.adapter import Comparing
from ..own.values import Sighting
from . import comparison
from .adapter import MlirAdapter, gist_of, installed_tools
from .drawing.defined import USERS
from .drawing.programs import DIALECTS, Aim
from .meaning.defined import DEFINED
from .program import Program
from .tool import Job, Outcome, Tool

FOLDING = "canonicalize"
KEPT_OUTCOMES = 4096
LARGEST_BATCH = 256
# By a part of a pass's name: the operations that it is for, where its words do not say.
FAVOURED = {
    "-named$|-named\\.|decompositions": "conv|pool|matmul|transpose",
    "to-arith": "rescale|mul|avg_pool",
    "to-tensor": "reshape|slice|pad|concat",
    "scf|control-flow": "^(cond_if|if|case|while|while_loop|scatter)$",
    "specialize|morph|categorize": "contraction|elementwise|convolution|pooling",
    "generalize": "matmul|transpose|broadcast|reduce|fill",
    "subset": "_slice",
    "preprocessing$": "gather|scatter|dot|conv|batch_norm",
}
# A full conversion gives up on these, which other passes are to have lowered.
AVOIDED = {
    "^tosa-to-linalg(\\.|$)": "conv|pool|matmul|transpose|cond_if|while|scatter",
    "^tosa-to-linalg-named": "transpose_conv",
}


def aim_for(name: str, dialects: list[str]) -> Aim:
    """The first dialect in a pass's name is the one that it takes. With none there, what fires will tell."""
    known = [rf"\b{re.escape(each).replace('_', '.')}\b" for each in sorted(DEFINED.dialects() - set(DIALECTS))]
    own = re.search("|".join([*DIALECTS, "(tensor|global-opt|dispatch|preprocessing)", *known]), name)
    named = ["linalg" if own[1] else own[0] if own[0] in DIALECTS else USERS.name] if own else []
    words = [word.removesuffix("s") for word in re.split("[-.]", name.partition("-to-")[0]) if len(word) > 2]
    favoured = [each for part, each in FAVOURED.items() if re.search(part, name)] or [f"^{word}" for word in words]
    avoided = next((re.compile(each) for part, each in AVOIDED.items() if re.search(part, name)), None)
    return Aim(
        [each for each in named if each in dialects] or dialects, re.compile("|".join(favoured) or "^$"), avoided
    )


def cost_of(name: str) -> float:
    """A simplifier is hundreds of rewrites, and a pass with a flag mostly repeats the pass without it."""
    return 2 if "." in name else 0.2 if re.search("canonicalize|simplif", name) else 1


class ToolAdapter(MlirAdapter):
    def __init__(self, module_name: str, tool: Tool, group: str, version: str = "") -> None:
        """`group` matches the passes that keep a program's meaning and interface. `PASS.FLAG` has a flag on."""
        self.tool = tool
        summaries = {
            f"{name}{flag and '.'}{flag}": summary
            for name, (summary, flags) in tool.passes().items()
            for flag in ["", *flags]
        }
        self.read_ops_files()
        self.dialects = [name for name in DIALECTS if name in tool.dialects] + [USERS.name] * bool(USERS.drawers)
        if not self.dialects:
            lack = f"{tool.name} has none of the dialects that irvet writes ({', '.join(DIALECTS)})"
            raise UsageError(f"{lack}; define some of its operations with --ops-file")
        self.pipelines: dict[str, str] = {}
        self.find_pipelines([name for name in summaries if re.fullmatch(group, name)])
        specs = [
            PassSpec(name, summary, in_group=name in self.pipelines, cost=cost_of(name))
            for name, summary in summaries.items()
        ]
        super().__init__(module_name, version or tool.version, specs, [FOLDING] * (FOLDING in summaries))
        self.description.cases_at_once = LARGEST_BATCH
        # The batches that are likely to be asked for.
        self.expected: list[list[Job]] = []
        self.outcomes: dict[Job, Outcome] = {}

    def find_pipelines(self, names: list[str]) -> None:
        written = {re.sub(r"\.(.*)", r"{\1=true}", name): name for name in names}
        self.pipelines |= {written[text]: pipeline for text, pipeline in self.tool.pipelines_for(list(written)).items()}

    def job_for(self, name: str, program: Program) -> Job:
        if name not in self.pipelines:
            self.find_pipelines([name])
        if name not in self.pipelines:
            raise Untranslatable(f"{self.tool.name} runs {name} neither on a module nor on a func.func")
        return Job(program.body, self.pipelines[name])

    def readers(self) -> Iterator[Tool]:
        yield self.tool
        yield from (tool for tool in installed_tools() if tool.path != self.tool.path)

    def aim_of(self, name: str) -> Aim:
        return aim_for(name, self.dialects)

    def expect(self, name: str, programs: list[Program]) -> None:
        if len(programs) == 1 and not programs[0].is_shrunk:
            if not self.expected or len(self.expected[-1]) >= LARGEST_BATCH:
                self.expected.append([])
            self.expected[-1].append(self.job_for(name, programs[0]))
            return
        names = dict.fromkeys([name, FOLDING] if FOLDING in self.pipelines else [name])
        self.expected = [*self.expected[-3:], [self.job_for(each, one) for one in programs for each in names], []]

    def outcome_of(self, job: Job) -> Outcome:
        if len(self.outcomes) > KEPT_OUTCOMES:
            self.outcomes = dict(list(self.outcomes.items())[KEPT_OUTCOMES // 2 :])
        batch = next((batch for batch in reversed(self.expected) if job in batch), None)
        if not self.rehearses and batch is None:
            return self.tool.run_alone(job)
        if job not in self.outcomes and batch is not None:
            self.expected.remove(batch)
            self.outcomes |= self.tool.run_together(
                [each for each in dict.fromkeys(batch) if each not in self.outcomes]
            )
        if job not in self.outcomes:
            self.outcomes[job] = self.tool.run_alone(job)
        return self.outcomes[job]

    def folded(self, name: str, program: Program) -> Outcome | None:
        """Most passes run every folder, whose faults are then those of the pass that does nothing else."""
        if name.partition(".")[0] == FOLDING or FOLDING not in self.pipelines:
            return None
        return self.outcome_of(self.job_for(FOLDING, program))

    def transformed(self, name: str, program: Program) -> Program:
        outcome = self.outcome_of(self.job_for(name, program))
        if outcome.kind == "refused":
            raise Untranslatable(f"{self.tool.name} refuses it: {outcome.message}")
        folded = self.folded(name, program) if outcome.kind != "done" else None
        if folded and folded.kind == outcome.kind and gist_of(folded.message) == gist_of(outcome.message):
            raise Untranslatable(f"{FOLDING} alone fails on it alike")
        if outcome.kind == "crashed":
            site = f"{outcome.text} {gist_of(outcome.message)}".strip()
            raise Failed(f"it was killed by {outcome.text}\n{outcome.message}".strip(), site)
        return Program(outcome.text, fault=outcome.message if outcome.kind == "invalid" else None, maker=name)

    def compare(self, original: Program, given: Program, after: Program, comparing: Comparing) -> list[Sighting]:
        seen = super().compare(original, given, after, comparing)
        broken = next((each for each in seen if each.convicts()), None)
        folded = self.folded(after.maker, given) if broken and after.maker else None
        if broken and folded and folded.kind == "done":
            others = comparison.compare(given, Program(folded.text), comparing)
            if any(each.convicts() and each.property == broken.property for each in others):
                return [Sighting(broken.property, detail=f"{FOLDING} alone gives a wrong result too")]
        return seen

    def command_for(self, name: str) -> tuple[str, str]:
        return self.tool.name, self.pipelines[name]
