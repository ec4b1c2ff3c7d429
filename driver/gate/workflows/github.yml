name: irvet

on:
  pull_request:
  push:
    branches: [main, master]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "@PYTHON@"
          cache: pip
          cache-dependency-path: requirements-irvet.txt
      - name: Install the system's packages
        run: sudo apt-get update && sudo apt-get install -y @SYSTEM_PACKAGES@
      - name: Install irvet and what the passes need
        run: pip install -r requirements-irvet.txt@BUILD@
      - name: Check out the base of the pull request
        if: github.event_name == 'pull_request'
        uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: .irvet-base
      - name: Give the base its own packages
        if: hashFiles('.irvet-base/requirements-irvet.txt') != ''
        working-directory: .irvet-base
        run: python -m venv .venv && .venv/bin/pip install -r requirements-irvet.txt@BUILD@
      - name: Run the gate
        run: if [ -d .irvet-base/.venv ]; then @GATE@ --base @BASE@; else @GATE@; fi
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('@REPORTS@/summary.md') != '' }}
        run: cat @REPORTS@/summary.md >> "$GITHUB_STEP_SUMMARY"
      - name: Keep the reports
        # They hold nothing of a given model. irvet-findings may, so it stays on the runner.
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: irvet
          path: @REPORTS@
      - name: Send the findings to code scanning
        if: ${{ !cancelled() && hashFiles('@REPORTS@/findings.sarif') != '' }}
        # A private repository may not have code scanning.
        continue-on-error: true
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: @REPORTS@/findings.sarif
