package fabric

import (
	"errors"
	"slices"
)

// pipeline is the batch of a [Staged] fabric. Stage i carries chunk i of every
// message, and reuses the pinned memory of stage i-stageDepth.
type pipeline struct {
	pool   *pinned
	stages []stage

	next   int  // the first stage that has not crossed the wire
	onWire bool // its batch has started
}

type stage struct {
	fetch   optionalTask // from the GPU
	wire    Batch
	deliver optionalTask // to the GPU
}

// optionalTask is a task that may be absent, and that remembers being done.
type optionalTask struct {
	Task
	running bool
}

func (t *optionalTask) start() error {
	if t.Task == nil {
		return nil
	}
	t.running = true
	return t.Start()
}

func (t *optionalTask) done() (bool, error) {
	if !t.running {
		return true, nil
	}
	done, err := t.Test()
	t.running = !done
	return done, err
}

func (p *pipeline) Start() error {
	p.next, p.onWire = 0, false
	for i := range min(stageDepth, len(p.stages)) {
		if err := p.stages[i].fetch.start(); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) Test() (Status, error) {
	if p.next == len(p.stages) {
		for i := max(p.next-stageDepth, 0); i < p.next; i++ {
			if done, err := p.stages[i].deliver.done(); !done || err != nil {
				return Idle, err
			}
		}
		return Done, nil
	}
	st := &p.stages[p.next]
	if !p.onWire {
		if free, err := p.slotsReady(); !free || err != nil {
			return Idle, err
		}
		p.onWire = true
		return Moved, st.wire.Start()
	}
	if status, err := st.wire.Test(); status != Done || err != nil {
		return status, err
	}
	if later := p.next + stageDepth; later < len(p.stages) {
		if err := p.stages[later].fetch.start(); err != nil {
			return Idle, err
		}
	}
	p.next, p.onWire = p.next+1, false
	return Moved, st.deliver.start()
}

// slotsReady reports whether the next stage's chunks to send have arrived in
// host memory, and the earlier chunks have left the place of those to receive.
func (p *pipeline) slotsReady() (bool, error) {
	if done, err := p.stages[p.next].fetch.done(); !done || err != nil || p.next < stageDepth {
		return done, err
	}
	return p.stages[p.next-stageDepth].deliver.done()
}

func (p *pipeline) Awaited() int {
	if !p.onWire {
		return NoPeer
	}
	return p.stages[p.next].wire.Awaited()
}

func (p *pipeline) Paths() (paths []string) {
	for _, st := range p.stages {
		for _, path := range st.wire.Paths() {
			if path += "/staged"; !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (p *pipeline) Close() error {
	var errs []error
	for _, st := range p.stages {
		for _, part := range []interface{ Close() error }{st.fetch.Task, st.wire, st.deliver.Task} {
			if part != nil {
				errs = append(errs, part.Close())
			}
		}
	}
	return errors.Join(append(errs, p.pool.release())...)
}
