package comm_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/halometer/halometer/comm"
	"github.com/halometer/halometer/launch"
)

func TestMain(m *testing.M) {
	launch.Main(launch.Program{Run: func(rank *launch.Rank) error {
		if len(rank.Spec()) == 0 {
			return greet(rank)
		}
		return timeBarriers(rank)
	}})
	os.Exit(m.Run())
}

// BenchmarkBarrier runs 16 processes, however few cores there are.
func BenchmarkBarrier(b *testing.B) {
	for _, fabric := range []string{"shm", "tcp"} {
		b.Run(fabric, func(b *testing.B) {
			placement, err := launch.Resolve(launch.Config{Ranks: 16})
			if err != nil {
				b.Fatal(err)
			}
			var total time.Duration
			err = placement.Run(b.Context(), launch.Job{
				Spec:    fmt.Appendln(nil, fabric, b.N),
				Receive: func(message []byte) (err error) { total, err = time.ParseDuration(string(message)); return err },
			})
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(total)/float64(b.N), "ns/op")
		})
	}
}

func timeBarriers(rank *launch.Rank) error {
	var fabric string
	var count int
	if _, err := fmt.Sscan(string(rank.Spec()), &fabric, &count); err != nil {
		return err
	}
	c, err := comm.Open(rank, fabric, nil)
	if err != nil {
		return err
	}
	err = c.Barrier()
	start := time.Now()
	for ; count > 0 && err == nil; count-- {
		err = c.Barrier()
	}
	if err != nil {
		return err
	}
	return errors.Join(rank.Emit([]byte(time.Since(start).String())), c.Close())
}
