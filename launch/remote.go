package launch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// What the script, and then the agent, say on stdout. Other lines are the
// chatter of login scripts.
const (
	marker   = "halometer-launch: "
	sayHave  = "have"
	sayLack  = "lack "
	sayReady = "ready"
)

const (
	nameVariable   = "_HALOMETER_NAME"
	sentDescriptor = 9 // holds a binary that was sent
	sentPath       = "/proc/self/fd/9"
)

// script becomes an agent on a host that has only a POSIX shell. It is
// constant, and all that varies comes on stdin. It is one line with no single
// quote, backslash or "!", so that any login shell passes it on in quotes.
//
// It runs the file at our own path if that is our very file (the same owner,
// size, inode and time, as on a shared file system), or has our file's owner
// and size and then proves to be our build.
// A binary that is sent loses its name before
// it runs, so it cannot be left behind. Under srun all nodes get the same
// stdin, so those that need no binary read past it.
const script = `read -r build stamp && read -r ` + nameVariable + ` && read -r exe || exit 1; export ` + nameVariable + `; ` +
	`found=$(stat -Lc %u:%s/%i:%Y "$exe" 2>/dev/null); if [ "$found" = "$stamp" ] || { [ "${found%/*}" = "${stamp%/*}" ] && ` +
	`[ "$(` + roleVariable + `=` + roleIdentify + ` "$exe" 2>/dev/null </dev/null)" = "$build" ]; }; ` +
	`then echo; echo "` + marker + sayHave + `"; else exe=; echo; echo "` + marker + sayLack + `$(uname -sm)"; fi; ` +
	`read -r size || exit 1; ` +
	`if [ -n "$exe" ]; then [ "$size" = 0 ] || head -c "$size" >/dev/null; else ` +
	`for base in "${TMPDIR:-/tmp}" "$HOME" /var/tmp /dev/shm; do ` +
	`[ -d "$base" ] && [ $(($(stat -fc "%a*%S" "$base"))) -gt "$size" ] && dir=$(mktemp -d "$base/halometer.XXXXXXXX" 2>/dev/null) || continue; ` +
	`: >"$dir/x" && chmod 700 "$dir/x" && [ -x "$dir/x" ] && exec 8>"$dir/x" 9<"$dir/x" && exe=` + sentPath + `; ` +
	`rm -rf "$dir"; [ -z "$exe" ] || break; done; ` +
	`[ -n "$exe" ] || { echo "no folder can hold and run the binary: make room, or set TMPDIR there" >&2; exit 1; }; ` +
	`head -c "$size" >&8 && exec 8>&- && [ "$(stat -Lc %s "$exe")" = "$size" ] || ` +
	`{ echo "cannot store the binary in $base: make room, or set TMPDIR there" >&2; exit 1; }; fi; ` +
	roleVariable + `=` + roleAgent + ` exec "$exe"`

// build identifies this process's binary.
type build struct {
	checksum string
	stamp    string // as the script makes it
	size     int64
}

var ownBuild = sync.OnceValues(func() (build, error) {
	file, err := os.Open(ownBinary)
	if err != nil {
		return build{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return build{}, err
	}
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err = io.Copy(sum, file)
	stat := info.Sys().(*syscall.Stat_t)
	stamp := fmt.Sprintf("%d:%d/%d:%d", stat.Uid, info.Size(), stat.Ino, info.ModTime().Unix())
	return build{fmt.Sprintf("%x", sum.Sum32()), stamp, info.Size()}, err
})

func printBuild() error {
	b, err := ownBuild()
	fmt.Println(b.checksum)
	return err
}

// shell is ssh or srun, running the script on one host or on many.
type shell struct {
	process *process
	stdin   *os.File
	stdout  *os.File
	reader  *bufio.Reader
	limit   time.Duration // on a wait in which nothing moves

	mu         sync.Mutex
	complaints []string     // stderr, until the agents run
	output     func(string) // stderr, from then on
}

// startAgents runs a command that runs the script on so many hosts, and
// returns when all have become agents.
func startAgents(ctx context.Context, cmd *exec.Cmd, hosts int, limit time.Duration, output func(string)) (*shell, error) {
	s := &shell{limit: limit}
	if err := s.start(cmd); err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, s.hangUp)
	err := s.bootstrap(hosts)
	if !keep() {
		err = errJobEnded
	}
	if err != nil {
		s.hangUp()
		s.process.reap(exitAfterFailure)
		return nil, s.explain(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.output = output
	return s, errors.Join(s.stdin.SetDeadline(time.Time{}), s.stdout.SetDeadline(time.Time{}))
}

func (s *shell) start(cmd *exec.Cmd) error {
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirIn.Close()
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		_ = stdin.Close()
		return err
	}
	defer theirOut.Close()
	s.stdin, s.stdout, s.reader = stdin, stdout, bufio.NewReader(stdout)
	cmd.Stdin, cmd.Stdout = theirIn, theirOut
	if s.process, err = startProcess(cmd, syscall.SIGTERM, s.hear); err != nil {
		s.hangUp()
	}
	return err
}

func (s *shell) hangUp() {
	_ = s.stdin.Close()
	_ = s.stdout.Close()
}

func (s *shell) hear(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.output != nil {
		s.output(line)
	} else if line = strings.TrimSpace(line); line != "" && !slices.Contains(s.complaints, line) {
		s.complaints = append(s.complaints[max(len(s.complaints)-2, 0):], line)
	}
}

// explain prefers what ssh said to the broken pipe that followed.
func (s *shell) explain(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	said := strings.Join(s.complaints, "; ")
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errors.New(strings.TrimSuffix(fmt.Sprintf("no answer for %v; %s", s.limit, said), "; "))
	case !errors.Is(err, io.EOF) && !errors.Is(err, syscall.EPIPE):
		return err
	case said == "":
		return fmt.Errorf("%s %s", s.process.cmd.Args[0], s.process.ending().What)
	}
	return errors.New(said)
}

func (s *shell) bootstrap(hosts int) error {
	b, err := ownBuild()
	if err != nil {
		return err
	}
	path, _ := os.Executable() // if it has none, every host lacks it
	oneLine := strings.NewReplacer("\n", "?")
	// A shell that is gone already has said why on stderr, and expect finds it gone.
	_, _ = fmt.Fprintf(s, "%s %s\n%s\n%s\n", b.checksum, b.stamp, oneLine.Replace(filepath.Base(os.Args[0])), oneLine.Replace(path))
	size := int64(0)
	for range hosts {
		said, err := s.expect()
		if err != nil {
			return err
		}
		if system, lacks := strings.CutPrefix(said, sayLack); lacks {
			if err := checkSystem(system); err != nil {
				return err
			}
			size = b.size
		}
	}
	if err := s.sendBinary(size); err != nil {
		return err
	}
	for range hosts {
		if _, err := s.expect(); err != nil {
			return err
		}
	}
	return nil
}

// Write gives every piece its own deadline, so that a slow copy is not a hang.
func (s *shell) Write(p []byte) (int, error) {
	_ = s.stdin.SetDeadline(time.Now().Add(s.limit))
	return s.stdin.Write(p)
}

func (s *shell) sendBinary(size int64) error {
	file, err := os.Open(ownBinary)
	if err != nil {
		return err
	}
	defer file.Close()
	began := time.Now()
	if _, err = fmt.Fprintln(s, size); err == nil {
		_, err = io.CopyN(s, file, size)
	}
	s.limit += time.Since(began).Truncate(time.Second) // megabytes of it are still in ssh's buffers
	return err
}

// expect returns the next thing that the script or an agent says.
func (s *shell) expect() (string, error) {
	_ = s.stdout.SetDeadline(time.Now().Add(s.limit))
	for {
		line, err := s.reader.ReadString('\n')
		if err != nil {
			return "", err
		}
		if _, said, found := strings.Cut(line, marker); found {
			return strings.TrimSpace(said), nil
		}
	}
}

// checkSystem compares what uname -sm said with this binary.
func checkSystem(system string) error {
	goName := strings.NewReplacer(" x86_64", "/amd64", " aarch64", "/arm64", " ", "/").Replace(strings.ToLower(system))
	if ours := runtime.GOOS + "/" + runtime.GOARCH; goName != ours {
		return fmt.Errorf("its architecture is %s (%s) but this binary is for %s: launch from one of those hosts, with a build for them", system, goName, ours)
	}
	return nil
}
