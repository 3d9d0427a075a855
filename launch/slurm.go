package launch

import (
	"fmt"
	"os/exec"
	"strings"
)

// reachBySrun starts an agent on each node of a Slurm allocation, in one job
// step, and invites them to dial in.
func (a *agent) reachBySrun(nodes []site, invite invitation) error {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	cmd := exec.Command("srun", fmt.Sprint("--nodes=", len(nodes)), fmt.Sprint("--ntasks=", len(nodes)), "--ntasks-per-node=1",
		"--nodelist="+strings.Join(names, ","), "--whole", "--overlap", "--cpu-bind=none", "--mpi=none",
		"--input=all", "--kill-on-bad-exit=1", "--quiet", "sh", "-c", script)
	// The allocation's shape per task would give an agent one rank's share of its node.
	cmd.Env = variablesWith(false, "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_TASKS_PER_NODE", "SLURM_DISTRIBUTION",
		"SLURM_CPU_BIND", "SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_GPUS_PER_TASK",
		"SLURM_TRES_BIND", "SLURM_GPU_BIND", "SLURM_EXACT", "SLURM_STDOUTMODE", "SLURM_STDERRMODE")
	s, err := startAgents(a.ctx, cmd, len(nodes), a.terms.Timeout+graceToStart, func(line string) {
		if a.ctx.Err() == nil {
			a.output(noSlot)(line)
		}
	})
	if err != nil {
		return fmt.Errorf("srun could not start on %s: %w", quote(strings.Join(names, ",")), err)
	}
	a.tasks.Go(func() {
		defer s.hangUp()
		_, _ = s.stdin.Write(message{Invite: &invite}.encode()) // those who miss it are named when they fail to join
		select {
		case <-s.process.exited:
			a.report(noSlot, fault{Signalled: true, What: "srun " + s.process.ending().What})
		case <-a.ctx.Done():
			s.process.reap(goneAfterFailure - exitAfterFailure)
		}
	})
	return nil
}
