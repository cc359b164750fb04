name: Set up
description: Puts micromamba on the PATH. The scripts install everything else.
runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
        micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
    - run: echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      shell: bash
