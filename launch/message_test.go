package launch

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// FuzzMessages feeds a coordinator of two hosts whatever a stream decodes to.
func FuzzMessages(f *testing.F) {
	host := func(name string) *hello {
		return &hello{Hostname: name, CPUs: []cpu{{}}, NICs: []nic{loopback}}
	}
	peer, line := 1, "text"
	for _, second := range []string{"a", "b"} {
		stream := frame()
		for _, m := range []message{
			{Hello: host("a")}, {Slot: 1, Hello: host(second)}, {Ready: &ready{}}, {Slot: 1, Ready: &ready{}},
			{Probed: &probeResult{}}, {Emitted: &payload{[]byte("row")}}, {Output: &line},
			{Status: &status{Stuck: true, Awaited: 1}}, {Slot: 1, Done: &struct{}{}}, {Fault: &fault{Peer: &peer}},
		} {
			stream = append(stream, m.encode()...)
			f.Add(stream)
		}
	}
	f.Add([]byte("\x3f\xff\xff\xff{"))
	f.Add([]byte("SSH-2.0-OpenSSH"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		p := &Placement{sites: []site{{"a", 0, 1}, {"b", 1, 1}}}
		c := newCoordinator(p, terms{Timeout: time.Second}, Job{Stderr: io.Discard})
		var verdict error
		for r := bytes.NewReader(stream); verdict == nil; {
			m, err := readMessage(r)
			if err != nil {
				break
			}
			m.Unreached = nil // it would start ssh
			c.inbox.push(m)
			if verdict = c.read(); verdict == nil {
				verdict = c.checkForHang()
			}
		}
		if _ = c.finish(verdict); c.dones > len(c.seats) || c.started && c.readies != len(c.seats) {
			t.Errorf("%d ranks, %d ready and %d done", len(c.seats), c.readies, c.dones)
		}
	})
}

func TestAWitnessIsNotBlamedInEitherOrder(t *testing.T) {
	for _, reports := range [][][2]int{{{1, 2}, {0, 1}}, {{0, 1}, {1, 2}}} {
		c := newCoordinator(&Placement{sites: []site{{"a", 0, 3}}}, terms{}, Job{})
		c.slots = []int{0, 1, 2}
		for _, r := range reports {
			_ = c.judge(r[0], fault{Peer: &r[1]})
		}
		if err := c.finish(c.suspicion); !strings.HasPrefix(err.Error(), "rank 2 on a") {
			t.Errorf("after %v: %v", reports, err)
		}
	}
}

func TestAnInvitationFitsPMI(t *testing.T) {
	i := invitation{
		Token: make([]byte, 26), Host: strings.Repeat("h", 64),
		Addresses: slices.Repeat([]string{"[ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]:65535"}, mostAddresses),
	}
	if text := i.encode(); len(text) >= 1024 || strings.ContainsAny(text, " =\n") {
		t.Errorf("%d bytes: %s", len(text), text)
	}
}

func TestARendezvousFileThatOthersCanWriteIsRefused(t *testing.T) {
	board := fileBoard(filepath.Join(t.TempDir(), "job"))
	if err := board.post(t.Context(), invitation{Host: "a"}); err != nil {
		t.Fatal(err)
	}
	if i, err := board.read(t.Context()); err != nil || i.Host != "a" {
		t.Fatal(i, err)
	}
	if err := os.Chmod(string(board), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := board.read(t.Context()); err == nil {
		t.Error("it was believed")
	}
}

func TestTheScriptSurvivesAnyLoginShell(t *testing.T) {
	if i := strings.IndexAny(script, "'\\!\n"); i >= 0 {
		t.Errorf("csh or fish would misread %q", script[i:])
	}
}
