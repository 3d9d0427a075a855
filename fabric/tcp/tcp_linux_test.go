package tcp

import (
	"testing"

	"github.com/halometer/halometer/fabric/fabrictest"
)

func TestConformance(t *testing.T) { fabrictest.Run(t, Open, fabrictest.Config{GPU: true}) }
