package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/halometer/halometer/internal/cli"
)

func TestImportCompareAndReport(t *testing.T) {
	t.Chdir(t.TempDir())
	const heading = "# OSU MPI Latency Test v7.4\n# Size Latency (us)\n"
	for name, text := range map[string]string{
		"a.txt": heading + "8 1.00\n16 2.00\n", "b.txt": heading + "8 1.00\n16 2.20\n",
		"short.txt": heading + "8 1.00\n", "other.txt": heading + "32 1.00\n", "letter.txt": "Dear vendor\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args           string
		exit           int
		stdout, stderr string
	}{
		{"import a.txt --out a.jsonl", 0, "imported from osu", ""},
		{"import a.jsonl --out a.jsonl --format csv", 0, "p2p,latency,imported,osu,ok", "a.1.jsonl"},
		{"import a.txt letter.txt --out a.jsonl", 2, "", "known formats"},
		{"import a.txt --op allredux", 2, "", "allreduce"},
		{"import", 2, "", "needs the files"},
		{"compare a.jsonl a.txt", 0, "in all 2 rows", ""},
		{"compare a.jsonl b.txt", 1, "WORSE", "falls short"},
		{"compare a.txt b.txt --tolerance 10%", 0, "within 10%", ""},
		{"compare a.txt b.txt --tolerance 0.15 --format jsonl", 0, `"tolerance":0.15`, ""},
		{"compare a.txt b.txt --tolerance -1", 2, "", "percentage"},
		{"compare a.txt short.txt --format csv", 1, "missing", "falls short"},
		{"compare a.txt other.txt", 2, "", "no row in common"},
		{"compare a.txt absent.txt", 2, "", "absent.txt"},
		{"report a.jsonl b.txt --out r.html", 0, "", "r.html"},
		{"report a.txt --out r.html", 0, "", "r.1.html"},
		{"report a.txt --out a.jsonl", 2, "", ".html, .md"},
		{"report a.txt --out no/r.md", 2, "", "cannot write"},
	} {
		var stdout, stderr strings.Builder
		exit := cli.Main(strings.Fields(c.args), &stdout, &stderr)
		has := func(got, want string) bool { return strings.Contains(got, want) && (want != "" || got == "") }
		if exit != c.exit || !has(stdout.String(), c.stdout) || !has(stderr.String(), c.stderr) {
			t.Errorf("%s: exit %d, want %d\n%s\n%s", c.args, exit, c.exit, &stdout, &stderr)
		}
	}
}
