package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/postgres"
)

// queryFlags is --from and --query.
type queryFlags struct{ from, sql string }

func (q *queryFlags) add(cmd *cobra.Command) {
	group(cmd, "Reading from PostgreSQL", func(f *pflag.FlagSet) {
		f.Var(filled{&q.from}, "from", "the database's `URL`, such as postgres://USER@HOST/DATABASE; the password may be in PGPASSWORD")
		f.Var(filled{&q.sql}, "query", "the `SQL` that selects the rows; $1 and $2 are the interval's start and its excluded end")
	})
}

func (q *queryFlags) given() bool { return *q != queryFlags{} }

// querySource returns the query's rows. others is the inputs that the command also names.
func (a *app) querySource(cmd *cobra.Command, q *queryFlags, others []string) (*postgres.Source, error) {
	switch {
	case q.from == "":
		return nil, usage("Add --from with the database's URL.", "--query needs a database")
	case len(others) > 0: // They may be the rest of a connection string, and so are not shown.
		return nil, usage("Give one input. If the URL or the query has spaces, put it in single quotes.", "both a query and other arguments are named as the input")
	case q.sql == "":
		return nil, usage("Add --query, such as 'select * from orders where created_at >= $1 and created_at < $2'.", "--from needs a query")
	}
	var forFiles []string
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if describesInput(flag) {
			forFiles = append(forFiles, "--"+flag.Name)
		}
	})
	if len(forFiles) > 0 {
		return nil, usage("Leave it out. A query's columns bring their own types.", "%s is for files, and cannot go with --from", slices.Min(forFiles))
	}
	if isConfigured(cmd, "query") && cmd.Name() != "verify" && mayHaveRows(a.Stdin) {
		a.note("the rows come from the table's query. To read standard input instead, name - as the input")
	}
	return postgres.Query(q.from, q.sql)
}

func mayHaveRows(stdin *os.File) bool {
	info, err := stdin.Stat()
	return err == nil && (info.Mode()&os.ModeNamedPipe != 0 || info.Mode().IsRegular() && info.Size() > 0)
}
