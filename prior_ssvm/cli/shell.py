"""How every command meets the shell: errors, warnings, exit codes and progress."""

import os
import re
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any

import click

from .. import __version__
from ..system.errors import DataError, DataWarning, OptionError, gathered_warnings
from ..system.output import is_standard_output, write_text
from .signals import EndRequest, die_of
from .topics import write_options

# Control characters but for the tab and the line feed, and the marks that reorder a line.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def printable(text: str) -> str:
    """Escape control characters, since users' text may not steer the terminal."""
    if text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say(f"warning: {message}")


def _say(line: str) -> None:
    with suppress(OSError):  # a lost log is no reason to lose the work
        if bars := sys.modules.get("tqdm"):
            bars.tqdm.write(printable(line), file=sys.stderr)
        else:
            print(printable(line), file=sys.stderr)


def _show_all_help(ctx: click.Context, param: click.Parameter, is_given: bool) -> None:
    if is_given:
        ctx.meta["help_all"] = True
        click.echo(ctx.get_help())
        ctx.exit()


class Command(click.Command):
    """A command that heeds signals, and turns our errors into a line and an exit status."""

    def __init__(self, *args: Any, everyday: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._everyday = everyday.split()
        taken = {name for parameter in self.params for name in parameter.opts}
        names = [name for name in ("-h", "-?", "--help") if name not in taken]
        self.context_settings = {"help_option_names": names, "max_content_width": 100}
        click.version_option(__version__, message="%(prog)s %(version)s")(self)
        click.option(
            "--help-all",
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=_show_all_help,
            help="Show every option and exit.",
        )(self)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_options(ctx, formatter, self._everyday, ctx.meta.get("help_all", False))

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "reconfigure"):
                stream.reconfigure(errors="backslashreplace")

        try:
            ctx.obj = EndRequest()
            with ctx.obj.heeded(), warnings.catch_warnings():
                warnings.simplefilter("default", DataWarning)
                warnings.showwarning = _show_warning
                with gathered_warnings():
                    super().invoke(ctx)
                    sys.stdout.flush()
                return
        except OptionError as error:
            raise click.UsageError(printable(str(error)), ctx) from None
        except BrokenPipeError:
            die_of(signal.SIGPIPE)
        except (DataError, ArithmeticError) as error:
            _say(str(error))
        except MemoryError as error:
            _say(f"out of memory: {error}".removesuffix(": "))
        except OSError as error:
            _say(f"{error.filename or '<stdout>'}: {error.strerror or error}")
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the exit tries to flush it again
        ctx.exit(1)


class Console:
    """Results go to standard output, unless a file needs it. The rest goes to standard error."""

    def __init__(self, verbosity: int, *outputs: str | None) -> None:
        self.verbosity = verbosity
        self._results = sys.stderr if any(map(is_standard_output, outputs)) else sys.stdout
        self._started = time.perf_counter()
        self.seconds: dict[str, float] = {}

    def result(self, *lines: str) -> None:
        for line in lines:
            print(printable(line), file=self._results)

    def log(self, line: str, verbosity: int = 1) -> None:
        if self.verbosity >= verbosity:
            _say(line)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[stage] = time.perf_counter() - started

    @contextmanager
    def progress(self, title: str, unit: str) -> Iterator[Callable[..., None]]:
        """Yield update(done, total, note), which any thread may call. done=None counts one more."""
        bar = None
        lock = Lock()
        shown = self.verbosity >= 1 and sys.stderr.isatty()

        def update(done: int | None = None, total: int | None = None, note: str = "") -> None:
            nonlocal bar
            if not shown:
                if note:
                    self.log(f"{title}: {unit} {done}: {note}", 2)
                return
            with lock:
                if bar is None:
                    from tqdm import tqdm

                    layout = None if total else "{desc}: {unit} {n} [{elapsed}{postfix}]"
                    bar = tqdm(desc=title, unit=unit, total=total, leave=False, bar_format=layout)
                bar.total = total or bar.total
                bar.set_postfix_str(note, refresh=False)
                bar.update(1 if done is None else done - bar.n)

        try:
            yield update
        finally:
            if bar is not None:
                bar.close()

    def write_json(self, path: str | None, report: dict[str, Any]) -> None:
        if path is None:
            return
        from ..system.json_text import json_text  # json is slow to import

        context = click.get_current_context()
        seconds = self.seconds | {"total": time.perf_counter() - self._started}
        options = dict(context.params)
        priors = options.get("prior")
        if isinstance(priors, tuple) and len(priors) < 2:  # It is a list only if there are several.
            options["prior"] = priors[0] if priors else None

        head = {"command": context.command.name, "version": __version__, "options": options}
        text = json_text(head | report | {"seconds": seconds}, indent=2)
        write_text(path, text + "\n")
