package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// layout says how the rows of one kind are tabulated. Consecutive rows whose
// layouts have the same title share a table.
type layout struct {
	title   string   // the benchmark and all that is fixed in the table
	legend  []string // what the figures count, a line each
	columns []column // a remark with status, reason and notes follows them
	matrix  *matrix  // if set, the table is printed as a matrix, once it is whole

	footer func(*Row) []string // if set, lines that a row adds below its table
}

// tableKey is equal for the layouts of rows that share a table.
type tableKey struct {
	title  string
	matrix bool
}

func (l layout) key() tableKey { return tableKey{l.title, l.matrix != nil} }

func (l layout) footerOf(r *Row) []string {
	if l.footer == nil {
		return nil
	}
	return l.footer(r)
}

// column is one column of a table. It is left out while all its cells are empty.
type column struct {
	head  string
	width int // the least; negative aligns left
	cell  func(*Row) string
}

// layoutOf picks the layout of the table that r belongs in.
func layoutOf(r *Row) layout {
	switch {
	case r.Work != nil:
		return workLayout(r)
	case r.isHalo():
		return haloLayout(r)
	case r.isCollective():
		return collectiveLayout(r)
	}
	switch r.Bench {
	case GPUCopy, GPUIPC, GPURead:
		return gpuLayout(r)
	case Size:
		return sizeLayout(r)
	case Check:
		return checkLayout(r)
	}
	return p2pLayout(r)
}

// tableWriter prints each row as it comes, so widths are fixed by a table's
// first row and the columns' own minimums.
type tableWriter struct {
	w       io.Writer
	text    strings.Builder
	started bool

	layout layout
	shown  []column
	notes  footnotes
	footer []string
	cells  []*Row // of a matrix that is not yet whole
}

func (t *tableWriter) Begin(r Run) error {
	for _, note := range r.Notes {
		t.println("note: " + note)
	}
	return t.flush()
}

func (t *tableWriter) Row(r Row) error {
	l := layoutOf(&r)
	if l.key() != t.layout.key() {
		t.closeTable()
		t.openTable(l)
	}
	t.footer = append(t.footer, l.footerOf(&r)...)
	if l.matrix != nil {
		t.cells = append(t.cells, &r)
	} else {
		t.printRow(l, &r)
	}
	return t.flush()
}

func (t *tableWriter) Finding(f Finding) error {
	t.closeTable()
	t.println(fmt.Sprintf("SLOW %s %s: %s", strings.ToUpper(string(f.Kind)), strings.Join(f.Hosts, " - "), f.Reason))
	return t.flush()
}

// End prints no status: the error of a failed run is the caller's to report.
func (t *tableWriter) End(End) error {
	t.closeTable()
	return t.flush()
}

func (t *tableWriter) openTable(l layout) {
	if t.started {
		t.println("")
	}
	t.layout = l
	t.println(l.title)
	for _, line := range l.legend {
		t.println("  " + line)
	}
}

func (t *tableWriter) closeTable() {
	if len(t.cells) > 0 {
		t.printMatrix()
	}
	for _, line := range t.footer {
		t.println("  " + line)
	}
	t.layout, t.shown, t.notes, t.footer, t.cells = layout{}, nil, footnotes{}, nil, nil
}

func (t *tableWriter) printRow(l layout, r *Row) {
	if t.widen(l.columns, r) {
		t.println(t.line(func(c column) string { return c.head }))
	}
	known := len(t.notes.names)
	t.println(t.line(func(c column) string { return orDash(c.cell(r)) }) + "  " + t.notes.remark(r))
	for _, note := range t.notes.since(known) {
		t.println("    " + note)
	}
}

// widen adds the columns that r is the first to fill, and reports whether
// there were any: the headings are then due again.
func (t *tableWriter) widen(all []column, r *Row) bool {
	var shown []column
	added := false
	for _, c := range all {
		if i := slices.IndexFunc(t.shown, func(s column) bool { return s.head == c.head }); i >= 0 {
			c.width = t.shown[i].width
		} else if cell := c.cell(r); cell != "" {
			c.width, added = fit(c.width, c.head, cell), true
		} else {
			continue
		}
		shown = append(shown, c)
	}
	t.shown = shown
	return added
}

// fit grows a signed width to hold the texts.
func fit(width int, texts ...string) int {
	need := max(width, -width)
	for _, s := range texts {
		need = max(need, len([]rune(s)))
	}
	if width < 0 {
		return -need
	}
	return need
}

func (t *tableWriter) line(cell func(column) string) string {
	var b strings.Builder
	for _, c := range t.shown {
		fmt.Fprintf(&b, "  %*s", c.width, cell(c))
	}
	return b.String()
}

func (t *tableWriter) println(line string) {
	t.started = true
	t.text.WriteString(strings.TrimRight(printable(line), " "))
	t.text.WriteByte('\n')
}

func (t *tableWriter) flush() error {
	if t.text.Len() == 0 {
		return nil
	}
	defer t.text.Reset()
	_, err := io.WriteString(t.w, t.text.String())
	return err
}

// statusRemark is what a reader must know before trusting a row.
func statusRemark(r *Row) string {
	word := string(r.Status)
	switch {
	case r.Status == Failed:
		word = "FAILED"
	case r.Status == OK && r.Verified:
		word = "verified"
	case r.Status == OK && (r.Source == Measured || r.Source == Imported):
		word = "unverified"
	case r.Status == OK:
		word = ""
	}
	return joinSet(": ", word, r.Reason)
}

// printable keeps a file's text from steering the terminal or breaking a line.
func printable(s string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, s)
}

func orDash(cell string) string {
	if cell == "" {
		return "-"
	}
	return cell
}

// joinSet joins the parts that are not empty.
func joinSet(sep string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), sep)
}
