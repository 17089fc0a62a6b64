"""Builds each csrc/FOLDER/NAME.pyx as prior_ssvm._native.NAME; pyproject.toml has the rest."""

import os
import shutil
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCES = Path("csrc")
HEADERS = sorted(SOURCES.glob("*/*.h"))
STAGE = Path("build/cython")
PACKAGE = STAGE / "prior_ssvm" / "_native"
CHECKED = os.environ.get("PRIOR_SSVM_SANITIZE") == "1"

# Without contraction into fused multiply-adds, every vector width rounds alike.
COMPILE_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-pthread"]
LINK_FLAGS = ["-pthread"]
if CHECKED:
    SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    COMPILE_FLAGS += ["-O1", "-g1", "-fno-wrapv", *SANITIZERS]
    LINK_FLAGS += SANITIZERS


def stage_sources() -> list[Path]:
    """Cython resolves a cimport by package path, so it gets the sources laid out as one package."""
    PACKAGE.mkdir(parents=True, exist_ok=True)
    for folder in (PACKAGE, PACKAGE.parent):
        (folder / "__init__.py").touch()
    for source in [*SOURCES.glob("*/*.pyx"), *SOURCES.glob("*/*.pxd")]:
        shutil.copy2(source, PACKAGE)
    return [PACKAGE / source.name for source in sorted(SOURCES.glob("*/*.pyx"))]


def module(source: Path) -> Extension:
    return Extension(
        f"prior_ssvm._native.{source.stem}",
        [str(source)],
        include_dirs=sorted({str(header.parent) for header in HEADERS}),
        depends=[str(header) for header in HEADERS],
        extra_compile_args=COMPILE_FLAGS,
        extra_link_args=LINK_FLAGS,
    )


# One shared copy of Cython's memoryview code, which would otherwise be most of every module.
RUNTIME = module(PACKAGE / "_runtime.c")

setup(
    ext_modules=cythonize(
        [RUNTIME, *map(module, stage_sources())],
        shared_utility_qualified_name=RUNTIME.name,
        include_path=[str(STAGE)],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
        },
        quiet=True,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
