"""Prints the doubt that covers a difference in each of some results that eager leaves open."""

import torch

from irvet.families.own.adapter import Comparing
from irvet.families.torch.comparison import compare
from irvet.families.torch.forms import Form

NAN = float("nan")
functional = torch.nn.functional
CASES = [
    (lambda x: x.abs().view(torch.int32), torch.tensor([NAN]), torch.tensor([4.0])),
    (lambda x: x**x, torch.tensor([40]), torch.tensor([3])),
    (
        lambda x: functional.conv1d(torch.ones(1, 1, 1), x, padding=1).nan_to_num(),
        torch.tensor([[[NAN, 1]]]),
        torch.ones(1, 1, 2),
    ),
    (
        lambda x: functional.interpolate(x, size=2, mode="linear")[..., :1].nan_to_num(),
        torch.tensor([[[1, NAN]]]),
        torch.ones(1, 1, 2),
    ),
    (lambda x: torch.addmm(torch.ones(1), x, x, alpha=0).nan_to_num(), torch.tensor([[NAN]]), torch.ones(1, 1)),
    (
        lambda x: functional.interpolate(x, size=(1, 1), mode="bilinear"),
        torch.tensor([[[[1, 4]]]], dtype=torch.uint8),
        torch.tensor([[[[1.0, 4]]]]),
    ),
]

for function, *examples in CASES:
    for example in examples:
        before, after = (Form(None, [example], each) for each in (function, lambda x, f=function: -f(x) - 1))
        seen, _ = compare(before, before, after, Comparing())
        print(next(each.doubt or "convicts" for each in seen if each.differs))


def angle_of(step):
    return Form(None, [torch.tensor([-0.0])], lambda x: torch.atan2(step(x), torch.tensor(-1.0)))


# The sign of a computed zero is open, and that of an input is not.
for original, result in ((lambda x: x + 0, torch.clone), (torch.relu, torch.abs), (torch.clone, torch.abs)):
    seen, _ = compare(angle_of(original), angle_of(original), angle_of(result), Comparing())
    print("convicts" if any(each.convicts() for each in seen) else "acquits")

# Both scalars are rounded, and 200 is a multiple of the first.
for divisor in (0.1, 0.7):
    before = Form(None, [torch.tensor([200])], lambda x, by=divisor: x % by)
    seen, _ = compare(before, before, Form(None, before.examples, lambda x: x * 0.0), Comparing())
    print("convicts" if any(each.convicts() for each in seen) else "acquits")


def negated(x):
    return -x * 0.5


def negated_as_float(x):
    return -x.float() * 0.5


# A decomposition may mend a wrap of eager's on the way to a float, but not bring one in.
for original, result in ((negated, negated_as_float), (negated_as_float, negated)):
    before = Form(None, [torch.tensor([2], dtype=torch.uint8)], original)
    seen, _ = compare(before, before, Form(None, before.examples, result, has_wide_reference=True), Comparing())
    print("convicts" if any(each.convicts() for each in seen) else "acquits")
