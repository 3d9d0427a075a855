package fabric_test

import (
	"errors"
	"testing"

	"github.com/halometer/halometer/fabric"
	"github.com/halometer/halometer/fabric/fabrictest"
	"github.com/halometer/halometer/fabric/shm"
	"github.com/halometer/halometer/fabric/tcp"
)

func TestRouterConformance(t *testing.T) {
	fabrictest.Run(t, func(b fabric.Bootstrap, opts fabric.Options) (fabric.Fabric, error) {
		near, err := shm.Open(b, opts)
		if err != nil {
			return nil, err
		}
		far, err := tcp.Open(b, opts)
		if err != nil {
			return nil, errors.Join(err, near.Close())
		}
		return fabric.Route(b, near, far), nil
	}, fabrictest.Config{GPU: true, Nodes: true})
}

func TestAllRanksAgreeOnTheLowestFailure(t *testing.T) {
	got := make([]error, 4)
	err := fabrictest.Job([]int{2, 2}, func(b fabric.Bootstrap) error {
		var mine error
		if b.Rank() >= 2 {
			mine = errors.New("no adapter")
		}
		got[b.Rank()] = fabric.Agree(b, mine)
		return fabric.Barrier(b)
	})
	for _, e := range got {
		if err != nil || !fabric.IsAgreed(e) || e.Error() != "rank 2 on node1: no adapter" {
			t.Errorf("%v, %v", e, err)
		}
	}
}
