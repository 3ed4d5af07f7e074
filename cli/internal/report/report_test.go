package report_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/report"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

// deploy is an operation of ten seconds, with one text wherever text can be.
func deploy(t *testing.T, text string) (log []events.Event) {
	step := events.StepRef{ID: text, Kind: events.StepApply, Chart: text}
	for _, at := range []struct {
		second  int64
		payload events.Payload
	}{
		{0, events.OperationStarted{Kind: events.Deploy, Message: text, Source: text, Origin: events.Origin{KubernetesUser: text, CIRun: text}}},
		{1, events.StepStarted{Step: events.Step{StepRef: step, Version: text}, Try: 1}},
		{4, events.StepFinished{StepRef: step, Outcome: events.Failed, Message: text}},
		{5, events.StepStarted{Step: events.Step{StepRef: step}, Try: 2}},
		{6, events.CancelRequested{Via: text}},
		{10, events.OperationFinished{Outcome: events.Outcome(text), Reason: events.Reason(text), Message: text}},
	} {
		e, err := events.New(events.Key{Cluster: text, Package: text}, text, events.Actor{User: text, Host: text, Person: text, ClaimedBy: text}, at.payload)
		require.NoError(t, err)
		e, err = e.Seal(text, events.Head{Seq: uint64(len(log))}, time.Unix(at.second, 0))
		require.NoError(t, err)
		log = append(log, e)
	}
	return log
}

func table(t *testing.T, text string) (string, [][]string) {
	var out strings.Builder
	c := report.NewCSV(&out, query.Origins{}, false)
	for _, e := range deploy(t, text) {
		require.NoError(t, c.Print(e))
	}
	require.NoError(t, c.Close())
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	require.NoError(t, err)
	return out.String(), rows
}

func TestCSVHasARowForEachEvent(t *testing.T) {
	const text = `a "quoted", word`
	_, rows := table(t, text)
	require.Len(t, rows, 7)
	cell := func(row int, column string) string { return rows[row][slices.Index(rows[0], column)] }
	assert.Equal(t, []string{"3", "1970-01-01T00:00:04Z", "StepFinished", "Failed", text, text},
		[]string{cell(3, "seq"), cell(3, "time"), cell(3, "type"), cell(3, "outcome"), cell(3, "chart"), cell(3, "kubernetesUser")})
	assert.Empty(t, cell(5, "kubernetesUser"), "anybody may have asked to cancel")
}

func TestNoCellIsAFormula(t *testing.T) {
	for _, text := range []string{"=1+1", "+1", "-1", "@SUM(A1)", " \t=1", "\r=1", "＝1", "a;=1", "a\t=1", "a\n=1", `a;"=1`, ";;=1;=2"} {
		whole, rows := table(t, text)
		// A spreadsheet that expects another separator cuts the rows elsewhere.
		cells := strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune(";\t\r\n", r) })
		for _, cell := range slices.Concat(cells, slices.Concat(rows...)) {
			assert.NotRegexp(t, `^[\s"]*[=+@＝-]`, cell, "%q", text)
		}
	}
}
