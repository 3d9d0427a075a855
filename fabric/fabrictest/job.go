// Package fabrictest is the contract of package fabric made executable, with
// the stand-ins for a job and a GPU that it needs. Every fabric passes [Run].
package fabrictest

import (
	"crypto/rand"
	"fmt"
	"net/netip"
	"runtime"
	"sync"

	"github.com/halometer/halometer/fabric"
)

// Job runs a job inside this process, with a goroutine on a locked thread for
// each rank and the given number of ranks on each node. The first error that a
// rank returns fails the job, and is returned.
func Job(perNode []int, rank func(fabric.Bootstrap) error) error {
	j := &job{}
	for node, count := range perNode {
		for range count {
			j.members = append(j.members, fabric.Member{
				Host: fmt.Sprintf("node%d", node), Node: node,
				Addr: netip.AddrFrom4([4]byte{127, 0, 0, 1}), NIC: "lo", Crowded: true,
			})
			j.ranks = append(j.ranks, &member{
				job: j, rank: len(j.ranks), watch: fabric.NewWatch(),
				up: make(chan []byte, 1), down: make(chan []byte, 1),
			})
		}
	}
	// A waiting rank keeps its share of the runtime, so each needs its own.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(len(j.ranks) + 2))
	var all sync.WaitGroup
	for _, m := range j.ranks {
		all.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			if err := rank(m); err != nil {
				j.fail(fmt.Errorf("rank %d: %w", m.rank, err))
			}
		})
	}
	all.Wait()
	return j.err
}

type job struct {
	members []fabric.Member
	ranks   []*member

	failed sync.Once
	err    error
}

func (j *job) fail(err error) {
	j.failed.Do(func() {
		j.err = err
		for _, m := range j.ranks {
			m.watch.Fail(err)
		}
	})
}

// member is one rank's [fabric.Bootstrap].
type member struct {
	job      *job
	rank     int
	watch    *fabric.Watch
	up, down chan []byte // to and from rank 0
}

func (m *member) Rank() int                { return m.rank }
func (m *member) Members() []fabric.Member { return m.job.members }
func (m *member) Token() []byte            { return token }
func (m *member) Watch() *fabric.Watch     { return m.watch }

func (m *member) Gather(data []byte) ([][]byte, error) {
	if err := m.send(m.up, data); err != nil || m.rank != 0 {
		return nil, err
	}
	all := make([][]byte, len(m.job.ranks))
	for rank, from := range m.job.ranks {
		var err error
		if all[rank], err = m.receive(from.up); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (m *member) Broadcast(data []byte) ([]byte, error) {
	if m.rank == 0 {
		for _, to := range m.job.ranks {
			if err := m.send(to.down, data); err != nil {
				return nil, err
			}
		}
	}
	return m.receive(m.down)
}

func (m *member) send(to chan<- []byte, data []byte) error {
	if err := m.watch.Err(); err != nil {
		return err
	}
	select {
	case to <- data:
		return nil
	case <-m.watch.Context().Done():
		return m.watch.Err()
	}
}

func (m *member) receive(from <-chan []byte) ([]byte, error) {
	select {
	case data := <-from:
		return data, nil
	case <-m.watch.Context().Done():
		return nil, m.watch.Err()
	}
}

var token = []byte(rand.Text())
