"""Timing whole `fit` calls, without spending minutes on peers that cannot win."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from threadpoolctl import threadpool_limits

from benches import models, timing
from benches.models import Job
from benches.options import options
from benches.report import Race
from benches.timing import Timing
from benches.workloads import Workload

_LONGEST_FIT_SECONDS = 20
# A peer runs in full if its pilot predicts at most this multiple of the best time so far.
_WITHIN_REACH = 1.3
_PILOT_ERROR_SECONDS = 0.1
_ADABOOST_SECONDS = 2


def fit(model: Any, workload: Workload) -> Any:
    return model.fit(workload.X, workload.y)


def scaled(measured: Timing, done: int, rounds: int) -> Timing:
    if done >= rounds:
        return measured
    note = f"scaled from {done} of {rounds} rounds"
    return replace(measured, seconds=measured.seconds * rounds / max(done, 1), note=note)


@cache
def ours(algorithm: str, workload: Workload, job: Job, **parameters: Any) -> Timing:
    """A fit that ends early is charged for all the rounds, so that stopping wins nothing."""
    measured = timing.best("ours", lambda: fit(models.ours(algorithm, job, **parameters), workload))
    return scaled(measured, measured.result.n_iter_, job.rounds)


def _pilot(
    name: str, fit_rounds: Callable[[int], Any], rounds: int, to_beat: float
) -> Timing | None:
    """Predict a fit's time from two short ones, which separate set-up from the rounds."""
    set_up = timing.once(name, partial(fit_rounds, 1))
    if set_up.seconds > to_beat * _WITHIN_REACH + _PILOT_ERROR_SECONDS:
        return None
    few = max(rounds // 10, 3)
    short = timing.once(name, partial(fit_rounds, few))
    per_round = max(short.seconds - set_up.seconds, 0) / (few - 1)
    seconds = short.seconds + per_round * (rounds - few)
    return replace(short, seconds=seconds, note=f"scaled from 1 and {few} of {rounds} rounds")


@cache
def fastest_booster(workload: Workload, job: Job) -> Timing | None:
    makers = models.boosters(workload)

    def fit_rounds(name: str, rounds: int) -> Any:
        return fit(makers[name](workload, replace(job, rounds=rounds)), workload)

    pilots: list[Timing] = []
    winner = None
    # HistGradientBoosting has no parameter for its threads.
    with threadpool_limits(job.threads, user_api="openmp"):
        for name in makers:
            to_beat = min((pilot.seconds for pilot in pilots), default=math.inf)
            if pilot := _pilot(name, partial(fit_rounds, name), job.rounds, to_beat):
                pilots.append(pilot)
        for contender in sorted(pilots, key=lambda pilot: pilot.seconds):
            if winner and contender.seconds > winner.seconds * _WITHIN_REACH + _PILOT_ERROR_SECONDS:
                break
            if contender.seconds <= _LONGEST_FIT_SECONDS:
                full_fit = partial(fit_rounds, contender.name, job.rounds)
                contender = timing.best(contender.name, full_fit)
            if winner is None or contender.seconds < winner.seconds:
                winner = contender
    return winner


def adaboost(
    name: str, make: Callable[[int], Any], workload: Workload, rounds: int
) -> Timing | None:
    """Time a Python AdaBoost. It has no set-up to speak of, so a few rounds scale to all."""
    if options.ours_only:
        return None
    measured = timing.once(name, lambda: fit(make(1), workload))
    affordable = min(int(_ADABOOST_SECONDS / measured.seconds), rounds)
    if affordable > 1:
        measured = timing.once(name, lambda: fit(make(affordable), workload))
    return scaled(measured, len(measured.result.estimators_), rounds)


def against_boosters(
    race: Race, names: Iterable[str], algorithm: str, job: Job, **parameters: Any
) -> None:
    with race:
        for workload in race.each(names):
            measured = ours(algorithm, workload, job, **parameters)
            race.add(workload.name, measured, fastest_booster(workload, job), workload)


def against_scikit_learn(
    race: Race, names: Iterable[str], algorithm: str, job: Job, **tree_parameters: Any
) -> None:
    with race:
        for workload in race.each(names):
            learner = {"max_depth": job.depth} | tree_parameters
            make = partial(models.scikit_learn_adaboost, workload, **learner)
            measured = ours(algorithm, workload, job, **tree_parameters)
            peer = adaboost("scikit-learn", make, workload, job.rounds)
            race.add(workload.name, measured, peer, workload)
