name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  lint-and-test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The tests install Debian 12's packages. They load BPF programs and make cgroups, and some
      # expect the machine's own process ids.
      - name: Run .ci/run on Debian 12
        run: >
          docker run --rm --privileged --pid=host --cgroupns=host
          --volume "$PWD:/src" --workdir /src debian:12 sh -ec '
          apt-get update -qq;
          apt-get install -qq --no-install-recommends ca-certificates git make;
          git config --global --add safe.directory /src;
          .ci/run'
