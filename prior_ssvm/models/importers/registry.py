"""Picks a model's importer by its first bytes. Each is a function of (bytes, path)."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from ...system.errors import DataError
from ..linear import LinearModel

_LINE_END = rb"[ \t]*(?:\r|\n|\Z)"
_IMPORTERS = {
    rb"SVM-HMM Version V3\.1[0-9]" + _LINE_END: "svm_hmm.read",
    rb"SVM-multiclass Version V2\.[12][0-9]" + _LINE_END: "svm_multiclass.read",
    rb"SVM-light Version V[56]\.[0-9]+" + _LINE_END: "svm_light.read",
    rb"solver_type \S+" + _LINE_END: "liblinear.read",
    rb"svm_type \S+" + _LINE_END: "libsvm.read",
    rb"version: 1[0-9][0-9]" + _LINE_END: "crfpp.read_text",
    rb"[\x64-\xc7]\0{7}": "crfpp.read_binary",
    rb"#mdl#[0-9]": "wapiti.read",
    rb"FILEHEADER = \{": "crfsuite.read_dump",
    rb"lCRF": "crfsuite.read_binary",
}
_REFUSALS = {
    rb"SVM-\S+ Version |version: [0-9]+" + _LINE_END: "this version's layout is not known",
    # Protocols 2 to 5, and the older ones' way to rebuild an object.
    rb"\x80[\x02-\x05]|ccopy_reg\n": (
        "this is a pickle, which can run code, so it is never opened here. If you trust it and it "
        "holds a sklearn-crfsuite CRF, get the model file out of it in Python: "
        'crf = joblib.load(PATH); shutil.copy(crf.modelfile.name, "model.crfsuite")'
    ),
}


def _first_match(table: dict[bytes, str], head: bytes) -> str | None:
    return next((value for pattern, value in table.items() if re.match(pattern, head)), None)


def _refusal(head: bytes) -> str | None:
    with suppress(zlib.error):  # joblib may compress its pickles so
        head = zlib.decompressobj().decompress(head, 16)
    return _first_match(_REFUSALS, head)


def is_foreign_model(head: bytes) -> bool:
    return bool(_first_match(_IMPORTERS, head) or _refusal(head))


def importer_for(head: bytes, path: str) -> Callable[[bytes, str], LinearModel]:
    importer = _first_match(_IMPORTERS, head)
    if importer is None:
        cause = _refusal(head) or "this is not a model file; are the arguments in the right order?"
        raise DataError(cause, path, 1)

    module, function = importer.split(".")
    return getattr(import_module(f".{module}", __package__), function)
