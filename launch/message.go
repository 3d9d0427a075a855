package launch

import (
	"time"

	"github.com/halometer/halometer/fabric"
)

// message is what travels in the tree. One of its pointers is set. Messages
// from the coordinator reach every agent and rank; agents pass messages for
// the coordinator up unchanged.
//
// A slot is a rank's place in the order of starting. It differs from its
// rank where the ranks of one node were not started next to each other.
type message struct {
	// From a parent to one child.
	Start  *start      `json:",omitempty"`
	Invite *invitation `json:",omitempty"`

	// From the coordinator.
	Seating *seating    `json:",omitempty"`
	Probe   *probeOrder `json:",omitempty"`
	Roster  *roster     `json:",omitempty"`
	End     *end        `json:",omitempty"`

	// To the coordinator, about the rank in Slot or the site that starts there.
	Slot      int          `json:",omitempty"`
	Join      *site        `json:",omitempty"`
	Hello     *hello       `json:",omitempty"`
	Unreached *[]site      `json:",omitempty"`
	Probed    *probeResult `json:",omitempty"`
	Ready     *ready       `json:",omitempty"`
	Status    *status      `json:",omitempty"`
	Emitted   *payload     `json:",omitempty"`
	Output    *string      `json:",omitempty"`
	Done      *struct{}    `json:",omitempty"`
	Fault     *fault       `json:",omitempty"`
}

type payload struct{ Data []byte }

// site is the ranks of one agent.
type site struct {
	Name  string // "" until an outside launcher's process has said hello
	Slot  int    // the first
	Ranks int
}

// terms are what every agent and rank knows of the job.
type terms struct {
	Spec      []byte
	Token     []byte
	Timeout   time.Duration
	Env       []string
	Dir       string
	Front     string // the front end's host
	SSH       []string
	Networked bool // the job may span hosts
	Outside   bool // an outside launcher started the agents
}

// beat is the time between heartbeats.
func (t terms) beat() time.Duration { return min(t.Timeout/8, 250*time.Millisecond) }

// beats returns how many heartbeats fill the timeout and some grace. Silence
// is counted in beats and not by the clock, so that a job which is suspended
// as a whole, or starved as a whole, carries on afterwards.
func (t terms) beats(grace time.Duration) int { return int((t.Timeout+grace)/t.beat()) + 1 }

// A parent is the first to call a silence a fault, so that the blame comes
// from the side that can still be heard.
const (
	graceToStart   = 2 * time.Second // a new process, on a busy host
	graceForParent = time.Second     // an agent that hears nothing from above
	graceForAgent  = 2 * time.Second // a rank that hears nothing from its agent
)

type start struct {
	Terms terms
	Site  site
	Below []site // the hosts that this agent starts in turn

	// For a rank.
	Guard    bool // kill the agent if it freezes, since nobody else can
	Ancestor int  // the process from which all ranks of the node descend
}

// hello describes an agent's host.
type hello struct {
	Hostname string
	Boot     string // the kernel's boot id
	NetNS    string
	CPUs     []cpu
	NICs     []nic
	Port     int // where it answers probes
}

// seating gives each slot its rank, and each rank its node.
type seating struct {
	Ranks []int
	Nodes []int
}

// ready is a rank's answer to the seating.
type ready struct {
	GPU  *location `json:",omitempty"`
	Port int       // where rank 0 listens
}

type roster struct {
	Members []fabric.Member
	Port    int
}

type end struct{ Failed bool }

// status is sent in place of an empty heartbeat when it has changed.
type status struct {
	Phase   string
	Stuck   bool // nothing has moved for the timeout
	Awaited int  // by a stuck rank, or fabric.NoPeer
}

// fault is something that went wrong with a rank, or with a whole site.
type fault struct {
	What string // follows the subject: "was killed by SIGKILL"
	Why  string // follows the phase, if there is more to say
	Site bool

	Signalled bool                // by SIGINT or SIGTERM, which may be meant for the whole job
	Peer      *int                `json:",omitempty"` // the rank is a witness against this one
	Agreed    *fabric.AgreedError `json:",omitempty"`
}
