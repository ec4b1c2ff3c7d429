"""PyTorch as a hosted family, and what its targets share."""

from __future__ import annotations

import contextlib
import functools
import io
import logging
import random
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
import torch._export.utils
from torch import fx

from ...targets.adapter import Description, Untranslatable, UsageError
from ..hosted import Made, first_line
from ..hosted_family import HostedFamily
from ..own.adapter import CONVERSION, Comparing, Failure, OwnAdapter
from ..own.outline import outline
from ..own.values import Sighting
from . import EXTENSION, comparison
from .dialects import fakes_of
from .drawing.draft import Aim
from .drawing.mutation import mutate
from .drawing.programs import draw_program
from .drawing.screening import screened
from .drawing.shrinking import shrinking_steps
from .forms import ATEN, CORE, EXPORTED, INDUCTOR, TORCH, Form, converted, form_of
from .graphs import graph_of, program_of
from .inputs import tensors_from
from .lift import DTYPE_NAMES, lift, params_of
from .listing import graph_listing, program_listing
from .lower import LOWERINGS, lower
from .marks import oddities_of, steps_of
from .passes import TorchPass
from .program import Program, Value, parse_program
from .quick_patterns import quick_patterns
from .script import repro_script
from .shaking import Shaker

VERSION = f"torch {torch.__version__.partition('+')[0]}"
USERS_DIALECTS = {each.name: each for each in (TORCH, ATEN, CORE, INDUCTOR, EXPORTED)}
# In characters of its text. A larger one is no seed, and gets no script.
LARGEST_PROGRAM = 1 << 20
SCRIPTED = ("no-crash", "terminates", "well-formed")
COMPARED = (
    "runs",
    "well-typed",
    *(f"same-{each}" for each in "interface dtypes shapes values specials aliasing mutation".split()),
)


def load_exported(file: bytes) -> Form:
    saved = torch.export.load(io.BytesIO(file))
    if saved.example_inputs is None:
        raise UsageError("it was saved without its example inputs")
    module = saved.module(check_guards=False)
    nodes = module.graph.find_nodes(op="placeholder")
    examples = torch.utils._pytree.tree_leaves(saved.example_inputs)
    if not examples or not all(isinstance(each, torch.Tensor) for each in examples):
        raise UsageError("irvet takes only programs whose inputs are tensors")
    examples = [tensor.detach().contiguous() for tensor in examples]
    symbolic = [[dim for dim, size in enumerate(node.meta["val"].shape) if not isinstance(size, int)] for node in nodes]
    module.graph.set_codegen(fx.graph.CodeGen())
    module.recompile()
    try:
        program = program_of(module, examples, keeps_inputs=True)
    except Untranslatable:
        program = None
    return Form(
        program, examples, module, names=[node.name for node in nodes], symbolic=symbolic if any(symbolic) else ()
    )


def load(file: bytes) -> Form:
    return form_of(parse_program(file.decode())) if file.startswith(b'{"values"') else load_exported(file)


def save(form: Form) -> bytes:
    file = io.BytesIO()
    module = graph_of(form.subject)[0] if isinstance(form.subject, Program) else form.module
    torch.export.save(torch.export.export(module, tuple(tensor.clone() for tensor in form.examples)), file)
    return file.getvalue()


def run(form: Form, arrays: list[Any]) -> list[Any]:
    results = comparison.observe(form, tensors_from(arrays, form.examples)).results
    return [result.elements for result in results]


def check(form: Form) -> str | None:
    try:
        for module in form.subject.modules() if isinstance(form.subject, fx.GraphModule) else ():
            if isinstance(module, fx.GraphModule):
                module.graph.lint()
    except RuntimeError as error:
        return first_line(error)
    return None


def show(form: Form) -> str:
    if isinstance(form.subject, Program):
        return "\n".join(program_listing(form.subject))
    if isinstance(form.module, fx.GraphModule):
        return "\n".join(graph_listing(form.module))
    return str(form.module.listing())


def outline_of(form: Form) -> str:
    steps: Sequence[Any] = []
    if isinstance(form.subject, Program):
        steps = steps_of(form.subject)
    elif isinstance(form.module, fx.GraphModule):
        calls = [node.target for node in form.module.graph.nodes if node.op.startswith("call")]
        steps = [(str(getattr(call, "__name__", call)).partition(".")[0], ()) for call in calls]
    return outline(steps, form.content, params_of(form) if form.names is not None else ()).decode()


FAMILY = HostedFamily(
    name="torch",
    extension=EXTENSION,
    operators=list(LOWERINGS),
    lower=lower,
    lift=lift,
    run=run,
    save=save,
    load=load,
    dtypes=[name for name in DTYPE_NAMES.values() if name != "bf16"],
    check=check,
    show=show,
    same=lambda first, second: first is second or first.content == second.content,
    lift_signature=outline_of,
)


def quieten() -> None:
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    # It does nothing after its first call, but takes a third of each export.
    if materialize := getattr(torch._export.utils, "_materialize_cpp_cia_ops", None):
        torch._export.utils._materialize_cpp_cia_ops = functools.cache(materialize)


class TorchAdapter(OwnAdapter):
    def __init__(self, module_name: str, version: str, passes: Iterable[TorchPass], pipeline: list[str]) -> None:
        self.passes = {each.spec.name: each for each in passes}
        specs = [each.spec for each in self.passes.values()]
        # A first call imports much, and a real conversion traces the program several times.
        description = Description(version, specs, pipeline, False, in_python=False, has_own_programs=True, slowness=6)
        super().__init__(module_name, description, FAMILY, self.passes.__getitem__)
        self.name = f"eager {VERSION}"
        self.dialects = {each.dialect.name: each.dialect for each in self.passes.values() if each.dialect}
        self.warm_up()

    def warm_up(self) -> None:
        """What is imported or cached before the worker forks need not be again by each child."""
        program = Program([x := Value(tensor=torch.ones(2)), y := Value(torch.ops.aten.sin.default, [x])], [y])
        form = form_of(parse_program(program.text))
        for dialect in {each.lineage()[0].name: each for each in self.dialects.values()}.values():
            for rehearses in (True, False):
                comparison.compare(form, form, converted(form, dialect, rehearses), Comparing())
        comparison.observe(form, form.examples, Shaker(0, 0))
        fakes_of(form.examples, [[0]])
        for each in self.passes.values():
            _ = each.aim

    def form_for(self, name: str) -> str:
        dialect = self.passes[name].dialect if name in self.passes else None
        return dialect.name if dialect else ""

    def run_pass(self, name: str, before: Made) -> Made:
        if name.startswith(CONVERSION):
            form = converted(before.program, self.dialects[name.removeprefix(CONVERSION)], self.rehearses)
        else:
            with quick_patterns() if self.rehearses else contextlib.nullcontext():
                form = self.passes[name].run(before.program, self.rehearses)
        return before if form is before.program else Made(self.hosted, form)

    def gist_of(self, message: str) -> str:
        return comparison.gist_of(message)

    def draw(self, name: str | None, parent: Form | None, rng: random.Random, ops: int) -> Form:
        if name is not None and (screen := self.passes[name].screen) and (parent is None or rng.random() < 0.7):
            return form_of(screened(screen, self.passes[name].aim, rng))
        if parent is None or parent.program is None:
            return form_of(draw_program(self.passes[name].aim if name is not None else Aim(), rng, ops))
        if name is None:
            spellings = sorted({value.spelling for value in parent.program.calls()} - {""})
            return form_of(mutate(parent.program, Aim(spellings=spellings, traces=0), rng))
        aim = self.passes[name].aim
        try:
            return form_of(mutate(parent.program, aim, rng))
        except Untranslatable:
            return form_of(draw_program(aim, rng, ops))

    def seeds_in(self, file: bytes) -> Iterable[Form]:
        try:
            program = load(file).program
        except Exception as error:
            raise UsageError(f"it cannot be read as {FAMILY.name}: {first_line(error)}") from error
        return (
            [form_of(program.pruned())] if program and program.calls() and len(program.text) <= LARGEST_PROGRAM else []
        )

    def smaller(self, form: Form, structure_only: bool) -> Sequence[Callable[[], Any]]:
        steps = shrinking_steps(form.program, structure_only) if form.program else ()
        return [functools.partial(lambda step: (program := step()) and form_of(program), step) for step in steps]

    def written(self, form: Form) -> tuple[bytes, bytes]:
        return form.content.encode(), outline_of(form).encode()

    def compare(self, original: Form, given: Form, after: Form, comparing: Comparing) -> list[Sighting]:
        return comparison.compare(original, given, after, comparing)[0]

    def impact(self, failure: Failure) -> tuple[bool, list[str]]:
        original, a_pass = self.made(failure.recipe).program, self.passes[failure.passes[-1]]
        needs = oddities_of(original.program) if original.program else []
        if a_pass.usual is None or failure.property in ("no-crash", "terminates", "well-formed"):
            return a_pass.usual is not None, needs
        given = self.pair_of(failure)[1]
        try:
            stock = a_pass.stock_result(given)
            return not stock or any(
                map(Sighting.convicts, self.compare(original, given, stock, failure.comparing))
            ), needs
        except Exception:
            return True, needs

    def files(self, failure: Failure) -> dict[str, str]:
        earlier = failure.recipe.split(b"\0")[2:-1]
        original = self.made(failure.recipe).program
        if earlier or len(failure.passes) != 1 or not original.program or len(original.program.text) > LARGEST_PROGRAM:
            return {}
        if failure.property not in {*SCRIPTED, *COMPARED}:
            return {}
        seen, inputs = None, original.examples
        if failure.property in COMPARED:
            sightings, inputs = comparison.compare(*self.pair_of(failure), failure.comparing)
            seen = next((each for each in sightings if each.convicts() and each.property == failure.property), None)
        heading = (
            f"{self.description.version}: {failure.passes[0] or 'the pass'} breaks {failure.property}\n{failure.detail}"
        )
        script = repro_script(heading, failure, original, self.passes[failure.passes[0]], seen, inputs)
        return {"repro.py": script} if script else {}
