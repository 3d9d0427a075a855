package launch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"
)

// pmi is a client of the PMI-1 line protocol, which Hydra and Slurm's pmi2
// plugin both speak. It is used only to pass on rank 0's invitation.
type pmi struct {
	conn       net.Conn
	lines      *bufio.Reader
	rank, size int       // known only where the server is behind PMI_PORT
	lifeline   io.Closer // kept open until this process exits
}

// openPMI returns the process's one connection to its launcher.
var openPMI = sync.OnceValues(func() (*pmi, error) {
	open := inheritPMI
	if os.Getenv("PMI_FD") == "" {
		open = dialPMI
	}
	server, err := open()
	if err != nil {
		return nil, fmt.Errorf("cannot reach the launcher through PMI: %w; if a wrapper script is in the way, set %s and pass --rendezvous HOST:PORT", err, tokenVariable)
	}
	return server, nil
})

func inheritPMI() (*pmi, error) {
	fd, err := strconv.ParseUint(os.Getenv("PMI_FD"), 10, 31)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "PMI_FD")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return &pmi{conn: conn, lines: bufio.NewReader(conn)}, nil
}

func dialPMI() (*pmi, error) {
	conn, err := net.DialTimeout("tcp", os.Getenv("PMI_PORT"), DefaultTimeout)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(DefaultTimeout))
	p := &pmi{conn: conn, lines: bufio.NewReader(conn)}
	if _, err := p.call("initack pmiid="+os.Getenv("PMI_ID"), "initack"); err != nil {
		return nil, err
	}
	for _, into := range []struct {
		key   string
		value *int
	}{{"size", &p.size}, {"rank", &p.rank}, {"debug", new(int)}} {
		fields, err := p.expect("set")
		if err == nil {
			*into.value, err = strconv.Atoi(fields[into.key])
		}
		if err != nil {
			return nil, err
		}
	}
	return p, conn.SetDeadline(time.Time{})
}

func (p *pmi) call(request, reply string) (map[string]string, error) {
	if _, err := io.WriteString(p.conn, "cmd="+request+"\n"); err != nil {
		return nil, err
	}
	return p.expect(reply)
}

func (p *pmi) expect(reply string) (map[string]string, error) {
	line, err := p.lines.ReadString('\n')
	if err != nil {
		return nil, err
	}
	fields := map[string]string{}
	for word := range strings.FieldsSeq(line) {
		key, value, _ := strings.Cut(word, "=")
		fields[key] = value
	}
	if rc, failed := fields["rc"]; fields["cmd"] != reply || failed && rc != "0" {
		return nil, fmt.Errorf("expected %s, got %s", reply, quote(line))
	}
	return fields, nil
}

// share returns the value that rank 0 passes; all others pass "".
func (p *pmi) share(ctx context.Context, value string) (string, error) {
	defer context.AfterFunc(ctx, func() { _ = p.conn.Close() })()
	var err error
	step := func(request, reply string) (fields map[string]string) {
		if err == nil {
			fields, err = p.call(request, reply)
		}
		return fields
	}
	step("init pmi_version=1 pmi_subversion=1", "response_to_init")
	key := "kvsname=" + step("get_my_kvsname", "my_kvsname")["kvsname"] + " key=halometer"
	if value != "" {
		step("put "+key+" value="+value, "put_result")
	}
	step("barrier_in", "barrier_out")
	value = step("get "+key, "get_result")["value"]
	if err != nil && ctx.Err() != nil {
		err = errors.New("not every process reached the launcher's barrier")
	}
	if err != nil {
		return "", fmt.Errorf("PMI: %w", err)
	}
	return value, nil
}

// finalize takes leave of the server. Hydra kills every process, with no time
// for a message, when one exits without having done so.
func (p *pmi) finalize(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { _ = p.conn.Close() })()
	_, _ = p.call("finalize", "finalize_ack") // a launcher that is gone needs no leave
}

// abortAtExit has the launcher kill what is left of the job, once this process
// has written its last message and exited. A shell waits for that to close a pipe.
func (p *pmi) abortAtExit() {
	socket, err := p.conn.(interface{ File() (*os.File, error) }).File()
	if err != nil {
		return
	}
	defer socket.Close()
	cmd := exec.Command("sh", "-c", "read -r nothing; echo cmd=abort exitcode=1 >&3")
	cmd.Stderr, cmd.ExtraFiles = os.Stderr, []*os.File{socket}
	if p.lifeline, err = cmd.StdinPipe(); err == nil {
		_ = cmd.Start() // without it the launcher waits, as it would have anyway
	}
}
