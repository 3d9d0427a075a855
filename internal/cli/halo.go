package cli

import (
	"github.com/spf13/cobra"

	"github.com/halometer/halometer/internal/bench"
)

func init() {
	commands = append(commands, (*app).haloCommand)
	benchmarks["halo"] = benchmarkKind{new: func() bench.Benchmark { return &bench.Halo{} }}
}

func (a *app) haloCommand() *cobra.Command {
	cmd := a.measuring("halo", &cobra.Command{
		Use:   "halo",
		Short: "Measure 4D halo exchanges",
		Long: `Measure the exchange of faces between neighbours on a periodic 4D layout of ranks.
Every row is verified, and its time is the slowest rank's.

Modes:
  concurrent  all faces at once, between private buffers
  sequential  one direction at a time
  paired      both directions of one dimension at a time
  shift       one direction alone, a row for each
  stencil     all faces at once; on a node, straight into the neighbour's buffer`,
		Example: `  halometer halo
  halometer halo --layout 1.1.2.2 --fabric shm,tcp,ucx --sizes 6KiB:48MiB
  halometer halo --L 4:32:2 --Ls 1:16 --out classic.jsonl
  halometer halo --hosts a,b,c,d --ranks-per-node 4 --memory cuda --grid 64.64.64.128 --action dwf --Ls 12`,
	})
	rivals(cmd.Flags(), "sizes", "L", "grid")
	rivals(cmd.Flags(), "sizes", "Ls")
	return cmd
}
