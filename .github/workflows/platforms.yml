name: Install and try on macOS and Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  smoke:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install . # On these two systems, PyPI's torch is the CPU build.
      - name: Use it as a reader would, away from the checkout
        working-directory: ${{ runner.temp }}
        run: |
          cbtlib fit simulated --method dgn --group A --out template.csv --picture
          cbtlib compare simulated --methods snf,sca,mean --out results
          cbtlib notebooks --out lab --solutions
          papermill lab/snf.ipynb snf.ipynb
