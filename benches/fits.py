"""Timing whole `fit` calls, without spending minutes on peers that cannot win."""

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
_WITHIN_REACH = 1.2
_PILOT_ERROR_SECONDS = 0.1
# On large inputs the pilots themselves are slow, so they get a part of the rows.
_LARGE_CELLS = 10_000_000
_PILOT_SHRINK = 4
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


def _fit_booster(name: str, workload: Workload, job: Job) -> Any:
    return fit(models.boosters(workload)[name](workload, job), workload)


def _within_reach(seconds: float, to_beat: float) -> bool:
    return seconds <= to_beat * _WITHIN_REACH + _PILOT_ERROR_SECONDS


@cache
def _short_fit(name: str, workload: Workload, job: Job) -> Timing:
    return timing.once(name, partial(_fit_booster, name, workload, job))


def _set_up_seconds(name: str, workload: Workload, job: Job) -> float:
    return _short_fit(name, workload, replace(job, rounds=1)).seconds


def _pilot(name: str, workload: Workload, job: Job) -> Timing:
    """Predict a fit's time from two short ones, which separate set-up from the rounds."""
    few = max(job.rounds // 10, 3)
    set_up = _set_up_seconds(name, workload, job)
    short = _short_fit(name, workload, replace(job, rounds=few))
    per_round = max(short.seconds - set_up, 0) / (few - 1)
    seconds = short.seconds + per_round * (job.rounds - few)
    return replace(short, seconds=seconds, note=f"scaled from 1 and {few} of {job.rounds} rounds")


def _ranked_pilots(workload: Workload, job: Job) -> list[Timing]:
    pilots: list[Timing] = []
    for name in models.boosters(workload):
        if not pilots or _within_reach(_set_up_seconds(name, workload, job), pilots[0].seconds):
            pilots.append(_pilot(name, workload, job))
            pilots.sort(key=lambda pilot: pilot.seconds)
    return pilots


@cache
def fastest_booster(workload: Workload, job: Job) -> Timing | None:
    shrink = _PILOT_SHRINK if workload.stored_cells >= _LARGE_CELLS else 1
    winner = None
    # HistGradientBoosting has no parameter for its threads.
    with threadpool_limits(job.threads, user_api="openmp"):
        pilots = _ranked_pilots(workload.head(len(workload.y) // shrink), job)
        for pilot in pilots:
            if winner and not _within_reach(
                pilot.seconds, max(pilots[0].seconds, winner.seconds / shrink)
            ):
                break
            if pilot.seconds * shrink > _LONGEST_FIT_SECONDS:
                measured = _pilot(pilot.name, workload, job)
            else:
                measured = timing.best(pilot.name, partial(_fit_booster, pilot.name, workload, job))
            if winner is None or measured.seconds < winner.seconds:
                winner = measured
    return winner


def adaboost(
    name: str, make: Callable[[int], Any], workload: Workload, rounds: int
) -> Timing | None:
    """Time a Python AdaBoost. It has no set-up to speak of, so a few rounds scale to all."""
    if options.ours_only:
        return None
    measured = timing.once(name, lambda: fit(make(1), workload))
    affordable = max(1, min(int(_ADABOOST_SECONDS / measured.seconds), rounds))
    if affordable > 1:
        measured = timing.once(name, lambda: fit(make(affordable), workload))
    # One that stops early has also paid for the round that it dropped.
    return scaled(measured, min(len(measured.result.estimators_) + 1, affordable), rounds)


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
