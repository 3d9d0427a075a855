package cli

import "github.com/spf13/cobra"

func (a *app) p2pCommand() *cobra.Command {
	return a.measuring("p2p", &cobra.Command{
		Use:   "p2p",
		Short: "Measure latency, bandwidth and message rate between pairs of ranks",
		Long: `Measure messages between pairs of ranks, as the OSU benchmarks define the tests.
The pair spans two nodes if there are two. Every row is verified.

Tests:
  latency  half the round trip of one message
  bw       a window of messages one way, then an acknowledgement
  bibw     a window of messages both ways at once
  rate     bw between many pairs at once, added up`,
		Example: `  halometer p2p
  halometer p2p --hosts a,b --test latency,bw,bibw --fabric tcp,ucx
  halometer p2p --hosts a,b --ranks-per-node 8 --test rate --sizes 8
  halometer p2p -n 4 --pair 0,3 --test bw --memory cuda --sizes 1MiB:64MiB`,
	})
}
