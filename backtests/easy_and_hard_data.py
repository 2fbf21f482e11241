"""Recompute the experiments of "Exploiting easy data in online optimization".

Sani, Neu and Lazaric, NeurIPS 2014. The figures are recomputed from the algorithms' definitions,
and are not claimed to match the published ones. The easy and hard data are made up here.
"""

import csv
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import click
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from portfolio import PortfolioError, online
from portfolio.arrays import Floats
from portfolio.display import track
from portfolio.files import replacing

HORIZONS = (1_000, 10_000, 100_000)
DRAWN_HORIZON = 10_000
SEED = 0

# Figure 1's sequences: the first round's losses, and the lead f(t) that expert 2 is steered to.
FIGURE_1 = {
    1: ("0", (0.5, 0.0), lambda t: 0.0),
    2: ("1.5", (1.0, 0.0), lambda t: 1.5),
    3: ("t^{0.4}", (1.0, 0.0), lambda t: t**0.4),
    4: ("t^{0.6}", (1.0, 0.0), lambda t: t**0.6),
}

# A role keeps its look in every picture. B is a wide band, as others often lie on top of it.
STYLES = {
    "a": {"color": "#E69F00"},
    "second a": {"color": "#8C6D31", "linestyle": (0, (4, 2))},
    "b": {"color": "#8FD6BD", "linewidth": 6, "zorder": 1.8},
    "rival": {"color": "#666666", "linewidth": 1.2},
    "second rival": {"color": "#CC79A7"},
    "third rival": {"color": "#CC79A7", "linestyle": ":"},
    "prod": {"color": "#0050A0", "linewidth": 2.2},
    "anytime": {"color": "#56B4E9", "linewidth": 1.8, "linestyle": (0, (3, 2))},
    "hedge": {"color": "#D55E00", "linestyle": (0, (5, 3))},
    "bound": {"color": "black", "linewidth": 1.0, "linestyle": ":"},
}

Curve = tuple[str, str, Floats]
"""A label, a role, and the regret after each round."""


@dataclass(frozen=True)
class Experiment:
    """One setting's data, its comparator, and how to make each of its learners afresh."""

    losses: Floats | online.Quadratic
    best: Floats
    a: dict[str, Callable[[], online.Learner]]
    b: tuple[str, Callable[[], online.Learner]]
    rivals: dict[str, Callable[[], online.Learner]] = field(default_factory=dict)
    combine: Callable[..., online.Combined] = online.Combined

    def regret(self, learner: online.Learner) -> Floats:
        return learner.play(self.losses).losses.cumsum() - self.best

    def combined(self, a: str, combiner: online.Combiner) -> online.Combined:
        return self.combine(self.a[a](), self.b[1](), combiner)


def coin_flips(best: np.ndarray, experts: int, gap: float) -> Floats:
    """Independent losses of 0 or 1, whose mean is lower by `gap` for each round's best expert."""
    chance = 0.5 + gap * (0.5 - (np.arange(experts) == best[:, None]))
    return (np.random.default_rng(SEED).random(chance.shape) < chance).astype(float)


def against(learner: online.Learner, rounds: int, experts: int) -> Floats:
    """Each round, a loss of 1 for a deterministic learner's favourite, and 0 for the others."""
    losses = np.zeros((rounds, experts))
    for loss in losses:
        choice = learner.decide()
        is_arm = isinstance(choice, int)
        loss[choice if is_arm else choice.argmax()] = 1
        learner.learn(1.0 if is_arm else loss)
    return losses


def expert_advice(rounds: int, hard: bool) -> Experiment:
    """10 experts. Easy: coin flips, one expert better by 0.1. Hard: FTL's favourite loses."""
    n = 10
    ftl = partial(online.FTL, n)
    losses = against(ftl(), rounds, n) if hard else coin_flips(np.full(rounds, 3), n, gap=0.1)
    return Experiment(
        losses,
        online.best_expert_loss(losses),
        a={"AdaHedge": partial(online.AdaHedge, n), "Hedge": partial(online.Hedge, n)},
        b=("FTL", ftl),
        rivals={
            "FlipFlop": partial(online.FlipFlop, n),
            "D-Prod (uniform)": partial(online.DProd, n, horizon=rounds),
            "D-Prod (FTL)": partial(online.DProd, n, horizon=rounds, reference="ftl"),
        },
    )


def tracking(rounds: int, hard: bool) -> Experiment:
    """10 experts, 4 segments. Easy: coin flips with a gap of 0.6. Hard: B's favourite loses."""
    n, segments, gap = 10, 4, 0.6
    ftl = partial(online.FTL.tuned, n, horizon=rounds, segments=segments, gap=gap)
    leader = np.arange(rounds) * segments // rounds
    losses = against(ftl(), rounds, n) if hard else coin_flips(leader, n, gap)
    return Experiment(
        losses,
        online.best_expert_loss(losses, segments=segments),
        a={"FixedShare": partial(online.FixedShare.tuned, n, horizon=rounds, segments=segments)},
        b=(f"FTL, window {ftl().window}", ftl),
    )


def convex(rounds: int, hard: bool) -> Experiment:
    """The unit ball. Easy: squared distances to random points. Hard: a slope that flips."""
    ball = online.Ball(4)
    if hard:
        slopes = np.zeros((rounds, ball.dimension))
        slopes[:, 0] = np.resize([0.5, -0.5], rounds)
        slopes[0] /= 2
        losses, steepest = online.Quadratic(slope=slopes, offset=0.5), 0.5
    else:
        centres = np.random.default_rng(SEED).uniform(-0.3, 0.5, (rounds, ball.dimension))
        losses, steepest = online.Quadratic(curvature=0.5, centre=centres), 1.0
    return Experiment(
        losses,
        online.best_point_loss(losses, ball),
        a={"OGD": partial(online.OGD, ball, gradient_bound=steepest)},
        b=("FTL", partial(online.ConvexFTL, ball)),
        rivals={"AOGD": partial(online.AOGD, ball)},
    )


def bandit(rounds: int, hard: bool) -> Experiment:
    """5 arms. Easy: coin flips, one arm better by 0.5. Hard: UCB's arm loses."""
    n = 5
    ucb = partial(online.UCB, n)
    losses = against(ucb(), rounds, n) if hard else coin_flips(np.full(rounds, 3), n, gap=0.5)
    return Experiment(
        losses,
        online.best_expert_loss(losses),
        a={"EXP3": partial(online.EXP3, n, seed=SEED)},
        b=("UCB", ucb),
        combine=partial(online.TwoPointBandit, seed=SEED),
    )


# Each setting's title, its comparator, and its experiment.
SETTINGS = {
    "experts": ("Expert advice", "the best expert", expert_advice),
    "tracking": ("Tracking the best expert", "the best 4-segment sequence", tracking),
    "convex": ("Online convex optimisation", "the best point", convex),
    "bandit": ("Two-point bandit", "the best arm", bandit),
}


def figure1_losses(setting: int, rounds: int) -> Floats:
    """One of the four sequences of de Rooij, van Erven, Grünwald and Koolen (2014)."""
    _, first, target = FIGURE_1[setting]
    losses, lead = np.zeros((rounds, 2)), first[0] - first[1]
    losses[0] = first
    for t in range(2, rounds + 1):
        behind = lead < target(t)
        losses[t - 1, 0 if behind else 1] = 1
        lead += 1 if behind else -1
    return losses


def figure1_regrets(setting: int, rounds: int) -> tuple[float, dict[str, Floats]]:
    """The best expert's loss, and each column's regret to it after every round."""
    learners = {
        "ftl": online.FTL(2),
        "hedge": online.Hedge(2),
        "adahedge": online.AdaHedge(2),
        "flipflop": online.FlipFlop(2),
        "dprod_uniform": online.DProd(2, horizon=rounds),
        "dprod_ftl": online.DProd(2, horizon=rounds, reference="ftl"),
    }
    combiners = {
        "abprod": online.ABProd.tuned(rounds),
        "abhedge": online.ABHedge.tuned(rounds),
        "anytime_p1": online.AnytimeABProd(p=1),
        "anytime_p2": online.AnytimeABProd(p=2),
    }
    for a_name, a in (("adahedge", online.AdaHedge), ("hedge", online.Hedge)):
        for name, combiner in combiners.items():
            learners[f"{name}_{a_name}_ftl"] = online.Combined(a(2), online.FTL(2), combiner)
    losses = figure1_losses(setting, rounds)
    best = online.best_expert_loss(losses)
    return best[-1], {
        name: learner.play(losses).losses.cumsum() - best for name, learner in learners.items()
    }


class Always(online.Learner):
    """One of two experts, whatever happens."""

    def __init__(self, expert: int) -> None:
        self.weights = np.eye(2)[expert]

    def decide(self) -> Floats:
        return self.weights

    def learn(self, loss: Floats) -> None:
        pass


def separating_report(kind: type[online.ABProd | online.ABHedge], rounds: int) -> online.Report:
    """A wins until Hedge's shares are level, the two then win by turns, and at last B wins."""
    combiner = kind.tuned(rounds)
    climb = math.ceil(math.log((1 - combiner.eta) / combiner.eta) / combiner.eta)
    b_loses = np.concatenate([[1] * climb, np.resize([0, 1], rounds - 2 * climb), [0] * climb])
    player = online.Combined(Always(0), Always(1), combiner)
    player.play(np.column_stack([1 - b_loses, b_loses]))
    return player.report()


def recompute_figure1(rounds: int, out: Path) -> None:
    shown = {
        "ftl": ("FTL (B)", "b"),
        "adahedge": ("AdaHedge (A)", "a"),
        "flipflop": ("FlipFlop", "rival"),
        "dprod_uniform": ("D-Prod (uniform)", "second rival"),
        "dprod_ftl": ("D-Prod (FTL)", "third rival"),
        "abprod_adahedge_ftl": ("(AB)-Prod", "prod"),
        "abhedge_adahedge_ftl": ("(AB)-Hedge", "hedge"),
    }
    figure, rows = Figure((13, 8), layout="constrained"), []
    figure.suptitle("Figure 1, recomputed: two experts, the second steered to a lead of $f(t)$")
    for axes, setting in zip(figure.subplots(2, 2).flat, FIGURE_1, strict=True):
        best, regrets = figure1_regrets(setting, rounds)
        finals = {"best_expert_loss": best} | {name: each[-1] for name, each in regrets.items()}
        rows.append({"T": rounds, "setting": setting} | {k: f"{v:z.6f}" for k, v in finals.items()})
        draw(axes, [(*shown[name], regrets[name]) for name in shown], "Regret to the best expert")
        axes.set_title(f"Setting {setting}: $f(t) = {FIGURE_1[setting][0]}$")
    save(figure, out / "figure1.png")
    with replacing(out / "figure1.csv") as scratch, scratch.open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        table.writeheader()
        table.writerows(rows)


def draw_setting(name: str, out: Path) -> None:
    title, comparator, make = SETTINGS[name]
    figure = Figure((13, 4.8), layout="constrained")
    figure.suptitle(f"{title}, recomputed\n{make.__doc__}")
    for axes, hard in zip(figure.subplots(1, 2), (False, True), strict=True):
        experiment = make(DRAWN_HORIZON, hard)
        main_a, (b_name, b) = next(iter(experiment.a)), experiment.b
        learners = [(f"{b_name} (B)", "b", b())]
        for a_name, a in experiment.a.items():
            label, role = (f"{a_name} (A)", "a") if a_name == main_a else (a_name, "second a")
            learners.append((label, role, a()))
        rival_roles = ("rival", "second rival", "third rival")
        for (label, rival), role in zip(experiment.rivals.items(), rival_roles, strict=False):
            learners.append((label, role, rival()))
        learners += [
            ("(AB)-Prod", "prod", experiment.combined(main_a, online.ABProd.tuned(DRAWN_HORIZON))),
            ("Anytime (AB)-Prod", "anytime", experiment.combined(main_a, online.AnytimeABProd())),
        ]
        curves = [(label, role, experiment.regret(learner)) for label, role, learner in learners]
        draw(axes, curves, f"Regret to {comparator}")
        axes.set_title("Hard data" if hard else "Easy data")
    save(figure, out / f"{name}.png")


def draw_separation(out: Path) -> None:
    prod, hedge = (separating_report(k, DRAWN_HORIZON) for k in (online.ABProd, online.ABHedge))
    figure = Figure((13, 4.8), layout="constrained")
    figure.suptitle(
        "The sequence that separates (AB)-Prod from (AB)-Hedge, recomputed\n"
        "A wins until Hedge's shares are level, the two then win by turns, and at last B wins."
    )
    left, right = figure.subplots(1, 2)
    regrets = [
        ("(AB)-Hedge", "hedge", hedge.regret_to_b),
        ("(AB)-Prod", "prod", prod.regret_to_b),
        ("(AB)-Prod's bound", "bound", prod.bound_to_b),
    ]
    draw(left, regrets, "Regret to B")
    shares = [("(AB)-Hedge", "hedge", hedge.shares), ("(AB)-Prod", "prod", prod.shares)]
    draw(right, shares, "A's share")
    save(figure, out / "separation.png")


def draw(axes: Axes, curves: list[Curve], quantity: str) -> None:
    """Plot against time. A curve, other than A's, that dwarfs the rest leaves the chart."""
    *_, (second, _), (highest, its_role) = sorted((v.max(), role) for _, role, v in curves)
    dwarfs = len(curves) > 3 and its_role != "a" and highest > 4 * second > 0
    ceiling = 1.3 * second if dwarfs else math.inf
    # Many of the sequences alternate, and drawing every round would fill the zigzag in.
    horizon = len(curves[0][2])
    stride = 2 * math.ceil(horizon / 500) if horizon > 100 else 1
    rounds = np.union1d(1, np.arange(horizon, 0, -stride))
    for label, role, values in curves:
        note = ", off the chart" if values.max() > ceiling else ""
        text = f"{label}: {values[-1]:z,.{3 if highest < 1 else 2}f}{note}"
        axes.plot(rounds, values[rounds - 1], label=text, **STYLES[role])
    if ceiling < math.inf:
        floor = min(values.min() for _, _, values in curves)
        axes.set_ylim(floor - 0.05 * (ceiling - floor), ceiling)
    axes.set(xlabel=f"Round (1 in {stride} drawn)" if stride > 1 else "Round", ylabel=quantity)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(
        title="After the last round",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        alignment="left",
        fontsize="small",
        title_fontsize="small",
        frameon=False,
    )


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=120)


def print_bounds() -> None:
    """(AB)-Prod beside the better of A and B, in each setting and at each horizon."""
    click.echo("A, B and (AB)-Prod: the regret to the setting's best choice in hindsight.\n")
    click.echo("| Setting | Data | T | A | B | (AB)-Prod | Expected regret to | Measured | Bound |")
    click.echo("|---|---|--:|--:|--:|--:|---|--:|--:|")
    for name, (_, _, make) in SETTINGS.items():
        for hard in (False, True):
            for rounds in HORIZONS:
                experiment = make(rounds, hard)
                player = experiment.combined(next(iter(experiment.a)), online.ABProd.tuned(rounds))
                player.play(experiment.losses)
                report = player.report()
                sides = (
                    (report.regret_to_a, report.bound_to_a)
                    if hard
                    else (report.regret_to_b, report.bound_to_b)
                )
                totals = report.losses_a.sum(), report.losses_b.sum(), report.losses.sum()
                cells = [name, "hard" if hard else "easy", f"{rounds:,}"]
                cells += [f"{total - experiment.best[-1]:z,.1f}" for total in totals]
                cells += ["A" if hard else "B", *(f"{side[-1]:z,.2f}" for side in sides)]
                click.echo(f"| {' | '.join(cells)} |")


@click.command(help=__doc__)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for the pictures and figure1.csv.",
)
@click.option(
    "--rounds",
    type=click.IntRange(2, 1_000_000),
    default=2000,
    show_default=True,
    help="The horizon of Figure 1 and its table.",
)
def main(out: Path, rounds: int) -> None:
    jobs = [partial(recompute_figure1, rounds), draw_separation]
    jobs += [partial(draw_setting, name) for name in SETTINGS]
    try:
        for job in track(jobs, "Drawing", len(jobs)):
            job(out)
    except PortfolioError as error:
        raise click.BadParameter(str(error), param_hint="--out") from error
    print_bounds()
    click.echo(f"Wrote figure1.csv and {len(jobs)} pictures to {out}", err=True)


if __name__ == "__main__":
    main()
