package plan

import (
	"testing"

	"pgregory.net/rapid"
)

func TestEveryTestOnAnyPairs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranks := rapid.Permutation([]int{0, 1, 2, 3, 4, 5, 6}).Draw(t, "ranks")
		test := PointToPoint{
			Test: rapid.SampledFrom(Tests()).Draw(t, "test"), Ranks: len(ranks),
			Bytes: rapid.Int64Range(1, 1<<33).Draw(t, "bytes"), Window: rapid.IntRange(0, 70).Draw(t, "window"),
		}
		for i := range rapid.IntRange(1, 3).Draw(t, "pairs") {
			test.Pairs = append(test.Pairs, Pair{ranks[2*i], ranks[2*i+1]})
		}
		p, err := test.Plan()
		if err == nil {
			err = Check(p, test)
		}
		if err != nil {
			t.Fatal(err)
		}
		var sent int64
		for rank := range p.Ranks {
			for i := range p.Rounds {
				sent += bytesOf(p.Round(rank, i).Sends)
			}
		}
		messages := len(test.Pairs) * test.InFlight()
		if test.Test == Latency || test.Test == Bidirectional {
			messages *= 2
		}
		if sent != int64(messages)*test.Bytes || p.Sizes[Output] > max(test.Bytes, separateWindow) {
			t.Fatalf("%d bytes sent in %d messages, with buffers of %v", sent, messages, p.Sizes)
		}
	})
}

func TestBandwidthEndsWithAnAcknowledgement(t *testing.T) {
	p, err := PointToPoint{Test: Bandwidth, Ranks: 2, Pairs: []Pair{{1, 0}}, Bytes: 8}.Plan()
	if err != nil {
		t.Fatal(err)
	}
	if window, ack := p.Round(1, 0).Sends, p.Round(1, 1).Recvs; len(window) != 64 || len(ack) != 1 || p.Sizes[Output] != 64*8 {
		t.Errorf("%d sends, %d acknowledgements, buffers of %v", len(window), len(ack), p.Sizes)
	}
}

func TestBadPairsAreRefused(t *testing.T) {
	for want, pairs := range map[string][]Pair{
		"at least two ranks":   nil,
		"not among 4 ranks":    {{0, 4}},
		"rank 1 a second time": {{1, 1}},
		"rank 2 a second time": {{0, 2}, {2, 3}},
	} {
		_, err := PointToPoint{Test: Rate, Ranks: 4, Pairs: pairs}.Plan()
		wantError(t, err, want)
	}
}
