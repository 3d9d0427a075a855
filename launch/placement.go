package launch

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// DefaultTimeout is the timeout of a Config that sets none.
const DefaultTimeout = 30 * time.Second

// minTimeout is the shortest silence that can be told from a busy scheduler.
const minTimeout = 100 * time.Millisecond

// Config says where and how to start a job. The zero value takes the
// surrounding launcher or allocation, or else one rank on this host.
type Config struct {
	Ranks        int // how many ranks the user asked for; 0 leaves it open
	LayoutRanks  int // how many the work implies; used unless Ranks, slots or a launcher say otherwise
	DefaultRanks int // how many where nothing else says

	Hosts        string // a list such as "a,b:4,n[01-08]"
	Hostfile     string // the path of an Open MPI, MPICH or PBS hostfile
	RanksPerNode int    // replaces every host's slots

	Timeout    time.Duration // how long nothing may move
	SSH        string        // the ssh command and its options, split at spaces
	Env        []string      // NAME=VALUE to set on every rank, or NAME to forward
	Interface  string        // names or subnets, with commas between, that ranks may use
	Rendezvous string        // a folder, or HOST:PORT, where an outside launcher's ranks meet
}

// The values of [Placement.Launcher].
const (
	launcherLocal = "local"
	launcherSSH   = "ssh"
	launcherSlurm = "slurm"
)

// Placement is a job that has been checked and placed, but not started.
type Placement struct {
	// Hosts has one name for each rank.
	Hosts []string

	// Launcher is "local", "ssh" or "slurm" where Run starts the ranks, and
	// "srun", "mpirun" or "mpiexec" where that program has started them.
	Launcher string

	// Outside says that srun, mpirun or mpiexec has fixed the ranks.
	Outside bool

	// Guessed says that the outside launcher does not tell where other ranks
	// are: Hosts has the right length, but made-up names for other nodes.
	Guessed bool

	// FrontEnd says that this process prints the results. It is false only in
	// an outside launcher's other processes, which should call Run at once,
	// with an empty Job, and print nothing but its error.
	FrontEnd bool

	config  Config
	env     []string
	sites   []site
	outside *outside
	board   noticeboard // of an outside launcher
	ran     bool
}

// Resolve checks a config and works out where its ranks would run. It starts
// nothing and contacts no host. Its errors are of type [*InputError].
func Resolve(config Config) (*Placement, error) {
	p := &Placement{config: config, FrontEnd: true}
	if err := p.resolve(); err != nil {
		return nil, &InputError{Reason: err.Error()}
	}
	return p, nil
}

func (p *Placement) resolve() error {
	c := &p.config
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	err := c.check()
	if err != nil {
		return err
	}
	if p.env, err = settings(c.Env); err != nil {
		return err
	}
	out, err := detectOutside()
	if err != nil {
		return err
	}
	// A lone task that asks for more ranks is a shell for our own launcher.
	wantsMore := c.Ranks > 1 || c.RanksPerNode > 1 || c.Hosts != "" || c.Hostfile != ""
	if out != nil && (out.size > 1 || !wantsMore) {
		return p.adopt(out)
	}
	hosts, launcher, err := c.offered(out == nil)
	if err != nil {
		return err
	}
	counts, err := c.deal(hosts)
	if err != nil {
		return err
	}
	for i, count := range counts {
		if count > 0 {
			p.sites = append(p.sites, site{Name: hosts[i].name, Slot: len(p.Hosts), Ranks: count})
			p.Hosts = append(p.Hosts, slices.Repeat([]string{hosts[i].name}, count)...)
		}
	}
	p.Launcher = launcher
	if launcher == launcherSSH && len(p.sites) == 1 && isThisHost(p.Hosts[0]) {
		p.Launcher = launcherLocal
	}
	return nil
}

func (c *Config) check() error {
	switch {
	case c.Ranks < 0 || c.Ranks > maxRanks:
		return fmt.Errorf("--ranks %d: give a number from 1 to %d", c.Ranks, maxRanks)
	case c.RanksPerNode < 0 || c.RanksPerNode > maxRanks:
		return fmt.Errorf("--ranks-per-node %d: give a number from 1 to %d", c.RanksPerNode, maxRanks)
	case c.Timeout < minTimeout:
		return fmt.Errorf("--timeout %v is too short to tell a hang from a busy host: give at least %v", c.Timeout, minTimeout)
	case c.Hosts != "" && c.Hostfile != "":
		return fmt.Errorf("--hosts %s and --hostfile %s both name the hosts: give one", quote(c.Hosts), c.Hostfile)
	}
	_, err := parseNICFilter(c.Interface)
	return err
}

// offered returns the hosts that the job may use, and how to start ranks there.
func (c *Config) offered(useAllocation bool) (hosts []hostSlots, launcher string, err error) {
	nodeList := firstSet("SLURM_JOB_NODELIST", "SLURM_NODELIST")
	switch {
	case c.Hosts != "":
		if hosts, err = parseHostList(c.Hosts); err != nil {
			err = fmt.Errorf("--hosts %w", err)
		}
		return hosts, launcherSSH, err
	case c.Hostfile != "":
		hosts, err = readHostfile(c.Hostfile)
		return hosts, launcherSSH, err
	case useAllocation && nodeList != "":
		hosts, err = slurmHosts(nodeList, "SLURM_TASKS_PER_NODE")
		return hosts, launcherSlurm, err
	case useAllocation && os.Getenv("PBS_NODEFILE") != "":
		if hosts, err = readHostfile(os.Getenv("PBS_NODEFILE")); err != nil {
			err = fmt.Errorf("PBS_NODEFILE: %w", err)
		}
		return hosts, launcherSSH, err
	}
	slots := cmp.Or(c.Ranks, c.LayoutRanks, c.DefaultRanks, 1)
	return []hostSlots{{thisHost(), slots}}, launcherLocal, nil
}

// slurmHosts reads a node list and its task counts from the variables named.
func slurmHosts(listVariable, countsVariable string) ([]hostSlots, error) {
	hosts, err := parseHostList(os.Getenv(listVariable))
	if err != nil {
		return nil, fmt.Errorf("%s %w", listVariable, err)
	}
	if counts := os.Getenv(countsVariable); counts != "" {
		if err := parseTaskCounts(counts, hosts); err != nil {
			return nil, fmt.Errorf("%s %w", countsVariable, err)
		}
	}
	return hosts, nil
}

// deal returns each host's ranks. Slots are filled in order; ranks beyond
// them are spread in proportion.
func (c *Config) deal(hosts []hostSlots) ([]int, error) {
	slots := 0
	for i := range hosts {
		hosts[i].slots = cmp.Or(c.RanksPerNode, hosts[i].slots)
		slots += hosts[i].slots
	}
	ranks := cmp.Or(c.Ranks, slots)
	if c.Ranks == 0 && c.RanksPerNode == 0 && slots == len(hosts) {
		ranks = max(slots, c.LayoutRanks) // bare names leave the count open
	}
	switch {
	case ranks > maxRanks:
		return nil, fmt.Errorf("%d ranks are more than the %d that can be started", ranks, maxRanks)
	case ranks > slots && c.RanksPerNode > 0:
		return nil, fmt.Errorf("%d ranks do not fit on %d host(s) with --ranks-per-node %d: name more hosts, or give -n %d",
			ranks, len(hosts), c.RanksPerNode, slots)
	}
	counts := make([]int, len(hosts))
	left := ranks % slots
	for i, host := range hosts {
		counts[i] = ranks / slots * host.slots
		if ranks < slots {
			counts[i] = min(left, host.slots)
			left -= counts[i]
		}
	}
	for i := range left {
		counts[i%len(counts)]++
	}
	return counts, nil
}

// settings turns --env's words into NAME=VALUE.
func settings(words []string) ([]string, error) {
	var env []string
	for _, word := range words {
		name, value, known := strings.Cut(word, "=")
		if name == "" || strings.ContainsAny(name, " \t\n") || strings.ContainsRune(word, 0) {
			return nil, fmt.Errorf("--env %s: write NAME=VALUE, or NAME to forward its value", quote(word))
		}
		if !known {
			if value, known = os.LookupEnv(name); !known {
				return nil, fmt.Errorf("--env %s: it is not set here; write %s=VALUE", name, name)
			}
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

// forwarded returns the variables that ssh would otherwise leave behind.
func forwarded() []string {
	return variablesWith(true, "UCX_", "NCCL_", "CUDA_", "HALOMETER_", "LD_LIBRARY_PATH=")
}

// variablesWith returns the environment's entries that have, or lack, one of the prefixes.
func variablesWith(have bool, prefixes ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return have != slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// firstSet returns the name of the first variable that has a value, or "".
func firstSet(names ...string) string {
	for _, name := range names {
		if os.Getenv(name) != "" {
			return name
		}
	}
	return ""
}

func thisHost() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "localhost")
}

func isThisHost(name string) bool {
	return strings.EqualFold(name, "localhost") || strings.EqualFold(name, thisHost())
}
