package launch_test

import (
	"os"
	"testing"

	"github.com/halometer/halometer/launch"
)

func TestMain(m *testing.M) {
	launch.Main(launch.Program{Run: squares})
	os.Exit(m.Run())
}
