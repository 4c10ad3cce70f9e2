"""Fits AdaBoost to two real tables that ship with scikit-learn, with both libraries."""

from time import perf_counter

from sklearn import datasets, ensemble
from sklearn.model_selection import train_test_split

import stumpwise

ROUNDS = 500
TABLES = {"Breast cancer": datasets.load_breast_cancer, "Digits": datasets.load_digits}
LIBRARIES = {"scikit-learn": ensemble, "stumpwise": stumpwise}


def compare(title: str) -> None:
    X, y = TABLES[title](return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    print(f"\n{title}: {len(X_train):,} rows, {X.shape[1]} columns, {ROUNDS} boosted stumps")
    seconds, predictions = [], []
    for name, library in LIBRARIES.items():
        model = library.AdaBoostClassifier(n_estimators=ROUNDS, random_state=0)
        start = perf_counter()
        model.fit(X_train, y_train)
        seconds.append(perf_counter() - start)
        predictions.append(model.predict(X_test))
        accuracy = (predictions[-1] == y_test).mean()
        print(f"  {name:<13} test accuracy {accuracy:.1%}   fit {seconds[-1] * 1000:7.1f} ms")
    agreed = (predictions[0] == predictions[1]).sum()
    print(
        f"  {seconds[0] / seconds[1]:.0f} times as fast, "
        f"with the same prediction on {agreed} of {len(X_test)} test rows"
    )


if __name__ == "__main__":
    for title in TABLES:
        compare(title)
