package cli

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/writer"
)

func (a *app) newMaintainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "maintain all|expire|orphans|compact|repair TABLE",
		Short: "Expire snapshots, delete orphans, join small files, or repair",
		Long: `Keep a table small and quick. Only repair changes any row, and the table goes on
remembering every run, so a retry still skips.`,
		Example: `  onceberg maintain all ./lake/orders
  onceberg maintain compact ./lake/orders
  onceberg maintain expire ./lake/orders --older-than 30d
  onceberg maintain orphans ./lake/orders`,
	}
	cmd.AddCommand(a.newMaintainAllCommand(), a.newExpireCommand(), a.newOrphansCommand(), a.newCompactCommand(), a.newRepairCommand())
	return cmd
}

const wholeDay = 24 * time.Hour

// age is a flag's value that stays nil unless the flag is given. It takes weeks and days too.
type age struct{ into **time.Duration }

func (age) Type() string   { return "DURATION" }
func (age) String() string { return "" }

var weeksOrDays = regexp.MustCompile(`[0-9.]+[wd]`)

func (a age) Set(text string) error {
	duration, err := time.ParseDuration(weeksOrDays.ReplaceAllStringFunc(text, func(part string) string {
		n, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		if strings.HasSuffix(part, "w") {
			n *= 7
		}
		return strconv.FormatFloat(n*wholeDay.Hours(), 'f', -1, 64) + "h"
	}))
	if err != nil || duration < 0 {
		return errors.New("give an age such as 30d, 12h or 90m, or 0")
	}
	*a.into = &duration
	return nil
}

// spellAge returns an age as the flag takes it, in its largest whole unit.
func spellAge(d time.Duration) string {
	switch {
	case d == 0:
		return "0"
	case d%wholeDay == 0:
		return strconv.Itoa(int(d/wholeDay)) + "d"
	case d%time.Hour == 0:
		return strconv.Itoa(int(d/time.Hour)) + "h"
	}
	return d.String()
}

func byteSize(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// tense returns what was done, or for a dry run what would be.
func tense(status writer.Status, done, toDo string) string {
	if status == writer.Planned {
		return "would " + toDo
	}
	return done
}
