format: 1
description: The classic sweep of Grid's Benchmark_comms.
steps:
  - run: halo
    mode: [concurrent, sequential, stencil]
    L: "4:32:2"
    Ls: "1:16"
