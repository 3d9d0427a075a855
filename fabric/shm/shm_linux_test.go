package shm

import (
	"testing"

	"github.com/halometer/halometer/fabric"
	"github.com/halometer/halometer/fabric/fabrictest"
)

func TestConformance(t *testing.T) { fabrictest.Run(t, Open, fabrictest.Config{GPU: true}) }

// Containers often forbid process_vm_readv, and then the ring carries every size.
func TestConformanceWithoutPulling(t *testing.T) {
	fabrictest.Run(t, func(b fabric.Bootstrap, opts fabric.Options) (fabric.Fabric, error) {
		f, err := Open(b, opts)
		if err == nil {
			f.(*shm).canPull = false
		}
		return f, err
	}, fabrictest.Config{})
}
