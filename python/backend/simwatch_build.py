"""Maturin's build backend, told where libclang is, so that a build needs only cargo and `cc`.

The bindings for FMUs are generated from C headers. That takes libclang, which comes as a build
requirement, and the compiler's own headers, which do not come with it.
"""

import importlib.util
import os
import shlex
import subprocess

from maturin import (
    build_editable,
    build_sdist,
    build_wheel,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]


def _point_at_libclang() -> None:
    package = importlib.util.find_spec("clang")
    if "LIBCLANG_PATH" in os.environ or package is None or package.origin is None:
        return
    os.environ["LIBCLANG_PATH"] = os.path.join(os.path.dirname(package.origin), "native")
    if os.name == "posix":
        compiler = shlex.split(os.environ.get("CC") or "cc")
        headers = subprocess.check_output([*compiler, "-print-file-name=include"], text=True)
        given = os.environ.get("BINDGEN_EXTRA_CLANG_ARGS", "")
        os.environ["BINDGEN_EXTRA_CLANG_ARGS"] = (
            f"{given} -idirafter {shlex.quote(headers.strip())}"
        )


_point_at_libclang()
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"
