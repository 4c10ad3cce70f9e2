#!/usr/bin/env bash
# Tries what `make wheel` built, from outside the checkout and each time in a new environment.
# Every trial must save the same model files, and predict the same, as the plain wheel.
#
# Usage: make try-wheel [TRIALS="oldest no_avx2"]
# Needs x86-64 Linux, micromamba (for newest_python) and qemu-user (for no_avx2).
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
wheel=$(echo "$root"/dist/*.whl)
python=$(command -v python3)
uv=$(command -v uv)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$root/scripts/fingerprint.py" .

install_and_run() {
    "$python" -m venv "$trial"
    "$trial/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check "$@" >&2
    "$trial/bin/python" fingerprint.py
}

try_wheel() {
    # An empty PATH has no Rust on it.
    PATH=/nonexistent install_and_run --only-binary :all: "$wheel"
}

try_sdist() {
    install_and_run "$root"/dist/*.tar.gz
}

try_git() {
    install_and_run "git+file://$root"
}

try_newest_python() {
    micromamba create --quiet --yes --prefix "$scratch/conda" --channel conda-forge python >&2
    conda/bin/python --version >&2
    python=$scratch/conda/bin/python install_and_run "$wheel"
}

try_oldest() {
    "$uv" pip compile --quiet --python "$python" --resolution lowest-direct --only-binary :all: \
        --no-deps --no-header --no-annotate --all-extras "$root/pyproject.toml" \
        --group "$root/pyproject.toml:frames" --group "$root/pyproject.toml:runtimes" | tee oldest.txt >&2
    install_and_run --requirement oldest.txt "${wheel}[plot,onnx,sql,dask]" pytest pytest-xdist hypothesis
    cp -r "$root/tests" .
    PYTHONPATH=tests "$trial/bin/python" -m pytest --quiet -n auto tests/{cluster,export,explain} \
        tests/{test_input,plots/test_plot_functions}.py tests/estimators/test_{forms,dirty_columns}.py >&2
}

try_no_avx2() {
    # Nehalem has SSE4.2, but no AVX or FMA. OpenBLAS must choose its kernels by that CPU too.
    env -u OPENBLAS_CORETYPE qemu-x86_64 -cpu Nehalem wheel/bin/python fingerprint.py
}

try_crate() {
    cargo package --quiet --manifest-path "$root/Cargo.toml" -p stumpwise --no-verify --allow-dirty \
        --target-dir packaged
    tar -xzf packaged/package/stumpwise-*.crate
    cargo new --quiet --vcs none user
    cp stumpwise-*/examples/train_and_predict.rs user/src/main.rs
    cargo add --quiet --manifest-path user/Cargo.toml --path stumpwise-*/ --no-default-features
    cargo run --quiet --manifest-path user/Cargo.toml
}

[ $# -gt 0 ] || set -- newest_python oldest no_avx2 sdist git crate
for trial in wheel "$@"; do
    echo "== $trial"
    "try_$trial" >"$trial.out"
    case $trial in
    wheel | crate) cat "$trial.out" ;;
    *) diff wheel.out "$trial.out" ;;
    esac
done
echo "Every trial passed."
