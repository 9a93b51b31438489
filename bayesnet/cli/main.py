"""The entry point: picks the command, and turns errors into messages and exit statuses."""

import gc
import os
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module

from bayesnet import __version__
from bayesnet._utils.option_names import flag, spelled_as
from bayesnet._utils.terminal import safe_on_terminal, visible
from bayesnet.cli.statuses import BAD_INPUT, BROKEN_PIPE, INTERRUPTED

_COMMANDS = (
    *("sample", "check", "sensitivity", "effect", "adjust", "predict", "generate"),
    *("pag", "compare", "report", "scores", "simulate"),
)


def program() -> int:
    """`main`, in a process that does nothing else and so can start and end more quickly."""
    # The libraries create a million objects, none of them garbage.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    args = _parser().parse_args(argv)
    with spelled_as(args.flags), redirect_stdout(safe_on_terminal(sys.stdout)):
        return _run(args)


def _run(args: Namespace) -> int:
    def say(message: object, *_: object, **__: object) -> None:
        print(visible(message), file=sys.stderr)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = say
            status: int = args.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # Python flushes standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (ValueError, OSError) as error:
        print(f"bayesnet: error: {visible(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("bayesnet: interrupted", file=sys.stderr)
        return INTERRUPTED


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="bayesnet",
        description="Bayesian structure learning: how probable is each edge, given a table?",
        epilog="Exit status: 0 done, 2 bad input, 3 results given, but not converged or not final.",
    )
    parser.add_argument("--version", action="version", version=f"bayesnet {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name in _COMMANDS:
        module = import_module(f"bayesnet.cli.commands.{name}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, epilog=parser.epilog
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run, flags=_flags(command))
    # The advice of these commands is about sampling again.
    for command in (commands.choices["check"], commands.choices["report"]):
        command.set_defaults(flags=_flags(commands.choices["sample"]) | _flags(command))
    return parser


def _flags(command: ArgumentParser) -> dict[str, str]:
    """The option for each keyword. A switch of another name may mean the keyword's opposite."""
    return {
        action.dest: action.option_strings[-1]
        for action in command._actions
        if action.option_strings
        and (action.nargs != 0 or flag(action.dest) in action.option_strings)
    }
