package bench

import (
	"github.com/halometer/halometer/comm"
	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/report"
)

// Planner is a Benchmark that is made of plans, and so can be simulated too.
type Planner interface {
	Benchmark
	Cases(Site) ([]Case, error)
}

// Case is one row to be, and the plan that gives its time.
type Case struct {
	Row     report.Row
	Plan    plan.Plan
	Options comm.Options
	Payload Payload

	// Isolated puts an untimed barrier before every iteration and not only
	// before a batch of them, for a plan whose runs would otherwise overlap.
	Isolated bool

	// Primed runs the plan once, untimed, before each sample. A link that has
	// been idle may pass a burst faster than it can keep up.
	Primed bool

	// RoundTrip says that the row's time is half of a run's.
	RoundTrip bool
}

// Payload is what a case's buffers hold, and must hold after a run. Its bytes
// differ from round to round.
type Payload interface {
	// Arm fills what this rank sends, and poisons where it receives.
	Arm(env *Env, ex *comm.Exchange, round int) error

	// Verify describes the first wrong byte on this rank, if there is one.
	Verify(env *Env, ex *comm.Exchange, round int) (wrong string, err error)
}

// PlannedRows implements [Benchmark.Rows] for a Planner.
func PlannedRows(p Planner, site Site) ([]report.Row, error) {
	cases, err := p.Cases(site)
	rows := make([]report.Row, len(cases))
	for i, c := range cases {
		rows[i] = c.plannedRow()
	}
	return rows, err
}

func (c Case) plannedRow() report.Row {
	for _, size := range c.Plan.Sizes {
		c.Row.MemoryBytes += size
	}
	return c.Row
}

// RunCases implements [Benchmark.Run] for a Planner.
func RunCases(p Planner, env *Env) error {
	cases, err := p.Cases(env.Site())
	if err != nil {
		return err
	}
	for _, c := range cases {
		row, err := env.Measure(c)
		if err == nil {
			err = env.Emit(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
