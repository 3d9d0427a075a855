package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/halometer/halometer/internal/units"
	"github.com/halometer/halometer/lattice"
	"github.com/halometer/halometer/report"
)

//go:embed c/mpi_halo.c
var peerSource []byte

var transportFlags = map[string]string{
	"shm": "--mca pml ob1 --mca btl self,vader",
	"tcp": "--mca pml ob1 --mca btl self,tcp",
	"ucx": "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any",
}

// runner runs the two programs, with all traffic on loopback.
type runner struct {
	halometer, peer string
	cuda            string
}

// openMPI returns Open MPI's program where Debian has MPICH's beside it.
func openMPI(name string) string {
	if path, err := exec.LookPath(name + ".openmpi"); err == nil {
		return path
	}
	return name
}

func (r *runner) build(dir string) error {
	source := filepath.Join(dir, "mpi_halo.c")
	if err := os.WriteFile(source, peerSource, 0o600); err != nil {
		return err
	}
	r.peer = filepath.Join(dir, "mpi_halo")
	args := []string{"-O2", "-o", r.peer, source}
	if r.cuda != "" {
		args = append(args, "-DGPU", "-I"+r.cuda+"/include", "-L"+r.cuda+"/lib64", "-lcudart", "-Wl,-rpath,"+r.cuda+"/lib64")
	}
	_, err := output(openMPI("mpicc"), args...)
	return err
}

func output(program string, args ...string) ([]byte, error) {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "UCX_NET_DEVICES=lo", "UCX_LOG_FILE=stderr")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%v: %w\n%s", cmd, err, &stderr)
	}
	return out, nil
}

func (r *runner) ours(args ...string) side {
	return func(sizes []int64) (seconds []float64, err error) {
		args := append(slices.Clip(args), "--format", "jsonl")
		if list := units.Sizes(sizes); sizes[0] > 0 { // a barrier has none
			args = append(args, "--sizes", list.String())
		}
		out, err := output(r.halometer, args...)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(out) {
			var row report.Row
			if err := json.Unmarshal(line, &row); err != nil {
				return nil, err
			}
			if row.Verified {
				seconds = append(seconds, row.Median)
			}
		}
		return seconds, expect(len(sizes), seconds, out)
	}
}

func (r *runner) mpi(test, transport, layout string) side {
	return func(sizes []int64) (seconds []float64, err error) {
		extent, err := lattice.ParseExtent(layout)
		if err != nil {
			return nil, err
		}
		binding := "--bind-to core"
		if extent.Volume() > runtime.NumCPU() {
			binding = "--oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
		}
		args := strings.Fields(fmt.Sprintf("--allow-run-as-root -n %d %s --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo %s",
			extent.Volume(), binding, transportFlags[transport]))
		args = append(args, r.peer, test, layout)
		for _, size := range sizes {
			args = append(args, strconv.FormatInt(max(size, 1), 10))
		}
		out, err := output(openMPI("mpirun"), args...)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(out)) {
			var size, t float64
			if _, err := fmt.Sscan(line, &size, &t); err == nil {
				seconds = append(seconds, t)
			}
		}
		return seconds, expect(len(sizes), seconds, out)
	}
}

func expect(n int, seconds []float64, out []byte) error {
	if len(seconds) != n {
		return fmt.Errorf("want %d times, but the program printed:\n%s", n, out)
	}
	return nil
}
