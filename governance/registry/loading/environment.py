"""Choosing where a model runs: here, or in an environment rebuilt from its requirements."""

import platform
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, get_args

import yaml
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from uv import find_uv_bin

from governance.errors import InputError
from governance.registry.loading.runners import LoadError, Runner, run_here, run_in_worker

Environment = Literal["auto", "current", "model"]

# MLflow lists these for many models, but they take no part in a prediction.
PLUMBING = re.compile(
    r"mlflow.*|cloudpickle|skops|joblib|threadpoolctl|psutil|packaging|setuptools|pip|wheel|pyarrow|cffi|lz4"
    r"|defusedxml|importlib-.*|typing-extensions|pytz|tzdata|matplotlib|graphviz|ipython|dask|distributed"
)
# Their arithmetic stays the same within a major release.
STEADY = ("numpy", "scipy", "pandas")


def start(root: Path, pyfunc: dict[str, Any], choice: Environment, stack: ExitStack) -> tuple[Runner, str]:
    """The running model, which `stack` will stop, and its environment in words."""
    if choice not in get_args(Environment):
        raise InputError(f"environment must be one of {', '.join(get_args(Environment))}; got {choice!r}.")
    requirements = root / "requirements.txt"
    if not requirements.exists():
        requirements.write_text("\n".join(_conda_requirements(root)))
    unmet = list(differences(requirements))
    python = ".".join(str(pyfunc.get("python_version", platform.python_version())).split(".")[:2])
    if python != ".".join(platform.python_version_tuple()[:2]):
        # Pickled functions are bytecode, which does not carry over.
        pickled = any(b"CodeType" in path.read_bytes() for path in root.rglob("*.pkl"))
        unmet.append((f"Python {python} (here {platform.python_version()})", pickled))
    reasons = [words for words, matters in unmet if matters]
    if choice == "current" or (choice == "auto" and not reasons):
        try:
            # Python would take the modules of one model for those of the next.
            shares_names = pyfunc.get("code")
            runner = (
                stack.enter_context(run_in_worker(root, [sys.executable, "-P"]))
                if shares_names
                else run_here(root)
            )
            return runner, "the current environment" + _listed(reasons, ", though the model asks for ")
        except LoadError:
            if choice == "current" or not unmet:
                raise
            reasons = [words for words, _ in unmet]
    command = [find_uv_bin(), "run", "--quiet", "--no-project", "--isolated", "--python", python]
    command += ["--directory", str(root)]  # requirements may name wheels among the model's files
    command += ["--with-requirements", str(requirements), "python", "-I"]
    runner = stack.enter_context(run_in_worker(root, command))
    return runner, "the model's own environment, rebuilt from its requirements" + _listed(reasons, ": ")


def _listed(reasons: list[str], lead: str) -> str:
    return lead + ", ".join(reasons) if reasons else ""


def _conda_requirements(root: Path) -> list[str]:
    """Early MLflow releases wrote only conda.yaml."""
    conda = root / "conda.yaml"
    dependencies = yaml.safe_load(conda.read_text()).get("dependencies", []) if conda.exists() else []
    return next(
        (each["pip"] for each in dependencies if isinstance(each, dict) and "pip" in each), ["mlflow"]
    )


def differences(requirements: Path) -> Iterator[tuple[str, bool]]:
    """Each requirement that is not met here, in words, and whether that can change a prediction."""
    for line in requirements.read_text().splitlines():
        line = re.sub(r"(^|\s)(#|--hash).*|\\$", "", line).strip()
        if included := re.fullmatch(r"-[rc]\s*([\w.-]+)", line):
            yield from differences(requirements.with_name(included[1]))
        elif line and not line.startswith("--"):
            try:
                requirement = Requirement(line)
            except InvalidRequirement:  # a wheel or a repository, whose address may hold a secret
                yield "a package given by its location", True
                continue
            if requirement.marker is None or requirement.marker.evaluate():
                yield from _difference(requirement)


def _difference(requirement: Requirement) -> Iterator[tuple[str, bool]]:
    name, wanted = canonicalize_name(requirement.name), requirement.specifier
    matters = not PLUMBING.fullmatch(name)
    try:
        here = Version(metadata.version(name))
    except metadata.PackageNotFoundError:
        yield f"{name}{wanted} (not installed here)", matters
        return
    if not wanted.contains(here, prereleases=True):
        same_major = all(each.version.split(".")[0] == str(here.major) for each in wanted)
        yield f"{name}{wanted} (here {here})", matters and not (name in STEADY and same_major)
