package sim

import (
	"encoding/json"
	"math"

	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/report"
)

// timedWorkload is a workload and every time that was measured for it.
type timedWorkload struct {
	workload
	row      report.Row
	period   int
	offNode  bool // some message leaves a node
	measured []float64
	alone    []float64 // the times of its work with no exchange
}

func (w *timedWorkload) add(row report.Row) {
	w.measured = append(w.measured, row.Median)
	if row.Work != nil && row.Work.Compute > 0 {
		w.alone = append(w.alone, row.Work.Compute)
	}
}

// work returns what shows the cost of a row's work. Where that was timed alone,
// an exchange that overlaps badly is not taken for slow arithmetic.
func (w timedWorkload) work() observation {
	if len(w.alone) > 0 {
		w.Plan, w.measured = w.Plan.WithoutMessages(), w.alone
	}
	return w.observation()
}

func (w timedWorkload) observation() observation {
	return observation{measured: w.measured, predict: func(m *Machine) float64 {
		t, _ := newEngine(m, &w.Job, w.period).run() // it has run once already
		return w.seconds(t)
	}}
}

// timedOperator is an operator and its measured time.
type timedOperator struct {
	operatorRow
	seconds float64
}

// maxFitEffort bounds the rounds and messages that are simulated for one row
// of a fit, which simulates each row some thousand times.
const maxFitEffort = 20_000

// observe sorts rows into workloads and operators. Rows that ran the same
// thing, like those of an all-pairs check, are simulated only once.
func (c *calibrator) observe(m *Machine, rows []filedRow) {
	seen := map[string]int{}
	for _, r := range withExchangesAlone(rows) {
		var reason string
		if r.Bench == report.Size {
			reason = c.addOperator(m, r.Row)
		} else if i, ok := seen[identity(r.Row)]; ok {
			c.messages[i].add(r.Row)
		} else if reason = c.addWorkload(m, r); reason == "" {
			seen[identity(r.Row)] = len(c.messages) - 1
		}
		if reason != "" {
			c.leaveOut(reason)
			continue
		}
		if c.used = append(c.used, r); r.Source == report.Simulated {
			c.tally["simulated, not measured: what is fitted to them only repeats a model"]++
		}
	}
	for _, w := range c.messages {
		for _, note := range w.notes {
			c.tally["with a guess: "+note] += len(w.measured)
		}
	}
}

// withExchangesAlone adds a row for each exchange that a row with work also
// timed alone.
func withExchangesAlone(rows []filedRow) []filedRow {
	for _, r := range rows {
		if r.Work != nil && r.Work.Communication > 0 {
			r.Timing, r.Work, r.GflopsPerNode = report.Timing{Median: r.Work.Communication}, nil, 0
			r.SetRates()
			rows = append(rows, r)
		}
	}
	return rows
}

// identity is the same for rows that ran the same thing.
func identity(row report.Row) string {
	if row.Bench == report.Check {
		row = withPairPlaced(row)
		row.Hosts = nil
	}
	text, _ := json.Marshal(described(row)) // a row that was read can be written
	return string(text)
}

func (c *calibrator) addOperator(m *Machine, row report.Row) (refusal string) {
	op, err := operatorOf(row)
	if err == nil {
		_, err = m.haloTime(op.operator)
	}
	if err != nil {
		return err.Error()
	}
	if row.GflopsPerNode <= 0 {
		return "no figure was measured"
	}
	c.operators = append(c.operators, timedOperator{op, op.nodeGflop() / row.GflopsPerNode})
	return ""
}

func (c *calibrator) addWorkload(m *Machine, r filedRow) (refusal string) {
	switch {
	case r.Median <= 0 || math.IsInf(r.Median, 0):
		return "no figure was measured"
	case r.Tool != "" && r.Bytes == 0 && (r.Bench == report.Coll || r.Bench == report.NCCL) && r.Case != "barrier":
		return "a collective of no bytes may do nothing"
	}
	w, err := m.workload(r.Row, r.runs)
	if err != nil {
		return err.Error()
	}
	period, err := m.prepare(&w.Job)
	if err != nil {
		return err.Error()
	}
	timed := timedWorkload{workload: w, row: r.Row, period: period}
	timed.add(r.Row)
	if refusal = timed.tabulate(); refusal != "" {
		return refusal
	}
	if _, err := newEngine(m, &timed.Job, period).run(); err != nil {
		return err.Error()
	}
	c.messages = append(c.messages, timed)
	return ""
}

// tabulate makes the rounds of the simulated ranks once and for all.
func (w *timedWorkload) tabulate() (refusal string) {
	var rounds []plan.Round
	count, sends := w.Plan.Rounds, 0
	for rank := range w.period {
		for i := range count {
			round := w.Plan.Round(rank, i)
			rounds, sends = append(rounds, round), sends+len(round.Sends)
			if w.repeats()*(len(rounds)+sends) > maxFitEffort {
				return "too many messages to fit to; smaller runs show the same parameters"
			}
			for _, send := range round.Sends {
				w.offNode = w.offNode || w.Nodes.Of(rank) != w.Nodes.Of(send.Peer)
			}
		}
	}
	if sends == 0 && w.row.Work == nil {
		return "nothing is sent"
	}
	w.Plan.Round = func(rank, i int) plan.Round { return rounds[rank*count+i] }
	return ""
}
