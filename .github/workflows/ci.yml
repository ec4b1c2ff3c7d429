name: ci

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates git
      - uses: actions/checkout@v6
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
      - name: Run the tests, the gate and the linters
        run: .ci/run
      - name: Keep the gate's reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: irvet
          path: irvet-reports
