# A generic cluster of GPU nodes on InfiniBand. Nothing here was measured:
# calibrate your own, or change what you know with --set.
name: infiniband
about: Generic nodes of four GPUs, each with a 200 Gbit/s InfiniBand NIC.

node:
  ranks: 4 (assumed)                     # one for each GPU
  nics: 4 (assumed)
  memory: cuda (assumed)

on_node:
  bandwidth: 85 GB/s (assumed)           # between two GPUs, one way
  latency: 2 us (assumed)
  rendezvous: 10 us (assumed)

network:
  bandwidth: 24 GB/s (assumed)           # the link's rate, less headers
  duplex: 95% (assumed)
  latency: 2 us (assumed)
  overhead: 0.3 us (assumed)
  eager_limit: 16KiB (assumed)
  rendezvous: 4 us (assumed)             # a round trip

switch:
  topology: flat (assumed)               # as good as a fat tree with no taper

compute:
  flops: 19 Tflop/s (assumed)            # one rank's, in single precision
  memory_bandwidth: 1.8 TB/s (assumed)   # one rank's
