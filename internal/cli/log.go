package cli

import (
	"context"
	"log/slog"

	"github.com/onceberg/onceberg/snapshot"
)

// logger logs each step with --verbose, and otherwise prints only warnings.
func (a *app) logger() *slog.Logger {
	if !a.verbose {
		return slog.New(warningPrinter{slog.DiscardHandler, a})
	}
	return slog.New(slog.NewTextHandler(a.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// warningPrinter prints the message of each warning that is logged.
type warningPrinter struct {
	slog.Handler
	app *app
}

func (warningPrinter) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (w warningPrinter) Handle(_ context.Context, record slog.Record) error {
	w.app.warning(snapshot.Warning{Message: record.Message})
	return nil
}
