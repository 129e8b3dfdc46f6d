name: Publish the book on GitHub Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write
    env:
      CBTLIB_DATA: ${{ github.workspace }}/.data
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Keep the open cohorts between runs
        uses: actions/cache@v5
        with:
          path: .data
          key: data-${{ hashFiles('cbtlib/data/sources.tsv') }}
          restore-keys: data-
      - name: Install the CPU build of torch, in place of the CUDA build of several GB
        run: |
          python -m venv .venv
          .venv/bin/pip install torch --no-deps --constraint constraints.txt \
            --index-url https://download.pytorch.org/whl/cpu
      - run: make book FRESH=1
      - name: Fail if a chapter was not rerun, or no longer gives the published numbers
        run: CI=true .venv/bin/pytest -q tests/edition/test_published.py
      - name: Keep the downloadable notebooks on a branch, where Colab can open them
        run: |
          export GIT_INDEX_FILE="$RUNNER_TEMP/index"
          git --work-tree=_build/html/_notebooks add --force -- '*.ipynb'
          commit=$(git -c user.name=github-actions -c user.email=github-actions@github.com \
            commit-tree "$(git write-tree)" -m "Notebooks of $GITHUB_SHA")
          git push --force origin "$commit:refs/heads/notebooks"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  deploy:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
