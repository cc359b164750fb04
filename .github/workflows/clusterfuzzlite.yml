name: ClusterFuzzLite

on:
  pull_request:
  schedule:
    - cron: "43 2 * * *"

permissions:
  actions: read
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      max-parallel: 1
      matrix:
        mode: ${{ fromJSON(github.event_name == 'schedule' && '["batch", "prune"]' || '["code-change"]') }}
    steps:
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          github-token: ${{ secrets.GITHUB_TOKEN }}
          language: c++
          sanitizer: address
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          fuzz-seconds: ${{ matrix.mode == 'batch' && 3600 || 600 }}
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: ${{ matrix.mode }}
          sanitizer: address
