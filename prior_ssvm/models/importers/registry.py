"""Which importer reads a model, by its first line. Each is a module with read(blocks, path)."""

import re
from collections.abc import Callable
from importlib import import_module

from ...data.blocks import Block
from ...system.errors import DataError
from ..linear import LinearModel

_IMPORTERS = {
    r"SVM-HMM Version V3\.1[0-9]": "svm_hmm",
    r"SVM-multiclass Version V2\.[12][0-9]": "svm_multiclass",
    r"SVM-light Version V[56]\.[0-9]+": "svm_light",
    r"solver_type \S+": "liblinear",
    r"svm_type \S+": "libsvm",
}
_REFUSALS = {
    r"SVM-\S+ Version .*": "this version's layout is not known",
    r"version: [0-9]+": "a CRF++ model is not a max-margin model; retrain with its --template",
    r"#mdl#.*": "a Wapiti model is not a max-margin model; retrain from its data",
    r"FILEHEADER = \{": "a CRFsuite model is not a max-margin model; retrain from its data",
}


def _first_line(first: Block) -> str:
    return first.text[:200].partition(b"\n")[0].decode(errors="replace").strip()


def is_foreign_model(first: Block) -> bool:
    return any(re.fullmatch(pattern, _first_line(first)) for pattern in (*_IMPORTERS, *_REFUSALS))


def importer_for(first: Block, path: str) -> Callable[[list[Block], str], LinearModel]:
    line = _first_line(first)
    for pattern, importer in _IMPORTERS.items():
        if re.fullmatch(pattern, line):
            return import_module(f".{importer}", __package__).read
    causes = (cause for pattern, cause in _REFUSALS.items() if re.fullmatch(pattern, line))
    raise DataError(
        next(causes, "this is not a model file; are the arguments in the right order?"), path, 1
    )
