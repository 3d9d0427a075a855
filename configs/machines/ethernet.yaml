# A generic cluster of CPU nodes on TCP. Nothing here was measured: calibrate
# your own, or change what you know with --set.
name: ethernet
about: Generic two-socket nodes on 25 Gbit/s Ethernet, with TCP.

node:
  ranks: 2 (assumed)                     # one for each socket
  nics: 1 (assumed)
  memory: host (assumed)

on_node:
  bandwidth: 10 GB/s (assumed)           # between two ranks, one way
  latency: 0.3 us (assumed)

network:
  bandwidth: 23.5 Gbit/s (assumed)       # the link's rate, less headers
  duplex: 95% (assumed)                  # acknowledgements take the rest
  latency: 15 us (assumed)
  overhead: 3 us (assumed)               # a system call for each message
  eager_limit: 64KiB (assumed)
  rendezvous: 30 us (assumed)            # a round trip

switch:
  topology: flat (assumed)               # flat, fat-tree or dragonfly

compute:
  flops: 2 Tflop/s (assumed)             # one rank's, in single precision
  memory_bandwidth: 150 GB/s (assumed)   # one rank's
