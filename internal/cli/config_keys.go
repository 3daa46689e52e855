package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/internal/cli/config"
)

// A key applies to every verb that has its flag. This file has the exceptions, where one name has two meanings.

var (
	// neverKeys are the flags that make no sense in the file.
	neverKeys = []string{"all", "config", "help", "version"}
	// carefulVerbs remove rows or reshape the table, as their flags say. From the file they take only harmlessKeys.
	carefulVerbs = []string{"alter", "delete", "repair", "revert", "rollback"}
	harmlessKeys = []string{"attempt", "catalog", "dry-run", "json", "key", "memory", "meta", "property", "reason", "then", "verbose", "warehouse"}
	intervalKeys = []string{"date", "start", "end", "through"}
)

// overrules lists, for a flag, the keys that cannot go with it, and so give way if they are further from the user.
var overrules = map[string][]string{
	"date":          {"start", "end", "through"},
	"start":         {"date"},
	"end":           {"date", "through"},
	"through":       {"date", "end"},
	"no-partition":  {"partition-by"},
	"partition-by":  {"no-partition"},
	"latest-by":     {"sequence-by"},
	"sequence-by":   {"latest-by"},
	"stage":         {"audit"},
	"part":          {"audit"},
	"audit":         {"stage"},
	"against":       {"against-query", "from", "query"},
	"against-query": {"against"},
}

// takesFromFile reports whether a verb's flag can ever come from the file.
func takesFromFile(verb *cobra.Command, flag *pflag.Flag) bool {
	switch {
	case slices.Contains(neverKeys, flag.Name):
		return false
	case slices.Contains(carefulVerbs, verb.Name()):
		return slices.Contains(harmlessKeys, flag.Name)
	case flag.Name == "format":
		return describesInput(flag) // Elsewhere it is the format of what is printed.
	}
	return true
}

// defaultsFor leaves out the default catalog for a table that is named by its path, which has none.
func defaultsFor(table config.Table, defaults []config.Setting) []config.Setting {
	return slices.DeleteFunc(slices.Clone(defaults), func(s config.Setting) bool {
		return strings.Contains(table.Location, "/") && (s.Key == "catalog" || s.Key == "warehouse")
	})
}

// chosenSettings is what a verb is to take from the file.
type chosenSettings struct {
	verb *cobra.Command
	// settings has one for each key, or for a flag of named values the table's and then the default.
	settings map[string][]config.Setting
}

// chooseSettings takes each key from the command line, or else from the first of the layers that has it.
func chooseSettings(verb *cobra.Command, layers ...[]config.Setting) chosenSettings {
	c := chosenSettings{verb, map[string][]config.Setting{}}
	closed := map[string]bool{}
	settle := func(flag *pflag.Flag) {
		_, merges := flag.Value.(namedValues)
		closed[flag.Name] = closed[flag.Name] || !merges
		for _, key := range overrules[flag.Name] {
			closed[key] = true
		}
	}
	verb.Flags().Visit(settle)
	for _, layer := range layers {
		open := slices.DeleteFunc(slices.Clone(layer), func(s config.Setting) bool {
			flag := verb.Flag(s.Key)
			return flag == nil || closed[s.Key] || !takesFromFile(verb, flag)
		})
		for _, setting := range open {
			if len(setting.Values) == 0 {
				closed[setting.Key] = true
				continue
			}
			c.settings[setting.Key] = append(c.settings[setting.Key], setting)
			settle(verb.Flag(setting.Key))
		}
	}
	return c
}

func (c chosenSettings) typed(key string) bool { return c.verb.Flags().Changed(key) }

// value returns a flag's first value, from the command line or the file.
func (c chosenSettings) value(key string) string {
	switch {
	case c.typed(key):
		return c.verb.Flag(key).Value.String()
	case len(c.settings[key]) > 0:
		return c.settings[key][0].Values[0]
	}
	return ""
}

func (c chosenSettings) has(key string) bool { return c.typed(key) || len(c.settings[key]) > 0 }

func (c chosenSettings) isOn(key string) bool {
	return c.has(key) && !slices.Contains([]string{"false", "f", "0", "no", "off"}, strings.ToLower(c.value(key)))
}

func (c chosenSettings) drop(keys ...string) {
	for _, key := range keys {
		delete(c.settings, key)
	}
}

// dropUnusable leaves out the keys that go with something that this command does not have.
func (c chosenSettings) dropUnusable(namesInput bool) {
	verb := c.verb.Name()
	// Only status takes an open range, or a day from the clock.
	for _, key := range intervalKeys {
		if verb != "status" && c.value(key) == "yesterday" {
			c.drop(key)
		}
	}
	if verb != "status" && !c.has("date") && (!c.has("start") || !c.has("end") && !c.has("through")) {
		c.drop(intervalKeys...)
	}
	if verb == "delete" && !c.has("keys") {
		c.drop("key")
	}
	if c.isOn("stage") || c.has("part") {
		c.drop("then") // publish runs them.
	}
	if verb == "verify" {
		c.dropUnaskedComparison()
	}
	if namesInput || !c.has("query") {
		c.drop("from", "query")
	}
	if c.has("from") {
		maps.DeleteFunc(c.settings, func(key string, _ []config.Setting) bool { return describesInput(c.verb.Flag(key)) })
	}
}

// dropUnaskedComparison keeps verify from running the query that loads a table, unless it is asked to.
func (c chosenSettings) dropUnaskedComparison() {
	if c.typed("from") || c.typed("query") || c.isOn("against-query") {
		c.drop("against")
		return
	}
	c.drop("from", "query")
	if !c.has("against") {
		c.drop("dedupe", "ignore-column")
	}
}
