package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func spell(hosts []hostSlots) string {
	var words []string
	for _, h := range hosts {
		words = append(words, fmt.Sprintf("%s=%d", h.name, h.slots))
	}
	return strings.Join(words, " ")
}

var hostLists = map[string]string{
	"a,b:4, c ,a,":         "a=2 b=4 c=1",
	"rack-[008-010,014]":   "rack-008=1 rack-009=1 rack-010=1 rack-014=1",
	"n[9-10]:2,me@x.org":   "n9=2 n10=2 me@x.org=1",
	"r[0-1]_b[0-1]-ib":     "r0_b0-ib=1 r0_b1-ib=1 r1_b0-ib=1 r1_b1-ib=1",
	"10.0.0.[1-2],fd00::1": "10.0.0.1=1 10.0.0.2=1 fd00::1=1",
	"a\r\nb\n":             "a=1 b=1",
	"Node,node":            "Node=2",
}

var badHostLists = []string{
	"", ",", "rack-[008-", "a]", "n[3-1]", "n[]", "n[a-b]", "n[[1]]", "a:0", "a:x", "a:-1", "a b", "a:9999999999",
	"-oProxyCommand=x", "me@-x", "a;reboot", "$(id)", "`id`", "a'b", "fe80::1%$(id)", "a\x00",
	"n[0-99999999999]", "n[0-9999][0-9999]", "n[0-9223372036854775807]", "n[0-60000],m[0-60000]", "n[1-2000]:1000",
	strings.Repeat("x", 300),
}

func TestHostLists(t *testing.T) {
	for list, want := range hostLists {
		if hosts, err := parseHostList(list); err != nil || spell(hosts) != want {
			t.Errorf("%q gave %s, %v; want %s", list, spell(hosts), err, want)
		}
	}
	for _, list := range badHostLists {
		if _, err := parseHostList(list); err == nil || !strings.Contains(err.Error(), quote(list)) {
			t.Errorf("%q gave %v, want an error that quotes it", list, err)
		}
	}
}

func TestHostfiles(t *testing.T) {
	const mixed = "# cluster\na slots=2\n\nb:2   # two\nc\nc"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(mixed, ""), "\x00") + "\x00"
	for text, want := range map[string]string{
		mixed: "a=2 b=2 c=2",
		utf16: "a=2 b=2 c=2",
		"\ufeff" + strings.ReplaceAll(mixed, "\n", "\r\n"):     "a=2 b=2 c=2",
		"a\tSLOTS = 3 max_slots=8\nb max-slots=2\nc:2 ifhn=c0": "a=3 b=2 c=2",
		"n[1-2] cpu=2 user=me":                                 "me@n1=2 me@n2=2",
		"a\n\na slots=x":                                       `f:3: the slot count "x"`,
		"a 4":                                                  `f:1: cannot read "a 4"`,
		"a slot=4":                                             `f:1: "slot" is not a setting`,
		"a\n-x":                                                `f:2: "-x" is not a host name`,
		"# c\ra\rb":                                            "f:1: lines end in a bare carriage return",
		"# none":                                               "f names no host",
		strings.Repeat("x", 1<<17):                             "f:1: not a hostfile",
	} {
		hosts, err := parseHostfile("f", strings.NewReader(text))
		if err != nil && !strings.HasPrefix(err.Error(), want) || err == nil && spell(hosts) != want {
			t.Errorf("%s gave %s, %v; want %s", quote(text), spell(hosts), err, want)
		}
	}
}

// checkHarmless holds for whatever a parser accepts.
func checkHarmless(t *testing.T, hosts []hostSlots, err error) {
	if err == nil && (len(hosts) == 0 || len(hosts) > maxHosts) {
		t.Fatalf("%d hosts", len(hosts))
	}
	for _, h := range hosts {
		unsafe := strings.ContainsFunc(h.name, func(c rune) bool {
			return c <= ' ' || c > '~' || strings.ContainsRune("!\"#$%&'()*;<=>?[\\]^`{|}~/,", c)
		})
		if unsafe || h.name == "" || h.name[0] == '-' || strings.Contains(h.name, "@-") || h.slots < 1 || h.slots > maxRanks {
			t.Fatalf("accepted %+v", h)
		}
	}
}

func FuzzHostList(f *testing.F) {
	for list := range hostLists {
		f.Add(list, "2(x3),1")
	}
	for _, list := range badHostLists {
		f.Add(list, "1")
	}
	f.Fuzz(func(t *testing.T, list, counts string) {
		hosts, err := parseHostList(list)
		_ = parseTaskCounts(counts, hosts)
		checkHarmless(t, hosts, err)
	})
}

func FuzzHostfile(f *testing.F) {
	f.Add("a slots=2 max_slots=4 user=me # x\r\nb:2\nc[1-2]\n")
	f.Fuzz(func(t *testing.T, text string) {
		hosts, err := parseHostfile("f", strings.NewReader(text))
		checkHarmless(t, hosts, err)
	})
}

func TestResolve(t *testing.T) {
	pbs := filepath.Join(t.TempDir(), "nodes")
	if err := os.WriteFile(pbs, []byte("p\np\nq\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const (
		batch  = "SLURM_JOB_NODELIST=n[08-10] SLURM_TASKS_PER_NODE=2(x2),1 SLURM_PROCID=0 SLURM_NTASKS=5 "
		step   = batch + "SLURM_STEP_NUM_TASKS=3 SLURM_STEP_NODELIST=n[08-09] SLURM_STEP_TASKS_PER_NODE=2,1 "
		mpirun = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=2 "
	)
	for _, c := range []struct {
		env    string
		config Config
		want   string // the placement, or part of the error
	}{
		{"", Config{}, "local: ."},
		{"", Config{DefaultRanks: 2}, "local: . ."},
		{"", Config{DefaultRanks: 2, LayoutRanks: 3}, "local: . . ."},
		{"", Config{Ranks: 1, LayoutRanks: 3}, "local: ."},
		{"", Config{RanksPerNode: 3, DefaultRanks: 2}, "local: . . ."},
		{"", Config{Hosts: "localhost:2"}, "local: localhost localhost"},
		{"", Config{Hosts: "a", DefaultRanks: 2}, "ssh: a"},
		{"", Config{Hosts: "a,b", LayoutRanks: 4}, "ssh: a a b b"},
		{"", Config{Hosts: "a,b,c", LayoutRanks: 2}, "ssh: a b c"},
		{"", Config{Hosts: "a,b", Ranks: 3}, "ssh: a a b"},
		{"", Config{Hosts: "a:2,b", LayoutRanks: 8}, "ssh: a a b"},
		{"", Config{Hosts: "a:2,b", Ranks: 6}, "ssh: a a a a b b"},
		{"", Config{Hosts: "a:2,b:2,c", Ranks: 3}, "ssh: a a b"},
		{"", Config{Hosts: "a:8,b", RanksPerNode: 2}, "ssh: a a b b"},
		{"", Config{Hosts: "a,b", RanksPerNode: 2, Ranks: 5}, "5 ranks do not fit"},
		{"", Config{Hosts: "n[1-9999]", RanksPerNode: 9999}, "more than"},
		{"", Config{Hosts: "a", Hostfile: pbs}, "give one"},
		{"", Config{Hostfile: pbs + "-not"}, "nodes-not"},
		{"", Config{Ranks: -1}, "--ranks -1"},
		{"", Config{Timeout: 4}, "--timeout 4ns"},
		{"", Config{Interface: "10.0.0.0/33"}, "--interface"},
		{"", Config{Env: []string{"=1"}}, "--env"},
		{"", Config{Env: []string{"NOT_SET_HERE"}}, "not set"},
		{"PBS_NODEFILE=" + pbs, Config{DefaultRanks: 2}, "ssh: p p q"},
		{batch, Config{DefaultRanks: 2}, "slurm: n08 n08 n09 n09 n10"},
		{batch, Config{Hosts: "a"}, "ssh: a"},
		{step + "SLURM_PTY_PORT=1", Config{RanksPerNode: 1}, "slurm: n08 n09 n10"},
		{batch + "SLURM_JOB_NODELIST=rack-[008-", Config{}, `SLURM_JOB_NODELIST "rack-[008-"`},
		{batch + "SLURM_TASKS_PER_NODE=2(x9)", Config{}, `SLURM_TASKS_PER_NODE "2(x9)"`},
		{step, Config{LayoutRanks: 8}, "srun: n08 n08 n09"},
		{step, Config{Hosts: "a"}, "already placed"},
		{step, Config{Rendezvous: "n08:7000"}, "HALOMETER_TOKEN"},
		{step + "HALOMETER_TOKEN=x", Config{Rendezvous: "n08:0"}, "a port from 1"},
		{step + "SLURM_PROCID=3", Config{}, "not a rank"},
		{step + mpirun, Config{}, "mpirun: . . (node 1) (node 1)"},
		{step + "PMI_RANK=0 PMI_SIZE=2 PMI_FD=5 MPI_LOCALNRANKS=2", Config{}, "mpiexec: . ."},
		{"PMI_RANK=0 PMI_SIZE=2", Config{}, "--rendezvous HOST:PORT"},
	} {
		t.Run(c.want, func(t *testing.T) {
			for entry := range strings.FieldsSeq(c.env) {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, value)
			}
			p, err := Resolve(c.config)
			if err != nil {
				if !errors.As(err, new(*InputError)) || !strings.Contains(err.Error(), c.want) {
					t.Errorf("%+v: %v", c.config, err)
				}
				return
			}
			hosts := slices.Clone(p.Hosts)
			for i, host := range hosts {
				if host == thisHost() && c.config.Hosts == "" {
					hosts[i] = "."
				}
			}
			if got := p.Launcher + ": " + strings.Join(hosts, " "); got != c.want || p.FrontEnd == Follower() {
				t.Errorf("%+v: got %s (front end: %v)", c.config, got, p.FrontEnd)
			}
		})
	}
}
