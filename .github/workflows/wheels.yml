# Builds and tries the release files, and keeps them as artifacts. It publishes nothing.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: rustup update stable --no-self-update
      - name: Build the manylinux wheel and the sdist
        if: runner.os == 'Linux'
        run: make wheel
      - name: Build the wheel
        if: runner.os != 'Linux'
        run: |
          python -m pip install --upgrade pip
          python -m pip install --group build
          maturin build --release --locked --strip --out dist
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          python scripts/fingerprint.py | tr -d '\r' | tee fingerprint.txt
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.os }}
          path: dist
          if-no-files-found: error
      - uses: actions/upload-artifact@v7
        with:
          name: fingerprint-${{ matrix.os }}
          path: fingerprint.txt
          if-no-files-found: error

  compare:
    needs: wheel
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: fingerprint-*
      - name: Every platform must fit the same models
        run: diff --from-file fingerprint-ubuntu-24.04/fingerprint.txt fingerprint-*/fingerprint.txt

  postgres:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup update stable --no-self-update
      - run: make try-postgres
