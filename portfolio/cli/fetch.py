"""`portfolio fetch`: save prices from Yahoo, or a classic research panel, as a CSV file."""

import click


@click.command()
def fetch() -> None:
    """Download prices."""
    raise click.UsageError("fetch is not ready")
