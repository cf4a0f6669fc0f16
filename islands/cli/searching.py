"""The commands `run` and `resume`."""

from typing import Any

import click

from islands.cli.launching import search, search_options, settings_from
from islands.cli.options import kind_option, measuring_options, reading_options


@click.command()
@click.argument("problem", required=False)
@click.option("--target", metavar="NAME", help="The column to explain; by default the last.")
@click.option("--columns", metavar="A,B", help="The inputs; by default all other numeric columns.")
@click.option("--exclude", metavar="A,B", help="Columns to leave out.")
@measuring_options
@reading_options
@click.option("--test", metavar="FRACTION|TABLE", help="Rows to keep out, and to test on.")
@click.option("--formula", help="Make the cases from a known formula, in place of PROBLEM.")
@click.option(
    "--range", multiple=True, metavar="X=START:STOP:STEP", help="A variable of --formula."
)
@click.option("--fitness", metavar="FILE.py:NAME", help="Your own fitness, in place of PROBLEM.")
@click.option("--variables", metavar="A,B", help="The arguments of a candidate for --fitness.")
@kind_option
@click.option("--seed", type=int, help="Drawn and recorded if not given.")
@click.option("--recipe", metavar="NAME", help="pools (the default), classic, mutant or random.")
@click.option("--islands", type=int, help="How many; for pools a multiple of four.")
@click.option("--operators", metavar="A,B", help="What programs are made of, such as add,mul,sin.")
@click.option("--max-size", type=int, help="The largest program to consider.")
@click.option("--max-constants", type=int, help="The most constants that a formula may have.")
@click.option("--form", metavar="FORMULA", help="A fixed outer form, such as 'exp(-f(t))*g(x)'.")
@click.option("--rising", multiple=True, metavar="A,B", help="Inputs in which it never falls.")
@click.option("--falling", multiple=True, metavar="A,B", help="Inputs in which it never rises.")
@click.option("--guess", multiple=True, metavar="PROGRAM", help="One to start from, or its file.")
@click.option("--loss", metavar="NAME", help="How errors are measured; by default squared.")
@click.option("--set", multiple=True, metavar="KEY=VALUE", help="Any of `islands settings`.")
@click.option("--config", metavar="FILE.toml", help="A file of settings.")
@click.option("--out", metavar="DIR", help="The run directory; by default a new one under runs/.")
@click.option(
    "--resume", is_flag=True, help="Start the run in --out, or carry it on if it is there."
)
@search_options
def run(as_json: bool, set: tuple[str, ...], **options: Any) -> int:
    """Search for a program.

    PROBLEM is a table (- for standard input), an exercise in a .toml file, a problem in a .py
    file, or one of `islands problems`. An operator or a loss may be your own function, named as
    FILE.py:NAME. With neither --time nor --epochs, the search lasts at most 60 s.
    """
    return search("run", as_json, set=settings_from(set), **options)


@click.command()
@click.argument("directory")
@click.option("--code", multiple=True, metavar="FILE.py", help="Your functions, if it uses any.")
@kind_option
@click.option("--islands", type=int, help="Change how many there are.")
@click.option("--set", multiple=True, metavar="KEY=VALUE", help="Change a setting.")
@search_options
def resume(as_json: bool, set: tuple[str, ...], **options: Any) -> int:
    """Finish a run's budget, or go on for --time or --epochs more."""
    return search("resume", as_json, set=settings_from(set), **options)
