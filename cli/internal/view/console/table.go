package console

import (
	"cmp"
	"slices"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

const (
	columnGap = "  "
	emptyCell = "-"
	// minWrapWidth is the narrowest column in which wrapped text still reads well.
	minWrapWidth = 32
)

// Table is rows of cells under a header.
type Table struct {
	Header []string
	Rows   [][]string
	// Optional names the columns that may be left out where the table is too wide.
	Optional []string
	// HideHeader is for rows that continue an earlier table.
	HideHeader bool
}

// Table writes aligned rows, of which the first is the header. See [Buffer.AddTable].
func (b *Buffer) Table(rows [][]string) { b.AddTable(Table{Header: rows[0], Rows: rows[1:]}) }

// AddTable writes a table, with a dash in each empty cell. Where it is too wide for a terminal, the last column is
// wrapped. If that leaves too little room, the columns that do not fit are written beneath each row instead.
func (b *Buffer) AddTable(t Table) {
	for _, row := range t.Rows {
		for i, cell := range row {
			row[i] = cmp.Or(OneLine(cell), emptyCell)
		}
	}
	b.blocks = append(b.blocks, block{table: &t})
}

func (t Table) fit(width int) string {
	if width <= 0 {
		return t.render(len(t.Header), 0)
	}
	for _, shown := range []Table{t, t.withoutOptional()} {
		if room, fits := shown.roomForLast(width); fits {
			return shown.render(len(shown.Header), room)
		}
	}
	if lean := t.withoutOptional(); lean.countStacked(width) < t.countStacked(width) {
		return lean.stacked(width)
	}
	return t.stacked(width)
}

// countStacked returns how many columns [Table.stacked] writes beneath each row.
func (t Table) countStacked(width int) int {
	beyond := slices.Clone(t.Header[t.widths().countIn(width):])
	return len(slices.DeleteFunc(beyond, func(name string) bool { return slices.Contains(t.Optional, name) }))
}

// roomForLast returns the width that is left for the last column, and whether that column fits there, whole or wrapped.
func (t Table) roomForLast(width int) (room int, fits bool) {
	widths, last := t.widths(), len(t.Header)-1
	room = width - widths.start(last)
	return room, room >= widths[last] || room >= max(minWrapWidth, t.longestWord(last))
}

// stacked lays out the columns that fit in a width, and writes the other cells of each row beneath it.
func (t Table) stacked(width int) string {
	inLine := max(t.widths().countIn(width), 1)
	lines := slices.Collect(strings.Lines(t.render(inLine, 0)))
	var out strings.Builder
	if !t.HideHeader {
		out.WriteString(lines[0])
		lines = lines[1:]
	}
	for i, row := range t.Rows {
		out.WriteString(lines[i])
		for column := inLine; column < len(row); column++ {
			if name := t.Header[column]; row[column] != emptyCell && !slices.Contains(t.Optional, name) {
				out.WriteString(Wrap("    "+strings.ToLower(name)+": "+row[column], width) + "\n")
			}
		}
	}
	return out.String()
}

// render lays out the first columns, and wraps the last of them at a width, unless that is zero.
func (t Table) render(columns, wrapAt int) string {
	w := pretty.NewWriter()
	w.SetStyle(pretty.Style{Box: pretty.BoxStyle{PaddingRight: columnGap}})
	w.SetColumnConfigs([]pretty.ColumnConfig{{Number: columns, WidthMax: wrapAt, WidthMaxEnforcer: text.WrapSoft}})
	w.SuppressTrailingSpaces()
	for _, row := range t.shownRows() {
		cells := make(pretty.Row, columns)
		for i := range cells {
			cells[i] = row[i]
		}
		w.AppendRow(cells)
	}
	return w.Render() + "\n"
}

func (t Table) shownRows() [][]string {
	if t.HideHeader {
		return t.Rows
	}
	return append([][]string{t.Header}, t.Rows...)
}

func (t Table) withoutOptional() Table {
	required := func(row []string) (cells []string) {
		for i, cell := range row {
			if !slices.Contains(t.Optional, t.Header[i]) {
				cells = append(cells, cell)
			}
		}
		return cells
	}
	narrower := Table{Header: required(t.Header), HideHeader: t.HideHeader}
	for _, row := range t.Rows {
		narrower.Rows = append(narrower.Rows, required(row))
	}
	return narrower
}

// columnWidths are the widths of a table's columns, without the gaps between them.
type columnWidths []int

func (t Table) widths() columnWidths {
	widths := make(columnWidths, len(t.Header))
	for _, row := range t.shownRows() {
		for i, cell := range row {
			widths[i] = max(widths[i], text.StringWidth(cell))
		}
	}
	return widths
}

// countIn returns how many of the first columns fit in a width.
func (w columnWidths) countIn(width int) (n int) {
	for n < len(w) && w.start(n)+w[n] <= width {
		n++
	}
	return n
}

// start returns how far to the right a column begins.
func (w columnWidths) start(column int) (at int) {
	for _, width := range w[:column] {
		at += width + len(columnGap)
	}
	return at
}

// longestWord returns the width of the longest word in a column.
func (t Table) longestWord(column int) (width int) {
	for _, row := range t.shownRows() {
		for word := range strings.FieldsSeq(row[column]) {
			width = max(width, text.StringWidth(word))
		}
	}
	return width
}
