//go:build linux

package comm_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"

	"github.com/halometer/halometer/comm"
	"github.com/halometer/halometer/fabric"
	"github.com/halometer/halometer/fabric/fabrictest"
)

// A program gets its Bootstrap from package launch. Here four goroutines
// stand in for the ranks.
func ExampleGlobalSum() {
	err := fabrictest.Job([]int{4}, func(boot fabric.Bootstrap) error {
		c, err := comm.Open(boot, comm.Auto, nil)
		if err != nil {
			return err
		}
		sums := []float64{1, float64(c.Rank())}
		if err := comm.GlobalSum(c, sums); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Println(sums)
		}
		return c.Close()
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [4 6]
}

func globalJob(t *testing.T, perNode []int, gpu bool, rank func(*comm.Comm) error) {
	t.Helper()
	err := fabrictest.Job(perNode, func(boot fabric.Bootstrap) error {
		var dev fabric.Device
		if gpu {
			dev = &fabrictest.GPU{}
		}
		c, err := comm.Open(boot, comm.Auto, dev)
		if err == nil {
			err = rank(c)
		}
		if err != nil {
			return err
		}
		return c.Close()
	})
	if err != nil {
		t.Error(err)
	}
}

func TestGlobalOperations(t *testing.T) {
	for _, perNode := range [][]int{{1}, {3}, {2, 3}} {
		globalJob(t, perNode, len(perNode) > 1, func(c *comm.Comm) error {
			n, me := c.Ranks(), c.Rank()
			total := float64(n * (n - 1) / 2)
			sum, low, high := []complex64{complex(1, float32(me))}, []int64{int64(-me)}, []float32{float32(me), -1}
			word, all := fmt.Append(nil, "from ", me), make([]int64, n)
			err := errors.Join(comm.GlobalSum(c, sum), comm.GlobalMin(c, low), comm.GlobalMax(c, high), comm.GlobalSum(c, []float64{}),
				comm.Broadcast(c, n-1, word), comm.AllGather(c, []int64{int64(me)}, all))
			got := fmt.Sprint(sum, low, high, string(word), all)
			want := fmt.Sprint([]complex128{complex(float64(n), total)}, []int{1 - n}, []int{n - 1, -1}, fmt.Sprint("from ", n-1), []int{0, 1, 2, 3, 4}[:n])
			if err != nil || got != want {
				return fmt.Errorf("got %s, want %s (%w)", got, want, err)
			}
			if comm.Broadcast(c, n, word) == nil || comm.AllGather(c, all, all[1:]) == nil {
				return errors.New("a root or a length that cannot be was accepted")
			}
			return nil
		})
	}
}

func TestGlobalSumGivesAllRanksTheSameBitsAtManyLengths(t *testing.T) {
	globalJob(t, []int{3, 2}, false, func(c *comm.Comm) error {
		for _, length := range []int{1, 2, 3, 4, 5, 1, 6, 7, 9000, 50_000, 2} {
			values, all := make([]float64, length), make([]float64, 5*length)
			for i := range values {
				values[i] = math.Sqrt(float64(i + c.Rank()))
			}
			if err := errors.Join(comm.GlobalSum(c, values), comm.AllGather(c, values, all)); err != nil {
				return err
			}
			if !slices.Equal(all, slices.Repeat(values, 5)) || math.Abs(values[0]-3-math.Sqrt2-math.Sqrt(3)) > 1e-12 {
				return fmt.Errorf("%d sums differ between ranks, or the first is not %v", length, values[0])
			}
		}
		return nil
	})
}

func TestGlobalSumAllocatesOnlyAtFirst(t *testing.T) {
	globalJob(t, []int{1}, false, func(c *comm.Comm) (err error) {
		short, long := make([]float64, 1), make([]float64, 2)
		if n := testing.AllocsPerRun(100, func() { err = errors.Join(comm.GlobalSum(c, short), comm.GlobalSum(c, long)) }); n > 0 {
			return fmt.Errorf("%v allocations", n)
		}
		return err
	})
}
