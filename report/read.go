package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// The limits on what is read.
const (
	maxLine        = 16 << 20
	maxFile        = 4 << 30
	maxLog         = 128 << 20 // another tool's output, which is held whole
	maxLogLines    = 5_000_000
	maxRows        = 10_000_000
	maxRanks       = 1 << 24
	maxWarnings    = 20
	knownFormats   = "halometer's JSON Lines, and the output of Grid's Benchmark_comms and its kin, grid-benchmark (JSON or log), OSU, Intel MPI Benchmarks, nccl-tests, nvbandwidth (text or JSON) and all-pairs CSV (src,dst,latency,bandwidth)"
	cutOffSentence = "the log ends before the run does"
)

// File is what a result file, or another tool's output, holds.
type File struct {
	Name     string
	Runs     []Run // one for each run, or for each tool whose output it has
	Rows     []Row
	Findings []Finding
	End      End      // OK only if every run ended well
	Warnings []string // what was skipped, assumed or cut off; each names the file

	spans []span // one for each of Runs
	visit func(*Row)
	count int // of rows, kept or not
}

// span says where a run's records end in a File's lists, and how the run did.
type span struct {
	rows, findings int
	end            End
}

// ReadOptions adjust reading. The zero value serves most files.
type ReadOptions struct {
	Op    string // the operation or test, for a log that does not name it
	Ranks int    // the rank count, for a log that does not state it

	// Visit, if set, is handed each row in turn and File.Rows stays empty, so
	// that a huge file takes little memory. The pointer is valid during the call.
	Visit func(*Row)
}

func (o ReadOptions) check() error {
	if o.Op != "" && opName(o.Op) == "" && !isP2PTest(o.Op) {
		return fmt.Errorf("unknown operation %q: use barrier, allreduce, reduce, broadcast, allgather, reduce-scatter, alltoall, sendrecv, gather, scatter, latency, bw, bibw or rate", o.Op)
	}
	if o.Ranks < 0 || o.Ranks > maxRanks {
		return fmt.Errorf("%d ranks: give a number from 1 to %d", o.Ranks, maxRanks)
	}
	return nil
}

// ReadFile reads a result file or the output of any tool that we know, which it
// recognises by content. A run that failed or was cut off is no error: File.End
// says so, and the finished rows are kept.
func ReadFile(path string, opts ReadOptions) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > maxFile {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return Read(f, path, opts)
}

// Read is ReadFile for a stream, which goes by name in messages.
func Read(r io.Reader, name string, opts ReadOptions) (*File, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	f := &File{Name: name, End: End{Status: OK}, visit: opts.Visit}
	if err := f.read(newLineReader(r), opts); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.visit = nil
	return f, nil
}

var (
	errTooLarge    = errors.New("larger than the limit of 4 GiB; split it")
	errTooManyRows = errors.New("more rows than the limit of 10 million; split it")
	errLogTooLarge = errors.New("not a result file, and over the limit for another tool's output (128 MiB, 5 million lines); split it")
)

func refuse(what string) error { return fmt.Errorf("%s; the known formats are %s", what, knownFormats) }

// read gathers lines until one shows that the file is ours, which is streamed.
func (f *File) read(in *lineReader, opts ReadOptions) error {
	var lines []string
	blank := true
	for in.next() {
		switch {
		case isRecord(in.line):
			return f.readRecords(in)
		case in.size > maxLog || len(lines) >= maxLogLines:
			return errLogTooLarge
		}
		lines = append(lines, strings.ReplaceAll(string(in.line), "\u00a0", " ")) // as pasted from a web page
		blank = blank && len(bytes.TrimSpace(in.line)) == 0
	}
	switch {
	case in.err != nil:
		return in.err
	case blank:
		return refuse("the file is empty")
	}
	return f.importLog(lines, in.unfinished, opts)
}

func (f *File) add(r *Row) {
	f.count++
	switch {
	case f.count > maxRows: // the reader reports it
	case f.visit != nil:
		f.visit(r)
	default:
		f.Rows = append(f.Rows, *r)
	}
}

// closeRun ends the last of Runs.
func (f *File) closeRun(end End) {
	f.spans = append(f.spans, span{len(f.Rows), len(f.Findings), end})
	if end.Status == OK {
		return
	}
	f.warn("%s", joinSet(": ", "the run is marked "+string(end.Status), end.Reason))
	if f.End.Status != Failed {
		f.End = end
	}
}

func (f *File) warn(format string, args ...any) {
	switch n := len(f.Warnings); {
	case n < maxWarnings:
		f.Warnings = append(f.Warnings, printable(f.Name+": "+fmt.Sprintf(format, args...)))
	case n == maxWarnings:
		f.Warnings = append(f.Warnings, printable(f.Name)+": further warnings are not shown")
	}
}

// Replay hands w the records of a file, as it was read, run by run.
func (f *File) Replay(w Writer) error {
	var from span
	for i, to := range f.spans {
		err := w.Begin(f.Runs[i])
		for j := from.rows; j < to.rows && err == nil; j++ {
			err = w.Row(f.Rows[j])
		}
		for j := from.findings; j < to.findings && err == nil; j++ {
			err = w.Finding(f.Findings[j])
		}
		if err == nil {
			err = w.End(to.end)
		}
		if err != nil {
			return err
		}
		from = to
	}
	return nil
}
