"""Makes every Hypothesis test repeatable. `--hypothesis-profile=thorough` looks much further."""

from hypothesis import HealthCheck, settings

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("repeatable"), max_examples=2000)
settings.load_profile("repeatable")
