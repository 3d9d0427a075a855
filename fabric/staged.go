package fabric

import (
	"errors"
	"slices"
)

// A staged message travels in chunks, so that copying one from the GPU,
// sending another and copying a third to the GPU overlap.
const (
	stageDepth    = 4 // chunks of one message that are in host memory at once
	smallestChunk = 256 << 10
	largestChunk  = 4 << 20
)

// chunkFor cuts a message in about eight. Both ends derive it from the size.
func chunkFor(size int64) int64 {
	return min(size, max(smallestChunk, min(size/8&^(smallestChunk-1), largestChunk)))
}

// Staged returns a fabric that carries GPU buffers over one that knows only
// host memory, by a pipeline through pinned memory. Its paths end in "/staged".
func Staged(host Fabric, dev Device) Fabric { return &staged{host: host, dev: dev} }

type staged struct {
	host Fabric
	dev  Device
	pool *pinned // shared by batches, since only one is in flight
}

func (s *staged) Progress() { Progress(s.host) }

func (s *staged) Close() error { return s.host.Close() }

func (s *staged) Prepare(sends, recvs []Message) (Batch, error) {
	var room, stages int64
	for _, m := range slices.Concat(sends, recvs) {
		if m.Span.OnDevice() {
			chunk := chunkFor(m.Span.Size)
			room += slotsFor(m.Span.Size)
			stages = max(stages, (m.Span.Size+chunk-1)/chunk)
		}
	}
	if room == 0 {
		return s.host.Prepare(sends, recvs)
	}
	if s.pool == nil || s.pool.users == 0 || s.pool.region.Size() < room {
		pool, err := pin(s.dev, room)
		if err != nil {
			return nil, err
		}
		s.pool = pool
	}
	s.pool.users++
	p := &pipeline{pool: s.pool, stages: make([]stage, stages)}
	for i := range p.stages {
		if err := s.prepareStage(&p.stages[i], int64(i), sends, recvs); err != nil {
			return nil, errors.Join(err, p.Close())
		}
	}
	return p, nil
}

// slotsFor returns the pinned memory that a message needs, in whole lines.
func slotsFor(size int64) int64 { return (min(size, stageDepth*chunkFor(size)) + 255) &^ 255 }

func (s *staged) prepareStage(st *stage, i int64, sends, recvs []Message) (err error) {
	var offset int64
	hostSends, fetches := s.cut(sends, i, &offset)
	hostRecvs, deliveries := s.cut(recvs, i, &offset)
	for k, c := range deliveries {
		deliveries[k].Dst, deliveries[k].Src = c.Src, c.Dst
	}
	if st.fetch.Task, err = s.task(fetches); err != nil {
		return err
	}
	if st.deliver.Task, err = s.task(deliveries); err != nil {
		return err
	}
	st.wire, err = s.host.Prepare(hostSends, hostRecvs)
	return err
}

// cut returns chunk i of each message as a message in pinned memory, which it
// takes from offset on, and the copies from the GPU that would fill them.
func (s *staged) cut(messages []Message, i int64, offset *int64) (onHost []Message, copies []Copy) {
	for _, m := range messages {
		if !m.Span.OnDevice() {
			if i == 0 {
				onHost = append(onHost, m)
			}
			continue
		}
		chunk := chunkFor(m.Span.Size)
		if size := min(chunk, m.Span.Size-i*chunk); size > 0 {
			slot := s.pool.region.Span(*offset+i%stageDepth*chunk, size)
			onHost = append(onHost, Message{Peer: m.Peer, Span: slot})
			copies = append(copies, Copy{Dst: slot.Addr(), Src: m.Span.Addr() + uintptr(i*chunk), Size: size})
		}
		*offset += slotsFor(m.Span.Size)
	}
	return onHost, copies
}

func (s *staged) task(copies []Copy) (Task, error) {
	if len(copies) == 0 {
		return nil, nil
	}
	return s.dev.Copy(copies, CopyEngine)
}

// pinned is host memory that a GPU can copy to and from.
type pinned struct {
	dev    Device
	region *Region
	users  int
}

func pin(dev Device, size int64) (*pinned, error) {
	region, err := Alloc(nil, size)
	if err != nil {
		return nil, err
	}
	if err := dev.Pin(region.host); err != nil {
		return nil, errors.Join(err, region.Free())
	}
	return &pinned{dev: dev, region: region}, nil
}

func (p *pinned) release() error {
	if p.users--; p.users > 0 {
		return nil
	}
	return errors.Join(p.dev.Unpin(p.region.host), p.region.Free())
}
