# Checks each submission, and publishes the page and the manual from main.
# Set Pages' source to GitHub Actions.
name: Leaderboard

on:
  pull_request:
    paths: ["results/**", "docs/**", "mkdocs.yml"]
  push:
    branches: [main]
    paths: ["results/**", "docs/**", "mkdocs.yml"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: make .venv/installed-dev
      - run: .venv/bin/mkdocs build --strict --site-dir site/manual
      - run: .venv/bin/vigen leaderboard --check --html site/index.html --manual manual
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site

  publish:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    needs: check
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    concurrency: pages
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
