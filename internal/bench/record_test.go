package bench

import (
	"strings"
	"testing"

	"github.com/halometer/halometer/fabric"
)

func TestARunNotesUnlikeLinks(t *testing.T) {
	members := []fabric.Member{{Host: "a", NIC: "ib0"}, {Host: "b", NIC: "eth0"}}
	for rate, want := range map[float64]string{
		125e6:  "TCP runs over unlike links: eth0 of b carries 125 MB/s, but ib0 of a carries 12.5 GB/s",
		12.5e9: "",
		0:      "",
	} {
		if got := strings.Join(describe(members, []facts{{LinkRate: 12.5e9}, {LinkRate: rate}}).Notes, "; "); got != want {
			t.Errorf("%g B/s: %q, want %q", rate, got, want)
		}
	}
}
