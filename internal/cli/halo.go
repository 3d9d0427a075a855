package cli

import "github.com/spf13/cobra"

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
  stencil     all faces at once; on a node, straight into the neighbour's buffer

With --grid, --work adds what an application does, and times it apart from the wire:
  pack        gather the faces from a 4D field, and scatter them into its ghosts
  overlap     apply the Wilson hopping term, the interior while the faces travel`,
		Example: `  halometer halo
  halometer halo --layout 1.1.2.2 --fabric shm,tcp,ucx --sizes 6KiB:48MiB
  halometer halo --L 4:32:2 --Ls 1:16 --out classic.jsonl
  halometer halo --hosts a,b,c,d --ranks-per-node 4 --memory cuda --grid 64.64.64.128 --action dwf --Ls 12
  halometer halo --grid 16.16.16.32 --precision single --work overlap`,
	})
	rivals(cmd.Flags(), "sizes", "L", "grid")
	rivals(cmd.Flags(), "sizes", "Ls")
	return cmd
}
