"""The files of a saved model. The program's file names the tensors' file by its digest."""

from __future__ import annotations

import glob
import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...files import arrays, atomic, streams, tagged
from ...files.checkpoints import MODEL_FORMAT, MODEL_VERSION
from ...files.contents import as_tensor
from ...files.streams import reading
from ...nn.parameter import Parameter
from ...program.steps import Input, Program, TensorType
from ...tensor import dtypes, random
from ...tensor.core import Tensor
from ...tensor.functions.protocols import adopt
from . import separate
from .codec import Decoder, encode_region
from .model import Model
from .validation import check_operands

FORMAT, VERSION = "sot.program", 2
_BESIDE = "__model__.json"  # Paddle's name for a program that lies among its separate parameters


def paths_of(prefix: Any) -> tuple[Path, Path]:
    path = atomic.path_of(prefix, "a model's path")
    return path.with_name(f"{path.name}.json"), path.with_name(f"{path.name}.pdiparams")


def _set_aside(tensors_path: Path, digest: str) -> Path:
    """Where the tensors of the earlier model wait until the new program is in place."""
    return tensors_path.with_name(f"{tensors_path.name}.{digest[:16]}.old")


def _role(tensor: Tensor) -> str:
    if tensor is random.STATE:
        return "random state"
    if isinstance(tensor, Parameter):
        return "frozen parameter" if tensor.stop_gradient else "parameter"
    return "buffer"


def _document_of(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    """The program's JSON, which still lacks the digest, and the arrays to store."""
    inputs = []
    stored: dict[str, Any] = {}
    for each, tensor in zip(
        model.program.inputs, [None] * len(model.feeds) + [*model.tensors], strict=True
    ):
        assert each.type is not None
        role, name = "feed" if tensor is None else _role(tensor), each.name
        if tensor is not None and tensor is not random.STATE:
            name += f"#{len(stored)}" * (name in stored)
            stored[name] = tensor._array
        kind = {"dtype": each.type.dtype, "shape": list(each.type.shape)}
        inputs.append({"value": each.value.number, "name": name, "role": role, **kind})
    for entry, keys in zip(inputs, model.keys, strict=False):
        entry["keys"] = keys
    document = {
        "format": FORMAT,
        "version": VERSION,
        "tensors": None,
        "inputs": inputs,
        "body": encode_region(model.program.body),
    }
    return document | {"sha256": _checksum(document)}, stored


def _tensor_chunks(stored: dict[str, Any], document: dict[str, Any]) -> Iterator[bytes]:
    """At their end the document has their digest."""
    if stored:
        digest = hashlib.sha256()
        for chunk in arrays.chunks(stored, {"format": MODEL_FORMAT, "version": MODEL_VERSION}):
            digest.update(chunk)
            yield chunk
        document["tensors"] = {"sha256": digest.hexdigest()}


def _text(document: dict[str, Any], sort_keys: bool = False) -> bytes:
    options: Any = {"separators": (",", ":"), "allow_nan": False, "sort_keys": sort_keys}
    return json.dumps(document, **options).encode()


def _checksum(document: dict[str, Any]) -> str:
    """Of the program, however an editor has laid it out."""
    program = {key: document[key] for key in ("version", "inputs", "body")}
    return hashlib.sha256(_text(program, sort_keys=True)).hexdigest()


def write(model: Model, prefix: Any, separately: bool = False) -> None:
    """Replacing the program's file is the one step at which the new model takes over."""
    program_path, tensors_path = paths_of(prefix)
    document, stored = _document_of(model)
    _program_of(json.loads(_text(document)))  # a model that could not be loaded is not written
    combined, folder = stored, None
    if separately and stored:
        document["tensors"] = {"sha256": separate.digest_of(stored), "separate": True}
        combined, folder = {}, separate.folder_of(program_path, _digest_in(document))
    with (
        atomic.drafted(tensors_path, _tensor_chunks(combined, document)) as tensors_draft,
        atomic.drafted(program_path, [_text(document)]) as program_draft,
        atomic.locked(program_path),
    ):
        if folder is not None:
            separate.write(folder, stored)
        aside = _set_aside(tensors_path, _current_digest(program_path))
        try:
            if tensors_path.is_file() and not aside.exists():
                os.replace(tensors_path, aside)
            if combined:
                os.replace(tensors_draft, tensors_path)
            os.replace(program_draft, program_path)
        except BaseException:
            if program_draft.exists() and aside.exists():
                os.replace(aside, tensors_path)
            raise
        pattern = f"{glob.escape(tensors_path.name)}.{'[0-9a-f]' * 16}.old"
        for stale in tensors_path.parent.glob(pattern):
            stale.unlink(missing_ok=True)
        separate.remove_others(program_path, folder)


def _current_digest(program_path: Path) -> str:
    try:
        return _digest_in(json.loads(program_path.read_bytes()))
    except (OSError, ValueError, LookupError, TypeError):
        return "0" * 64


def _digest_in(document: Any) -> str:
    if not re.fullmatch("[0-9a-f]{64}", digest := document["tensors"]["sha256"]):
        raise ValueError("the digest of its tensors is damaged")
    return str(digest)


def _program_of(document: Any) -> Program:
    tagged.check_version(document, FORMAT, VERSION)
    decoder, inputs = Decoder(document["version"]), []
    for each in document["inputs"]:
        if not all(size is None or (type(size) is int and size >= 0) for size in each["shape"]):
            raise ValueError(f"an input has the shape {each['shape']}")
        kind = TensorType(dtypes.as_dtype(str(each["dtype"]))._numpy.name, tuple(each["shape"]))
        inputs.append(Input(decoder.define(each["value"]), str(each["name"]), kind))
    program = Program(tuple(inputs), decoder.region(document["body"], 1))
    check_operands(program)
    Model(program, ()).check_types()
    if "sha256" in document and document["sha256"] != _checksum(document):
        raise ValueError(
            "its program does not match its checksum, so it is damaged. If you have edited it, "
            'remove its own "sha256"'
        )
    return program


def _read_tensors(digest: str, program_path: Path, tensors_path: Path) -> dict[str, Any]:
    aside = _set_aside(tensors_path, digest)
    with reading(tensors_path), streams.opened(aside if aside.is_file() else tensors_path) as file:
        file.digest = hashlib.sha256()
        stored = arrays.read(file)[0]
        if file.digest.hexdigest() == digest:
            return stored
        raise ValueError(f"it does not match {program_path}: it is damaged, or another model's")


def _read_separate(digest: str, program_path: Path, names: list[str]) -> dict[str, Any]:
    stored = separate.read(folder := separate.folder_of(program_path, digest), names)
    with reading(folder):
        if separate.digest_of(stored) != digest:
            raise ValueError(f"it does not match {program_path}: one of its files is damaged")
    return stored


def _tensor(entry: Any, expected: Input, stored: dict[str, Any]) -> Tensor:
    if (role := entry["role"]) == "random state":
        return random.STATE  # type: ignore[no-any-return]
    if role not in ("parameter", "frozen parameter", "buffer"):
        raise ValueError(f"the input {expected.name} has the role {role!r} here")
    if (array := stored.get(expected.name)) is None:
        raise ValueError(f"its tensor {expected.name} is missing")
    if (found := TensorType(array.dtype.name, array.shape)) != expected.type:
        raise ValueError(f"its tensor {expected.name} is {found}, not {expected.type}")
    tensor: Tensor = as_tensor(array)
    return tensor if role == "buffer" else adopt(Parameter(), tensor._array, role != "parameter")


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


def read(program_path: Path, tensors_path: Path) -> Model:
    """Starts again if a save replaces the files meanwhile."""
    if not program_path.exists() and (within := program_path.with_suffix("") / _BESIDE).is_file():
        program_path = within
    while True:
        before = _stamp(program_path), _stamp(tensors_path)
        try:
            return _read(program_path, tensors_path)
        except ValueError:
            if before == (_stamp(program_path), _stamp(tensors_path)):
                raise


def _refuse_older_format(program_path: Path) -> None:
    older = program_path.with_suffix(".pdmodel")
    if older.is_file() and (older == program_path or not program_path.exists()):
        raise ValueError(
            f"cannot load {older}: it is in Paddle's older format. Convert it to .json by "
            "exporting the model again with Paddle 3. Without its source, load it there under "
            "paddle.pir_utils.OldIrGuard(), and pass it through paddle.pir.translate_to_pir to "
            "paddle.static.save_inference_model; sot's docs/exchange.md has the script"
        )


def _read_paddles(document: Any, program_path: Path, tensors_path: Path) -> Model:
    from ...importer import document as paddles
    from ...importer.translation import check_operations, translate

    with reading(program_path):
        check_operations(block := paddles.parse(document))
        types = paddles.parameter_types(block)
    stored = {}
    if program_path.name == _BESIDE and not tensors_path.is_file():
        stored = separate.read(program_path.parent, types)
        with reading(program_path.parent):
            for name, array in stored.items():
                paddles.check_parameter(name, array, types[name])
    elif types:
        with reading(tensors_path), streams.opened(tensors_path) as file:
            stored = paddles.read_parameters(file, types)
    with reading(program_path):
        program, tensors, fetch_names = translate(block, stored)
    return Model(program, tensors, output_names=fetch_names)


def _read(program_path: Path, tensors_path: Path) -> Model:
    _refuse_older_format(program_path)
    with reading(program_path):
        try:
            document = json.loads(program_path.read_bytes())
        except ValueError as error:
            raise ValueError(f"it is truncated, or is not JSON ({error})") from None
    if isinstance(document, dict) and "base_code" in document:
        return _read_paddles(document, program_path, tensors_path)
    with reading(program_path):
        program = _program_of(document)
        digest = document["tensors"] and _digest_in(document)
        names = [x["name"] for x in document["inputs"] if x["role"] not in ("feed", "random state")]
    if digest and document["tensors"].get("separate"):
        stored = _read_separate(digest, program_path, list(map(str, names)))
    else:
        stored = _read_tensors(digest, program_path, tensors_path) if digest else {}
    with reading(program_path):
        pairs = list(zip(document["inputs"], program.inputs, strict=True))
        feeds = sum(entry["role"] == "feed" for entry, _ in pairs)
        keys = tuple(str(entry.get("keys", "")) for entry, _ in pairs[:feeds])
        tensors = tuple(_tensor(*pair, stored) for pair in pairs[feeds:])
        return Model(program, tensors, keys if any(keys) else ())
