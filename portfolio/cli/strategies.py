"""portfolio strategies"""

import inspect
from dataclasses import MISSING, fields

import click


@click.command()
@click.argument("names", nargs=-1)
def strategies(names: tuple[str, ...]) -> None:
    """List every strategy and combiner with its settings, or only those in NAMES."""
    from portfolio.engine.catalog import COMBINERS, STRATEGIES, strategy_class
    from portfolio.errors import require_choice

    for name in names:
        require_choice("strategy", name, {**STRATEGIES, **COMBINERS})
    groups = {
        "Strategies, for --benchmark or --learner": [
            strategy_class(name) for name in STRATEGIES if name in (names or STRATEGIES)
        ],
        "Combiners, for --combiner": [
            kind for name, kind in COMBINERS.items() if name in (names or COMBINERS)
        ],
    }
    for title, kinds in groups.items():
        if kinds:
            click.secho(f"{title}\n", underline=True)
        for kind in kinds:  # type: ignore[attr-defined]
            settings = ",".join(
                f"{field.name}={'...' if field.default is MISSING else field.default}"
                for field in fields(kind)
            )
            click.secho(f"{kind.name}:{settings}".removesuffix(":"), bold=True)
            # The class's own words, up to its worked example.
            words = (inspect.getdoc(kind) or "").partition(">>>")[0]
            click.echo("".join(f"    {line}\n" for line in words.splitlines() if line))
