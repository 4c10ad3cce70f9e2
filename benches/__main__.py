"""Run benchmark suites and print their results as Markdown."""

import argparse
import importlib
import os
import pkgutil
import time
import warnings
from pathlib import Path

from benches import suites
from benches.options import options


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benches", description=__doc__)
    parser.add_argument("suites", nargs="+", choices=names, metavar="SUITE", help=", ".join(names))
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="holds NAME.parquet tables")
    parser.add_argument("--only", default="", metavar="SUBSTRING", help="rows whose label has this")
    parser.add_argument("--ours-only", action="store_true", help="skip the peers")
    parser.add_argument("--threads", type=int, default=options.threads)
    arguments = vars(parser.parse_args())
    chosen = arguments.pop("suites")
    vars(options).update(arguments)
    if options.threads < 1:
        parser.error(f"--threads must be at least 1, got {options.threads}")
    if options.data and not options.data.is_dir():
        parser.error(f"--data must be a folder of Parquet files, got {options.data}")

    # For calls that take no thread count. OpenMP reads it on loading, hence the late imports.
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    warnings.filterwarnings("ignore", "Discrete stumps|AdaBoost.R2 ended")
    for name in chosen:
        start = time.perf_counter()
        print(f"\n## {name}", flush=True)
        importlib.import_module(f"benches.suites.{name}").run()
        print(f"\n{name} took {time.perf_counter() - start:.0f} s, on {options.threads} threads.")


if __name__ == "__main__":
    main()
