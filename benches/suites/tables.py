"""Raw data frames and sparse matrices."""

from sklearn.metrics import log_loss

from benches import fits, predictions
from benches.models import Job
from benches.report import Race, Table, verdict
from benches.workloads import FRAMES, SPARSE


def _quality() -> None:
    with Table("Quality from a raw frame", "workload", "measure", "ours", "target", "") as table:
        for adult in table.each(["adult frame"]):
            model = fits.ours("SAMME", adult, Job()).result
            accuracy = model.score(adult.X_test, adult.y_test)
            loss = log_loss(adult.y_test, model.predict_proba(adult.X_test))
            table.row(
                adult.name, "accuracy", f"{accuracy:.4f}", "≥ 0.855", verdict(accuracy >= 0.855)
            )
            table.row(adult.name, "log loss", f"{loss:.4f}", "≤ 0.33", verdict(loss <= 0.33))


def run() -> None:
    _quality()
    fits.against_boosters(Race("Fit from a frame", least=3), FRAMES, "SAMME", Job())
    predictions.against_boosters(Race("Batch prediction from a frame", least=2), FRAMES, Job())
    predictions.against_boosters(Race("One row from a frame", least=2), FRAMES, Job(), rows=1)
    fits.against_boosters(Race("Fit from a sparse matrix", least=3), SPARSE, "SAMME", Job())
