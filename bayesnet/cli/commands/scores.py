"""Write the score of every family to a jkl file, for other programs or for `bayesnet sample`."""

from argparse import ArgumentParser, Namespace

from bayesnet.cli.arguments.data import add_data_arguments, data_options, data_source
from bayesnet.cli.arguments.sampler import add_prior_arguments, prior_options
from bayesnet.cli.outputs import check_outputs, keep_unfinished_run


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `bayesnet scores`."""
    add_data_arguments(parser)
    add_prior_arguments(parser)
    parser.add_argument("-o", "--output", metavar="SCORES.jkl", required=True)


def run(args: Namespace) -> int:
    """Write the file, and print the number that it gives each variable."""
    source, options = data_source(args), data_options(args)
    check_outputs(args, ["output"])
    keep_unfinished_run(args.output)
    from bayesnet._utils.terminal import printable
    from bayesnet.scores.export import write_jkl
    from bayesnet.scores.registry import load_data

    del options["seed"]
    if options.pop("knowledge") is not None:
        raise ValueError("A jkl file holds no knowledge. Give --knowledge to `bayesnet sample`.")
    dataset, score = load_data(source, **options)
    if dataset.incomplete:
        raise ValueError("One file cannot average over missing values. Use --missing drop.")
    names = write_jkl(dataset, args.output, score=score, **prior_options(args))
    for number, name in enumerate(names):
        print(number, printable(name))
    return 0
