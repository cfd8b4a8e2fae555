"""The studies of Yao and Lee (2008) and of Holey (2019)."""

import numpy as np
from scipy.signal import argrelmax

import fastknots as fk

from .problems import HOLEY, MARRON, ase, bump_problem
from .run import mean_and_error

# Yao and Lee's table 2, in the order of MARRON: ASE(quantile) - ASE(extrema) and its standard error, times 1e5.
TABLE_2 = [
    (0.123, 0.0189), (0.576, 0.100), (3.40, 0.870), (3.67, 3.06), (17.9, 8.15), (23.8, 26.1),
    (2.25, 0.457), (2.40, 0.308), (1.04, 0.237), (1.32, 0.232), (0.856, 0.238), (0.569, 0.208),
    (0.213, 0.253), (-0.553, 0.379), (2.29, 0.640), (4.56, 0.546), (19.2, 1.20), (67.8, 5.16),
    (2.22, 0.915), (1.71, 0.707), (2.07, 0.434), (2.18, 0.497), (1.75, 0.997), (1.64, 0.797),
]  # fmt: skip


def sawblade(run):
    problem, counts = bump_problem(50), range(5, 20)
    samples = problem.samples(run.size(400, 2), 2027)
    errors = [
        mean_and_error([ase(fk.fit(x, y, method="uniform", n_knots=count)(x), problem.curve(x)) for x, y in samples])
        for count in counts
    ]
    run.table(
        "sawblade",
        ["uniform knots", *map(str, counts)],
        [["mean ASE × 1,000", *(1e3 * mean for mean, _ in errors)]],
    )
    means, spreads = np.array(errors).T
    run.plot("sawblade", lambda ax: ax.errorbar(counts, means, spreads, marker="o", label="jump penalty by GCV"),
             xlabel="uniform knots", ylabel="mean ASE", xticks=counts, yscale="log")  # fmt: skip


def _with_knots(x, y, fit, more):
    apart = np.abs(more[:, None] - fit.knots).min(axis=1, initial=np.inf) > 1e-6 * np.ptp(x)
    return fk.fit(x, y, knots=np.append(fit.knots, more[apart]), penalty="jump")


def repeated_extrema(x, y, extrema):
    """The paper's first side variant: add knots at the extrema once more."""
    return _with_knots(x, y, extrema, extrema.extrema().x)


def high_curvature(x, y, quantile):
    """Its second: add knots where the curvature peaks, here those peaks that lie above its median."""
    grid = np.linspace(x[0], x[-1], 2001)
    curvature = np.abs(quantile(grid, 2)) / (1 + quantile(grid, 1) ** 2) ** 1.5
    peaks = argrelmax(curvature)[0]
    return _with_knots(x, y, quantile, grid[peaks[curvature[peaks] > np.median(curvature)]])


def marron(run):
    rows = []
    for problem, (theirs, their_error) in run.each(zip(MARRON, TABLE_2), "settings"):
        errors = []
        for x, y in problem.samples(run.size(200, 3), 2027):
            quantile, extrema = (fk.fit(x, y, method=method) for method in ("quantile", "extrema"))
            fits = (
                quantile,
                extrema,
                fk.fit(x, y, n_jobs=1),
                repeated_extrema(x, y, extrema),
                high_curvature(x, y, quantile),
            )
            errors.append([1e5 * ase(fit(x), problem.curve(x)) for fit in fits])
        base, *others = np.array(errors).T
        gains = [mean_and_error(base - other) for other in others]
        agrees = abs(gains[0][0] - theirs) <= 3 * np.hypot(gains[0][1], their_error)
        cells = [f"{mean:.3g} ({error:.2g})" for mean, error in [(theirs, their_error), *gains]]
        rows.append([problem.name, base.mean(), *cells[:2], "yes" if agrees else "**no**", *cells[2:]])
    rows.append(["cells that agree", "", "", "", f"{sum(row[4] == 'yes' for row in rows)} of {len(rows)}"])
    header = [
        "setting",
        "quantile's ASE",
        "extrema, paper",
        "extrema",
        "agrees",
        "genetic",
        "repeated extrema",
        "high curvature",
    ]
    run.table("marron", header, rows)


def holey(run):
    samples = HOLEY.samples(run.size(100, 2), 2027)

    def errors(**options):
        return np.array([ase(fk.fit(x, y, n_jobs=1, **options)(x), HOLEY.curve(x)) for x, y in samples])

    fixed = errors(method="uniform", n_knots=20, penalty="curvature")
    rows = [["20 uniform, curvature penalty", 1e4 * fixed.mean(), 1.0]]
    cases = [(f"{k} searched, curvature penalty", {"n_knots": k, "penalty": "curvature"}) for k in (4, 6, 8, 12)]
    cases += [(f"{k} searched, no penalty", {"n_knots": k}) for k in (4, 5, 6, 7, 8, 12)] + [("free count", {})]
    for name, options in run.each(cases, "Holey"):
        searched = errors(**options)
        rows.append(
            [
                name,
                1e4 * searched.mean(),
                searched.mean() / fixed.mean(),
                mean_and_error(searched - fixed)[1] / fixed.mean(),
            ]
        )
    run.table("holey", ["knots", "mean ASE × 10,000", "over the fixed knots'", "standard error"], rows)
