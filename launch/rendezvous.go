package launch

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const tokenVariable = "HALOMETER_TOKEN"

// invitation tells an agent that the front end did not start over ssh how to reach it.
type invitation struct {
	Token     []byte
	Host      string
	Addresses []string
}

// encode gives text that PMI can carry: no spaces and no equals signs.
func (i invitation) encode() string {
	data, _ := json.Marshal(i) // these types always encode
	return base64.RawURLEncoding.EncodeToString(data)
}

func decodeInvitation(text string) (invitation, error) {
	var i invitation
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err == nil {
		err = json.Unmarshal(data, &i)
	}
	return i, err
}

// noticeboard is where an outside launcher's first process leaves its
// invitation for the others.
type noticeboard interface {
	post(context.Context, invitation) error

	// read may fail until the invitation is posted, and may be called again.
	read(context.Context) (invitation, error)

	// clear removes the invitation.
	clear()
}

func (p *Placement) noticeboard() (noticeboard, error) {
	place, out := p.config.Rendezvous, p.outside
	if host, port, err := net.SplitHostPort(place); err == nil && !strings.Contains(place, "/") {
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			return nil, fmt.Errorf("--rendezvous %s: write a folder, or HOST:PORT with rank 0's host and a port from 1 to 65535", quote(place))
		}
		if os.Getenv(tokenVariable) == "" {
			return nil, fmt.Errorf("--rendezvous %s needs a secret: set %s to the same random text for every rank", place, tokenVariable)
		}
		if out.oneHost() || host == "localhost" || net.ParseIP(host).IsLoopback() {
			host, out.local = loopback.Prefix.Addr().String(), out.size
		}
		return fixedBoard{host: host, port: port}, nil
	}
	if out.pmi {
		return &pmiBoard{}, nil
	}
	if out.job == "" && out.size > 1 {
		return nil, fmt.Errorf("this launcher offers neither PMI nor a job name: set %s and pass --rendezvous HOST:PORT", tokenVariable)
	}
	if place == "" && out.size > 1 {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("the ranks have nowhere to meet (%w): pass --rendezvous with a folder that all nodes share", err)
		}
		place = filepath.Join(home, ".halometer")
	}
	return fileBoard(filepath.Join(place, out.job)), nil
}

// fixedBoard is an address and a token that the user gave to every process.
type fixedBoard struct{ host, port string }

func (fixedBoard) post(context.Context, invitation) error { return nil }
func (fixedBoard) clear()                                 {}

func (b fixedBoard) read(context.Context) (invitation, error) {
	return invitation{Token: []byte(os.Getenv(tokenVariable)), Addresses: []string{net.JoinHostPort(b.host, b.port)}}, nil
}

// pmiBoard is the launcher's key-value store, which can be asked only once.
type pmiBoard struct {
	server *pmi
	text   string
	err    error
}

func (b *pmiBoard) share(ctx context.Context, text string) error {
	if b.text == "" && b.err == nil {
		if b.server, b.err = openPMI(); b.err == nil {
			b.text, b.err = b.server.share(ctx, text)
		}
		if b.err == nil && text == "" { // only rank 0 has more to say
			b.server.finalize(ctx)
		}
	}
	return b.err
}

func (b *pmiBoard) post(ctx context.Context, i invitation) error { return b.share(ctx, i.encode()) }
func (*pmiBoard) clear()                                         {}

func (b *pmiBoard) read(ctx context.Context) (invitation, error) {
	if err := b.share(ctx, ""); err != nil {
		return invitation{}, err
	}
	return decodeInvitation(b.text)
}

// fileBoard is the path of a private file in a folder that all nodes share.
type fileBoard string

func (b fileBoard) post(_ context.Context, i invitation) error {
	if err := b.write(i.encode()); err != nil {
		return fmt.Errorf("cannot leave word for the other ranks: %w; pass --rendezvous with a folder that all nodes share", err)
	}
	return nil
}

func (b fileBoard) write(text string) error {
	dir := filepath.Dir(string(b))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, "draft") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(text)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), string(b))
}

func (b fileBoard) clear() { _ = os.Remove(string(b)) }

func (b fileBoard) read(context.Context) (invitation, error) {
	// Opening the folder makes NFS forget that the file was missing.
	if dir, err := os.Open(filepath.Dir(string(b))); err == nil {
		_ = dir.Close()
	}
	file, err := os.Open(string(b))
	if err != nil {
		return invitation{}, fmt.Errorf("%w; where nodes share no folder, set %s and pass --rendezvous HOST:PORT", err, tokenVariable)
	}
	defer file.Close()
	// Whoever writes this file chooses what the ranks run.
	info, err := file.Stat()
	if err != nil || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return invitation{}, fmt.Errorf("%s is not private to this user: pass --rendezvous with a folder of your own", b)
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return invitation{}, err
	}
	return decodeInvitation(string(text))
}
