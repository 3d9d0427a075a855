package bench

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/halometer/halometer/comm"
	"github.com/halometer/halometer/cuda"
	"github.com/halometer/halometer/fabric"
	"github.com/halometer/halometer/fabric/ucx"
	"github.com/halometer/halometer/internal/hostmem"
	"github.com/halometer/halometer/internal/units"
	"github.com/halometer/halometer/report"
)

// require loads what a task needs, and has all ranks agree on what is absent.
func (e *Env) require(t *task) error {
	var needs []func() error
	if t.Memory == CUDA {
		needs = append(needs, e.openGPU)
	}
	if t.Fabric == "ucx" || t.Fabric == comm.Auto && len(t.site.PerNode) > 1 {
		needs = append(needs, func() error {
			if t.Fabric == comm.Auto && !ucx.HasRDMA() {
				return nil
			}
			return e.loaded("ucx")(ucx.Version())
		})
	}
	if user, ok := t.benchmark.(NativeUser); ok {
		needs = append(needs, func() error {
			name, version, err := user.Library()
			return e.loaded(name)(version, err)
		})
	}
	for _, need := range needs {
		if err := fabric.Agree(e.Boot(), need()); err != nil {
			return err
		}
	}
	return nil
}

// loaded returns a function that records a library's version, if it has one.
func (e *Env) loaded(name string) func(version string, err error) error {
	return func(version string, err error) error {
		if err == nil {
			e.libraries[name] = version
		}
		return err
	}
}

// GPUOf returns the ordinal of the GPU for a rank, by its number on its node.
func GPUOf(localRank int) (int, error) {
	count, err := cuda.Count()
	if err != nil {
		return 0, err
	}
	return localRank % count, nil
}

func (e *Env) openGPU() error {
	if e.gpu != nil {
		return nil
	}
	first, _ := fabric.Neighbours(e.Boot())
	ordinal, err := GPUOf(e.Rank() - first)
	if err != nil {
		return err
	}
	if e.gpu, err = cuda.Open(ordinal); err != nil {
		return err
	}
	return e.loaded("cuda")(cuda.DriverVersion())
}

// Largest returns the row that needs the most memory.
func Largest(rows []report.Row) report.Row {
	if len(rows) == 0 {
		return report.Row{}
	}
	return slices.MaxFunc(rows, func(a, b report.Row) int { return cmp.Compare(a.MemoryBytes, b.MemoryBytes) })
}

// Fit makes sure that so many ranks can run a row in the free bytes of a place.
func Fit(row report.Row, ranks int, free int64, place string) error {
	need := float64(row.MemoryBytes) * float64(ranks)
	if need <= float64(free) {
		return nil
	}
	return fmt.Errorf("%s %s with messages of %d bytes needs %s (%.0f bytes, for %d ranks) on %s, which has %s free: take smaller sizes or fewer ranks there",
		row.Bench, row.Case, row.Bytes, units.RoughSize(need), need, ranks, place, units.RoughSize(float64(free)))
}

// afford refuses a task that will not fit in a node's memory, or in a GPU's.
func (e *Env) afford(t *task) error {
	row := Largest(t.rows)
	if row.MemoryBytes == 0 {
		return nil
	}
	type budget struct {
		Place string
		Free  int64
	}
	me := e.Boot().Members()[e.Rank()]
	mine := budget{Place: me.Host}
	var err error
	if t.Memory == CUDA {
		mine.Place = fmt.Sprintf("%s of %s", e.gpu.UUID(), me.Host)
		mine.Free, err = e.gpu.FreeMemory()
	} else {
		mine.Free, err = hostmem.Available()
	}
	if err != nil {
		return fmt.Errorf("finding the free memory: %w", err)
	}
	reason, err := fabric.Decide(e.Boot(), mine, func(all []budget) string {
		sharers := map[string]int{}
		for _, b := range all {
			sharers[b.Place]++
		}
		for _, b := range all {
			if err := Fit(row, sharers[b.Place], b.Free, b.Place); err != nil {
				return err.Error()
			}
		}
		return ""
	})
	if err == nil && reason != "" {
		return refusal{errors.New(reason)}
	}
	return err
}
