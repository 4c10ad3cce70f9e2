"""Training and prediction on a Dask cluster, for tables that outgrow one machine."""

from .._util.extras import require

require("dask", "dask.array")
require("dask", "dask.dataframe")
require("dask", "distributed")

from ._predict import decision_function, predict, predict_proba  # noqa: E402
from ._train import fit  # noqa: E402

__all__ = ["decision_function", "fit", "predict", "predict_proba"]
