"""Saves exported programs, and an ONNX model of one."""

import torch


class Net(torch.nn.Module):
    def __init__(self, activation):
        super().__init__()
        torch.manual_seed(0)
        self.conv, self.linear, self.activation = torch.nn.Conv2d(2, 3, 3), torch.nn.Linear(12, 4), activation

    def forward(self, x):
        y = self.linear(self.activation(self.conv(x)).flatten(1))
        return torch.add(y.softmax(-1), -y, alpha=2)


inputs = (torch.randn(2, 2, 4, 4),)
activations = {"silu": torch.nn.functional.silu, "gated": lambda x: x * x.sigmoid(), "relu": torch.relu}
for name, activation in activations.items():
    torch.export.save(torch.export.export(Net(activation).eval(), inputs), f"{name}.pt2")
torch.onnx.export(torch.export.load("silu.pt2"), f="silu.onnx", external_data=False)


class Of(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


of_any_length = {
    "twice": lambda x: x + x,
    "doubled": lambda x: x * 2,
    "capped": lambda x: x.masked_fill((x > 60000) & (x < 61000), 0) * 2,
    "cut": lambda x: x.narrow(0, 0, torch.sym_min(x.shape[0], 50 * x.shape[1] * x.shape[1])) * 2,
}
for name, function in of_any_length.items():
    shapes = ({0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC},)
    torch.export.save(torch.export.export(Of(function), (torch.randn(4, 3),), dynamic_shapes=shapes), f"{name}.pt2")
