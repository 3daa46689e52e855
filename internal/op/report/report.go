// Package report makes one HTML page about one version of a table. The page has no script and needs no other file.
package report

import (
	"bytes"
	"context"
	_ "embed" // For the template.
	"html/template"
	"sync"
	"time"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/op/inspect"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Spec says what to show. writer.ReportOptions describes the fields.
type Spec struct {
	Table      string
	Interval   snapshot.Interval
	RunID      string
	SnapshotID int64
	Key, Sums  []string
	Memory     budget.Budget
}

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

var parsed = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(pageStyle) },
		"text":  visible, "cut": cutShort, "number": number, "count": count, "grouped": grouped, "moment": moment,
	}).Parse(pageTemplate))
})

// page is all that the template shows.
type page struct {
	Table, Zone string
	Interval    snapshot.Interval
	SnapshotID  int64
	UpdatedAt   time.Time
	HasDays     bool

	*contents
	Findings folded[finding]
	Calendar calendar
	Charts   []chart
	History  history
	// Run is nil if the table has none.
	Run *runDiff
}

// Make returns the page.
func Make(ctx context.Context, current *view.View, spec Spec) ([]byte, error) {
	p := page{
		Table: spec.Table, Zone: current.Layout.Zone.String(), Interval: spec.Interval,
		UpdatedAt: time.UnixMilli(current.Metadata.LastUpdatedMillis()), HasDays: current.Layout.DateField != 0,
	}
	if current.Head != nil {
		p.SnapshotID = current.Head.SnapshotID
	}
	states := []snapshot.State{snapshot.Applied, snapshot.Superseded, snapshot.Undone, snapshot.Staged, snapshot.External}
	records, err := inspect.Runs(ctx, current, inspect.Filter{Interval: spec.Interval, States: states})
	if err != nil {
		return nil, err
	}
	if p.Run, err = diffOfRun(ctx, current, spec, records); err != nil {
		return nil, err
	}
	if p.contents, err = readContents(ctx, current, spec); err != nil {
		return nil, err
	}
	p.Findings = fold(findingsOf(p.days, spec.Sums), 8)
	p.Calendar = calendarOf(p.days)
	p.Charts = chartsOf(p.days, spec.Sums)
	p.History = historyOf(records)

	var out bytes.Buffer
	err = parsed().Execute(&out, p)
	return out.Bytes(), err
}

// folded is a list of which only the start is shown until the reader asks, and whose far end is left out.
type folded[T any] struct {
	Shown, More []T
	Omitted     int
}

func fold[T any](items []T, shown int) folded[T] {
	const most = 5000
	kept := min(len(items), most)
	shown = min(shown, kept)
	return folded[T]{Shown: items[:shown], More: items[shown:kept], Omitted: len(items) - kept}
}
