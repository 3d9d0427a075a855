package launch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"
)

// outside is what srun, mpirun or mpiexec tells a process that it started.
type outside struct {
	launcher string
	rank     int
	size     int
	local    int         // the processes on this node; 0 if unknown
	hosts    []hostSlots // nil if unknown
	job      string      // names the rendezvous file; "" if nothing tells jobs apart
	step     string      // Slurm's JOB.STEP
	pmi      bool
}

// Follower reports whether srun, mpirun or mpiexec started this process as
// other than its first. Such a process should leave it to the first to report
// bad usage, and exit with status 0 lest the launcher kill the first too soon.
func Follower() bool {
	rank := firstSet("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID")
	if rank == "" && inSlurmStep() {
		rank = "SLURM_PROCID"
	}
	number, _ := strconv.Atoi(os.Getenv(rank))
	return number > 0
}

// inSlurmStep tells a task of srun from a batch script, which also has
// SLURM_PROCID, and from the one interactive shell of srun --pty.
func inSlurmStep() bool {
	return os.Getenv("SLURM_STEP_NUM_TASKS") != "" && os.Getenv("SLURM_PTY_PORT") == ""
}

// detectOutside returns nil if no outside launcher started this process.
// Launchers nest (mpirun uses srun), so the innermost is looked for first.
func detectOutside() (*outside, error) {
	switch {
	case os.Getenv("OMPI_COMM_WORLD_RANK") != "":
		// Job numbers are 16 bits of a hash, so the address of mpirun is mixed in.
		id := os.Getenv("PMIX_NAMESPACE") + os.Getenv("OMPI_MCA_ess_base_jobid") + os.Getenv("OMPI_MCA_orte_hnp_uri")
		out := &outside{launcher: "mpirun", job: fmt.Sprintf("mpirun-%.8x", sha256.Sum256([]byte(id)))}
		return out, out.read("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE")
	case os.Getenv("PMI_ID") != "" && os.Getenv("PMI_PORT") != "":
		// With a port in place of a descriptor, only mpiexec itself knows the size.
		server, err := openPMI()
		if err != nil {
			return nil, err
		}
		local, _ := strconv.Atoi(os.Getenv("MPI_LOCALNRANKS"))
		return &outside{launcher: "mpiexec", pmi: true, rank: server.rank, size: server.size, local: local}, nil
	case os.Getenv("PMI_RANK") != "" && (os.Getenv("MPI_LOCALNRANKS") != "" || !inSlurmStep()):
		out := &outside{launcher: "mpiexec", pmi: os.Getenv("PMI_FD") != ""}
		return out, out.read("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS")
	case inSlurmStep():
		return slurmStep()
	}
	return nil, nil
}

func slurmStep() (*outside, error) {
	job, _ := strconv.Atoi(os.Getenv("SLURM_JOB_ID"))
	step, _ := strconv.Atoi(os.Getenv("SLURM_STEP_ID"))
	out := &outside{launcher: "srun", pmi: os.Getenv("PMI_FD") != "", step: fmt.Sprintf("%d.%d", job, step)}
	out.job = "slurm-" + out.step
	err := out.read("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "")
	if err != nil || os.Getenv("SLURM_STEP_NODELIST") == "" {
		return out, err
	}
	if out.hosts, err = slurmHosts("SLURM_STEP_NODELIST", "SLURM_STEP_TASKS_PER_NODE"); len(out.hosts) == 1 {
		out.local = out.size
	}
	return out, err
}

// read takes the rank, the size and the local size from the variables named.
func (o *outside) read(rank, size, local string) error {
	var rankErr, sizeErr error
	o.rank, rankErr = strconv.Atoi(os.Getenv(rank))
	o.size, sizeErr = strconv.Atoi(os.Getenv(size))
	o.local, _ = strconv.Atoi(os.Getenv(local))
	if rankErr != nil || sizeErr != nil || o.rank < 0 || o.rank >= o.size || o.size > maxRanks {
		return fmt.Errorf("%s=%s and %s=%s are not a rank of a job: unset them if %s did not start this process",
			rank, quote(os.Getenv(rank)), size, quote(os.Getenv(size)), o.launcher)
	}
	return nil
}

func (o *outside) oneHost() bool { return o.size == 1 || o.local == o.size }

// adopt takes an outside launcher's ranks as the placement.
func (p *Placement) adopt(out *outside) error {
	c := p.config
	p.outside, p.Outside, p.Launcher, p.FrontEnd = out, true, out.launcher, out.rank == 0
	for _, host := range out.hosts {
		p.Hosts = append(p.Hosts, slices.Repeat([]string{host.name}, min(host.slots, out.size+1-len(p.Hosts)))...)
	}
	if len(p.Hosts) != out.size {
		p.Guessed = !out.oneHost()
		p.Hosts = slices.Repeat([]string{thisHost()}, out.size)
		local := cmp.Or(max(out.local, 0), out.size)
		for rank := local; rank < out.size; rank++ {
			p.Hosts[rank] = fmt.Sprintf("(node %d)", rank/local)
		}
	}
	for slot := range out.size {
		p.sites = append(p.sites, site{Slot: slot, Ranks: 1})
	}
	switch {
	case c.Ranks != 0 && c.Ranks != out.size:
		return fmt.Errorf("-n asks for %d ranks but %s started %d: leave -n out", c.Ranks, out.launcher, out.size)
	case c.Hosts != "" || c.Hostfile != "":
		return fmt.Errorf("%s has already placed %d ranks: leave out --hosts and --hostfile, or run without %[1]s", out.launcher, out.size)
	case p.FrontEnd && c.RanksPerNode != 0 && out.local > 0 && c.RanksPerNode != out.local:
		return fmt.Errorf("--ranks-per-node asks for %d but %s started %d on %s: leave it out", c.RanksPerNode, out.launcher, out.local, thisHost())
	}
	var err error
	p.board, err = p.noticeboard()
	return err
}

// leave is the front end's last word to an outside launcher. A process that
// was abandoned for silence is beyond our reach, and srun and Hydra would wait
// for it for ever; mpirun kills it when the front end fails.
func (p *Placement) leave(abandoned bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if abandoned && p.Launcher == "srun" {
		// Once it runs again it finds that the job has ended.
		_ = exec.CommandContext(ctx, "scancel", "--signal=CONT", p.outside.step).Run()
	}
	if board, ok := p.board.(*pmiBoard); ok && board.text != "" {
		if abandoned && p.Launcher == "mpiexec" {
			board.server.abortAtExit()
		} else {
			board.server.finalize(ctx)
		}
	}
}
