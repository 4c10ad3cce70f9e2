"""Runs the crate's examples as WebAssembly, and checks that they print what they do natively."""

import subprocess
import tempfile
from pathlib import Path

import wasmtime

OPTIONS = ["--quiet", "--locked", "-p", "stumpwise", "--no-default-features"]


def cargo(command: str, example: str, *more: str) -> bytes:
    return subprocess.check_output(["cargo", command, *OPTIONS, "--example", example, *more])


def run_as_wasm(example: str, target: str) -> bytes:
    """Return what the example prints. A panic raises."""
    cargo("build", example, "--target", target, "--target-dir", "target")
    store, system = wasmtime.Store(), wasmtime.WasiConfig()
    linker = wasmtime.Linker(store.engine)
    linker.define_wasi()
    path = f"target/{target}/debug/examples/{example}.wasm"
    with tempfile.TemporaryDirectory() as folder:
        system.stdout_file = output = str(Path(folder, "output"))
        store.set_wasi(system)
        module = wasmtime.Module.from_file(store.engine, path)
        exports = linker.instantiate(store, module).exports(store)
        if target.endswith("wasip1"):
            exports["_start"](store)
        else:
            assert exports["main"](store, 0, 0) == 0
        return Path(output).read_bytes()


for name in "quick_start", "train_and_predict", "scorecard":
    assert run_as_wasm(name, "wasm32-wasip1") == cargo("run", name)
    # Without a system it cannot print, but it must still run to its end.
    run_as_wasm(name, "wasm32-unknown-unknown")
    print(name, "runs on wasm32")
