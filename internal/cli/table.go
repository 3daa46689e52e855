package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/catalog"
)

const homeGroup = "Where the table is"

// onTable makes cmd a verb whose first argument is TABLE. It adds the flags that say where that is, and calls run with
// the open table and the other arguments. By then the flags also hold what onceberg.yaml gives that table.
func (a *app) onTable(cmd *cobra.Command, run func(ctx context.Context, table *catalog.Table, args []string) error) *catalog.Options {
	home := catalogFlags(cmd)
	var configPath string
	var all bool
	group(cmd, homeGroup, func(f *pflag.FlagSet) {
		f.Var(filled{&configPath}, "config", "the `FILE` that gives tables short names and their usual flags (default onceberg.yaml)")
	})
	allFlag(cmd, &all)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var name string
		switch {
		case a.turn != nil:
			name, err = a.startTurn(cmd)
			a.shortWords = shortWords(a.turn.table.Name, configPath)
		case all:
			return a.onEveryTable(cmd, configPath)
		default:
			a.noteUnreadConfig(args[0], configPath)
			name, err = lookUpTable(cmd, args, configPath)
			if name != args[0] {
				a.shortWords = shortWords(args[0], configPath)
			}
			args = args[1:]
		}
		if err != nil {
			return err
		}
		return a.withTable(cmd.Context(), name, *home, func(table *catalog.Table) error { return run(cmd.Context(), table, args) })
	}
	return home
}

func catalogFlags(cmd *cobra.Command) *catalog.Options {
	home := new(catalog.Options)
	group(cmd, homeGroup, func(f *pflag.FlagSet) {
		f.StringVar(&home.Catalog, "catalog", "", "the `CATALOG` of a NAMESPACE.TABLE: an http(s)://, sqlite:/// or postgres:// URL, glue:, or a name in .pyiceberg.yaml")
		f.StringVar(&home.Warehouse, "warehouse", "", "the `URL` under which the catalog puts new tables")
		f.Var(secretPairs{pairs{&home.Properties}}, "property", "a setting of the catalog or its storage, as `KEY=VALUE`")
	})
	return home
}

func (a *app) withTable(ctx context.Context, name string, home catalog.Options, use func(*catalog.Table) error) error {
	if info, err := os.Stat(name); err == nil && !info.IsDir() && home.Catalog == "" {
		return usage("TABLE comes first, as in `onceberg write ./lake/orders orders.csv`.", "%s is a file, not a table", name)
	}
	a.LimitMemory(a.memory)
	home.Logger = a.logger()
	table, err := catalog.Open(ctx, name, home)
	if err != nil {
		return err
	}
	defer func() { _ = table.Close() }() // The outcome is settled by then.
	return use(table)
}
