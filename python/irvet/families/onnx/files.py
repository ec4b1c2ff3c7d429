"""Models that are not one binary file."""

from __future__ import annotations

import importlib.util
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...targets.adapter import Untranslatable, UsageError

LARGEST_FILE = 2**31 - 1


def tensors_in(message: Any) -> Iterator[Any]:
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from tensors_in(each)


def with_external_data(data: bytes, files: dict[str, Path | bytes]) -> bytes:
    """irvet has found the files, and checked each tensor's place in them."""
    if importlib.util.find_spec("onnx") is None:
        raise UsageError("a model with external data takes onnx; install that, or give another --python")
    import onnx

    if len(data) + sum(len(f) if isinstance(f, bytes) else f.stat().st_size for f in files.values()) > LARGEST_FILE:
        raise Untranslatable("with its external data the model is over 2 GB, which is more than a target is given")
    model = onnx.load_from_string(data)
    for tensor in tensors_in(model):
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            continue
        entries = {entry.key: entry.value for entry in reversed(tensor.external_data)}
        file = files[entries["location"]]
        with io.BytesIO(file) if isinstance(file, bytes) else file.open("rb") as stream:
            stream.seek(int(entries.get("offset", 0)))
            tensor.raw_data = stream.read(int(entries.get("length", -1)))
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return bytes(model.SerializeToString())


def parsed(text: bytes, extension: str) -> bytes:
    import onnx

    form = onnx.serialization.registry.get_format_from_file_extension(extension)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return bytes(onnx.load_from_string(text, form or "protobuf").SerializeToString())
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise UsageError(f"onnx {onnx.__version__} cannot read it as a model: {reason}") from error
