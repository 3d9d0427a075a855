package bench

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/halometer/halometer/comm"
	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/fabric"
	"github.com/halometer/halometer/internal/sample"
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

// Measure times and verifies a case, and returns its row on every rank.
// Wrong bytes give a failed row with no times, and no error.
func (e *Env) Measure(c Case) (report.Row, error) {
	row := c.plannedRow()
	what := fmt.Sprintf("%s %s of %d bytes", row.Bench, row.Case, row.Bytes)
	e.Phase("preparing " + what)
	ex, err := e.comm.Prepare(c.Plan, c.Options)
	if err != nil {
		return row, err
	}
	if err := c.Payload.Arm(e, ex, 0); err != nil {
		return row, err
	}

	e.Phase("timing " + what)
	summary, err := sample.Measure(e.Boot(), e.Sampling(), e.Timer(ex.Run, c.Isolated))
	if err != nil {
		return row, err
	}
	if c.RoundTrip {
		summary = summary.Per(2)
	}
	summary.Apply(&row)
	row.SetRates()

	e.Phase("verifying " + what)
	wrong, err := e.verify(c.Payload, ex)
	if err == nil {
		err = e.Conclude(&row, ex.Paths(), wrong)
	}
	if err != nil {
		return row, err
	}
	return row, ex.Close()
}

// Timer times run from a barrier on, which is itself not timed.
func (e *Env) Timer(run func() error, isolated bool) sample.Timer {
	return func(iterations int) (total time.Duration, err error) {
		batch := iterations
		if isolated {
			batch = 1
		}
		for ; iterations > 0 && err == nil; iterations -= batch {
			err = e.comm.Barrier()
			start := time.Now()
			for i := 0; i < batch && err == nil; i++ {
				err = run()
			}
			total += time.Since(start)
		}
		return total, err
	}
}

// verify checks what the timed runs left, and then one more run with new
// bytes, which shows that the last runs still moved them.
func (e *Env) verify(p Payload, ex *comm.Exchange) (string, error) {
	first, err := p.Verify(e, ex, 0)
	if err != nil {
		return "", err
	}
	if err := p.Arm(e, ex, 1); err != nil {
		return "", err
	}
	if err := ex.Run(); err != nil || first != "" {
		return first, err
	}
	return p.Verify(e, ex, 1)
}

// Conclude completes a timed row with what all ranks saw: the paths that
// carried their bytes, and the first wrong one.
func (e *Env) Conclude(row *report.Row, paths []string, wrong string) error {
	type outcome struct {
		Paths []string
		Wrong string
	}
	all, err := fabric.Decide(e.Boot(), outcome{paths, wrong}, func(ranks []outcome) (all outcome) {
		for _, o := range slices.Backward(ranks) {
			all.Paths = append(all.Paths, o.Paths...)
			if o.Wrong != "" {
				all.Wrong = o.Wrong
			}
		}
		all.Paths = distinct(all.Paths)
		return all
	})
	if err != nil {
		return err
	}
	if row.Path = "none"; e.comm != nil {
		row.Fabric = e.comm.Fabric()
	}
	if len(all.Paths) > 0 {
		row.Path, row.Fabric = strings.Join(all.Paths, "+"), fabricsOf(all.Paths)
	}
	row.Notes = append(row.Notes, e.Doubts()...)
	row.PeakBytesPerS = e.peak(*row)
	if row.Verified = all.Wrong == ""; !row.Verified {
		row.Status, row.Reason, row.Timing = report.Failed, all.Wrong, report.Timing{}
		row.SetRates()
	}
	return nil
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// fabricsOf names the fabrics of some paths, each of which begins with its own.
func fabricsOf(paths []string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i], _, _ = strings.Cut(path, "/")
	}
	return strings.Join(distinct(names), "+")
}
