package report

import (
	"fmt"
	"slices"
)

// matrix lays a table's rows out as cells.
type matrix struct {
	corner string                          // heads the column of row labels
	place  func(*Row) (row, column string) // a cell's labels
	cell   func(*Row) string
}

// printMatrix prints the pending cells, then whatever is remarkable about them.
func (t *tableWriter) printMatrix() {
	m := t.layout.matrix
	var rows, columns []string
	text := map[[2]string]string{}
	labelWidth, cellWidth := fit(0, m.corner), 0
	for i := range t.cells {
		row, column := m.place(&t.cells[i])
		cell := matrixCell(m, &t.cells[i])
		rows, columns = append(rows, row), append(columns, column)
		text[[2]string{row, column}] = cell
		labelWidth, cellWidth = fit(labelWidth, row), fit(cellWidth, column, cell)
	}
	rows, columns = sortedSet(rows), sortedSet(columns)
	printLine := func(label string, cell func(column string) string) {
		line := fmt.Sprintf("  %*s", labelWidth, label)
		for _, column := range columns {
			line += fmt.Sprintf("  %*s", cellWidth, orDash(cell(column)))
		}
		t.println(line)
	}
	printLine(m.corner, func(column string) string { return column })
	for _, row := range rows {
		printLine(row, func(column string) string { return text[[2]string{row, column}] })
	}
	t.printMatrixRemarks()
}

func matrixCell(m *matrix, r *Row) string {
	if !r.Status.Good() {
		return string(r.Status)
	}
	return m.cell(r)
}

// printMatrixRemarks gives each distinct remark once, with the cells it is about.
func (t *tableWriter) printMatrixRemarks() {
	var remarks []string
	where := map[string][]string{}
	for i := range t.cells {
		r := &t.cells[i]
		row, column := t.layout.matrix.place(r)
		for _, remark := range append([]string{statusRemark(r)}, r.Notes...) {
			if remark != "" && where[remark] == nil {
				remarks = append(remarks, remark)
			}
			where[remark] = append(where[remark], "("+row+","+column+")")
		}
	}
	for _, remark := range remarks {
		cells := "all"
		if len(where[remark]) < len(t.cells) {
			cells = joinSet(" ", where[remark]...)
		}
		t.println("    " + cells + ": " + remark)
	}
}

// sortedSet orders labels as people count: node9 before node10.
func sortedSet(labels []string) []string {
	slices.SortFunc(labels, naturalOrder)
	return slices.Compact(labels)
}
