"""Prints the installed release's public names, arguments and flags, one a line."""

import importlib
import inspect

COMMANDS = ("learn", "adapt", "classify", "eval", "compare", "inspect", "kernel", "distill")


def flags(name):
    return importlib.import_module(f"prior_ssvm.cli.{name}_command").command.params


def _members(name, item):
    yield name
    if inspect.isclass(item) and issubclass(item, BaseException):
        return
    if inspect.isclass(item):
        for key, member in vars(item).items():
            if not key.startswith("_"):
                yield from _members(f"{name}.{key}", member)
    if inspect.isfunction(item) or hasattr(item, "get_params"):
        for place, parameter in enumerate(inspect.signature(item).parameters.values()):
            yield f"{name}({parameter.name}=)"
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                yield f"{name}({parameter.name} at {place})"


def surface():
    for module in map(importlib.import_module, ("prior_ssvm", "prior_ssvm.sklearn")):
        for name in module.__all__:
            lines = _members(f"{module.__name__}.{name}", getattr(module, name))
            yield from (line for line in lines if "_request" not in line)  # scikit-learn's own
    for name in COMMANDS:
        for parameter in flags(name):
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"ssvm-{name} {flag}"
                choices = getattr(parameter.type, "choices", ())
                yield from (f"ssvm-{name} {flag} {choice}" for choice in choices)


if __name__ == "__main__":
    print(*surface(), sep="\n")
