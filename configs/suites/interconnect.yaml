format: 1
description: The same sizes on each fabric, to compare them or to calibrate a machine model.
steps:
  - run: p2p
    fabric: [tcp, ucx]
    test: [latency, bw, bibw]
    sizes: [8, 64, 512, 4KiB, 32KiB, 256KiB, 1MiB, 4MiB]

  - run: halo
    fabric: [tcp, ucx]
    mode: [concurrent, sequential]
    sizes: [6KiB, 96KiB, 768KiB, 6MiB]

  - run: coll
    fabric: [tcp, ucx]
    op: allreduce
    sizes: [8, 8KiB, 1MiB, 16MiB]
