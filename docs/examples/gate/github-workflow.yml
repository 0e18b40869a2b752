# Copy to .github/workflows/layouts.yml. Set the repository variable LAYOUT_CHECK_GIT_URL, and put
# your folders for `specs` and `python`.
name: layouts
on: [push, pull_request]
permissions:
  contents: read
  security-events: write
jobs:
  prove:
    runs-on: ubuntu-24.04
    env:
      SOURCE: ${{ vars.LAYOUT_CHECK_GIT_URL }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the libraries
        run: >-
          sudo apt-get update && sudo apt-get install -y libz3-dev libfmt-dev libboost-dev
          libcli11-dev nlohmann-json3-dev libpugixml-dev
      - uses: actions/cache@v4
        with:
          path: ~/wheels
          key: layout-check-${{ vars.LAYOUT_CHECK_GIT_URL }}
      - name: Install layout-check
        run: |
          test -d ~/wheels || pip wheel --wheel-dir ~/wheels "git+$SOURCE"
          pip install ~/wheels/*.whl
      - name: Prove
        run: layout-check check specs -I python
      - name: Write the report and the pictures
        if: ${{ !cancelled() }}
        run: layout-check check specs -I python --format sarif --picture refuted.html > layouts.sarif || true
      - uses: github/codeql-action/upload-sarif@v3
        if: ${{ !cancelled() }}
        with:
          sarif_file: layouts.sarif
      - uses: actions/upload-artifact@v4
        if: ${{ failure() }}
        with:
          name: refuted-claims
          path: refuted.html
