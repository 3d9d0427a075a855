package tcp

import (
	"testing"

	"github.com/halometer/halometer/fabric"
	"github.com/halometer/halometer/fabric/fabrictest"
)

func TestConformance(t *testing.T) { fabrictest.Run(t, Open, fabrictest.Config{GPU: true}) }

// One end may be unable to lend its pages, which the other must not need to know.
func TestConformanceWhereOneRankCopies(t *testing.T) {
	fabrictest.Run(t, func(b fabric.Bootstrap, opts fabric.Options) (fabric.Fabric, error) {
		f, err := Open(b, opts)
		if sockets, ok := f.(*tcp); ok && b.Rank() == 0 && sockets.pipe != nil {
			err, sockets.pipe = sockets.pipe.close(), nil
		}
		return f, err
	}, fabrictest.Config{Nodes: true})
}
