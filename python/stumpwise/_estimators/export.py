"""The methods that write a model for other runtimes."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from .._data.targets import Floats
from .._io import skl2onnx
from .._io.c import to_c
from .._io.lightgbm import to_lightgbm
from .._io.onnx import to_onnx
from .._io.sql import to_sql
from .._model.native import NativeModel
from .._util.checks import flag
from .base import BaseModel

if TYPE_CHECKING:
    from onnx import ModelProto


class ExportedModel(BaseModel):
    """ONNX, C, SQL and LightGBM."""

    def encode(self, X: Any) -> Floats:
        """Return the rows as the numbers that the ONNX, C and LightGBM exports take.

        A category becomes the index of its level among the model's, which need not be the frame's
        own code. A date or time becomes seconds.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows with the columns of training.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            A missing value is NaN, or -1 in a category. An unknown level is -2.
        """
        return NativeModel.require(self._fitted, "encode").codes(X)

    def to_onnx(self, *, offset: bool = False) -> "ModelProto":
        """Export the model to ONNX. This needs the `onnx` extra.

        The input `X` is a float64 matrix with the training columns. NaN is a missing value, a date
        or time is in seconds, and a category is an index into its levels, which are in the model's
        `features` metadata. An unknown level is -2. A classifier gives `label` and `probabilities`,
        a regressor `value`.

        Parameters
        ----------
        offset : bool, default=False
            Whether the graph takes a second input, `offset`, as the prediction methods do.

        Returns
        -------
        onnx.ModelProto
            A graph that predicts as this model does. `onnx.save` writes it to a file.
        """
        return to_onnx(NativeModel.require(self._fitted, "ONNX export"), flag("offset", offset))

    def to_c(self, name: str = "model", *, float32: bool = False, offset: bool = False) -> str:
        """Export the model as one C99 file, which needs only math.h and allocates nothing.

        `void model_predict(const double *features, double *out)` takes the numbers that
        `to_onnx` describes, and writes each class's probability, or the value.
        `double model_code(long feature, const char *text)` gives the code of a category's level.

        Parameters
        ----------
        name : str, default="model"
            What every name in the file starts with.
        float32 : bool, default=False
            Whether to use `float` in place of `double`. Every input still takes the side of each
            split that it does here.
        offset : bool, default=False
            Whether `model_predict` takes an array `offset` after `features`: one for each score.

        Returns
        -------
        str
            The file's text.
        """
        fitted = NativeModel.require(self._fitted, "C export")
        return to_c(fitted, name, flag("float32", float32), flag("offset", offset))

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: str = "duckdb",
        *,
        keep: str | Sequence[str] | None = None,
        offset: str | Sequence[str] | None = None,
        feature_names: Any = None,
    ) -> str:
        """Export the model as a SELECT on a table's raw columns. This needs the `sql` extra.

        It gives `prediction` and, for a classifier, `probability_0`, `probability_1` and so on, in
        the order of `classes_`. A scorecard also gives `points`.

        Parameters
        ----------
        table : str or sequence of str
            The table or view, as in "sales.customers". If a part holds a dot, list the parts.
        dialect : str, default="duckdb"
            One of sqlglot's. "duckdb", "postgres" and "sqlite" are tested, and can read dates.
        keep : str or sequence of str, optional
            Columns to pass through, such as a key.
        offset : str or sequence of str, optional
            The column that holds the offset, or one for each of more than two classes.
        feature_names : sequence of str, optional
            A name for each column, in place of those of training. Without either, they are x0, x1
            and so on.

        Returns
        -------
        str
            The statement.
        """
        fitted = NativeModel.require(self._fitted, "SQL export")
        return to_sql(fitted, table, dialect, keep, offset, feature_names)

    def to_lightgbm(self) -> str:
        """Export the model as LightGBM's text, which also opens it to SHAP and treelite.

        The booster takes the numbers that `to_onnx` describes.

        Returns
        -------
        str
            The `model_str` of a `lightgbm.Booster`.
        """
        return to_lightgbm(NativeModel.require(self._fitted, "LightGBM export"))

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """Tell skl2onnx the types of the outputs. Only it calls this."""
        return skl2onnx.declare_outputs

    def onnx_converter(self) -> Callable[..., None]:
        """Make the class known to skl2onnx, and give it what writes the model's nodes."""
        skl2onnx.register(type(self))
        return skl2onnx.convert
