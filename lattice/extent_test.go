package lattice

import (
	"encoding/json"
	"testing"
)

func TestParseExtent(t *testing.T) {
	for _, s := range []string{"8.8.10.16", "8,8,10,16", "8x8x10x16", "8X8X10X16", " 8, 8, 10, 16 ", "08.8.010.16"} {
		if e, err := ParseExtent(s); err != nil || e.String() != "8.8.10.16" {
			t.Errorf("%q: %v, %v", s, e, err)
		}
	}
	for s, want := range map[string]string{
		"": "four numbers", "8.8.8": "four numbers", "8.8.8.8.": "four numbers", "8..8.8": "in y", "8.8.0.8": "in z",
		"-8.8.8.8": "in x", "8.8.8.t": "in t", "1.1.1.99999999999999999999": "in t", "65536.65536.65536.65536": "too large",
	} {
		_, err := ParseExtent(s)
		wantError(t, err, want)
	}
}

func TestExtentsAreTextInJSON(t *testing.T) {
	const want = `{"layout":"1.2.3.4","block":""}`
	var p Placement
	if err := json.Unmarshal([]byte(want), &p); err != nil {
		t.Fatal(err)
	}
	if got, err := json.Marshal(p); err != nil || string(got) != want {
		t.Errorf("%s, %v", got, err)
	}
}

func FuzzParseExtent(f *testing.F) {
	f.Add("2.2.2.4")
	f.Add("4096x4096,4096.4096")
	f.Fuzz(func(t *testing.T, s string) {
		e, err := ParseExtent(s)
		if err != nil {
			return
		}
		if again, err := ParseExtent(e.String()); err != nil || again != e || e.Volume() < 1 {
			t.Errorf("%q is %v, then %v, %v", s, e, again, err)
		}
	})
}
