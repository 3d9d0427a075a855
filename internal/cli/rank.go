package cli

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/halometer/halometer/comm"
	"github.com/halometer/halometer/cuda"
	"github.com/halometer/halometer/internal/bench"
	"github.com/halometer/halometer/launch"
)

// openComm opens a rank's communicator. Tests put a faulty fabric in its way.
var openComm = comm.Open

// program is what this binary does when the launcher starts it as a rank.
var program = launch.Program{Run: runRank, GPU: gpuOfRank}

func runRank(rank *launch.Rank) error {
	var job bench.Job
	if err := json.Unmarshal(rank.Spec(), &job); err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	return job.Run(bench.Rank{
		Boot: rank, Emit: rank.Emit, Open: openComm,
		New: func(name string) bench.Benchmark { return benchmarks[name].new() },
	})
}

// gpuOfRank returns nothing where there is no GPU: the ranks will say why.
func gpuOfRank(spec []byte, local, _ int) string {
	var job bench.Job
	if json.Unmarshal(spec, &job) != nil || !slices.ContainsFunc(job.Steps, func(s bench.Step) bool { return s.Memory == bench.CUDA }) {
		return ""
	}
	ordinal, err := bench.GPUOf(local)
	if err != nil {
		return ""
	}
	info, _ := cuda.Describe(ordinal)
	return info.PCI
}
