package cli

import "github.com/spf13/cobra"

func (a *app) ncclCommand() *cobra.Command {
	cmd := a.measuring("nccl", &cobra.Command{
		Use:   "nccl",
		Short: "Measure NCCL's collectives, and halos over NCCL",
		Long: `Measure NVIDIA's collective library with one GPU for each rank, and with no MPI.
Sizes, algbw and busbw are those of nccl-tests. Every row is verified, and its time
is the slowest rank's.

--op halo sends all faces in one group, and takes the sizes and layout of "halo".
Ranks that must share a GPU talk through NCCL's network path: that proves results,
not speed.`,
		Example: `  halometer nccl -n 8
  halometer nccl --hosts a,b --ranks-per-node 4 --op all --sizes 1MiB:1GiB
  halometer nccl --devices 0,1,2,3 --op allreduce,alltoall --dtype float32
  halometer nccl --op halo --layout 1.1.2.4 --grid 32.32.64.128`,
	})
	rivals(cmd.Flags(), "sizes", "L", "grid")
	rivals(cmd.Flags(), "sizes", "Ls")
	return cmd
}
