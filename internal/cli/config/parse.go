package config

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/onceberg/onceberg/internal/input/charset"
)

const (
	locationKey = "table"
	mergeTag    = "!!merge"
	quoteIt     = "Put the value in single quotes."
	example     = "It has `tables:`, below that each table's short name, and below that `table:` and the usual flags."
)

func (f *File) parse(content []byte) error {
	root, err := f.document(content)
	if err != nil {
		return err
	}
	sections, err := f.entries(root, "the file")
	if err != nil {
		return err
	}
	for _, section := range sections {
		switch section.key {
		case "defaults":
			f.Defaults, err = f.settings(section.value, "defaults")
		case "tables":
			err = f.parseTables(section.value)
		default:
			err = f.Errorf(section.line, "The top level has only defaults and tables.", "unknown key %.80q", Shown(section.key))
		}
		if err != nil {
			return err
		}
	}
	if len(f.Tables) == 0 {
		return f.Errorf(0, example, "the file names no table")
	}
	return nil
}

// Shown cuts a key where a value would begin, since a line that lacks a space may have run its password into its key.
func Shown(key string) string { return key[:strings.IndexAny(key+":", ":=")] }

// anchorName matches the one part of the parser's messages that quotes the file, where it may be a password.
var anchorName = regexp.MustCompile(`anchor '.*'`)

func (f *File) document(content []byte) (*yaml.Node, error) {
	guessed := false
	text, err := io.ReadAll(charset.NewReader(bufio.NewReader(bytes.NewReader(content)), "", func() { guessed = true }))
	if err != nil || guessed {
		return nil, f.Errorf(0, "Save it as UTF-8.", "the file is not valid UTF-8 or UTF-16")
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err = decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return nil, f.Errorf(0, example, "the file names no table")
	}
	for err == nil {
		err = decoder.Decode(&second)
		if err == nil && !isAbsent(second.Content[0]) {
			return nil, f.Errorf(second.Line, "Remove the line of dashes, and list every table under one `tables:`.", "a second document begins")
		}
	}
	if !errors.Is(err, io.EOF) {
		problem := anchorName.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "anchor")
		return nil, f.Errorf(0, "Indent with spaces, not tabs. Put single quotes around a value that has `: ` in it or starts with a sign such as { or *.",
			"not valid YAML: %s", problem)
	}
	return first.Content[0], nil
}

// entry is one key of a YAML map.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

func follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// isAbsent reports whether nothing at all was typed. NULL and ~ are text, like any other value.
func isAbsent(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" && node.Style == 0
}

// entries returns a map's own entries, and then those that it takes from others with <<.
func (f *File) entries(node *yaml.Node, what string, within ...*yaml.Node) (all []entry, err error) {
	node = follow(node)
	switch {
	case isAbsent(node):
		return nil, nil
	case node.Kind != yaml.MappingNode:
		return nil, f.Errorf(node.Line, "Write `KEY: VALUE` on each line, with a space after the colon. "+example, "%s is not a map of keys", what)
	case slices.Contains(within, node):
		return nil, f.Errorf(node.Line, "Remove the alias.", "%s includes itself", what)
	}
	has := func(key string) bool { return slices.ContainsFunc(all, func(e entry) bool { return e.key == key }) }
	var merged []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := follow(pair[0]), follow(pair[1])
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, f.Errorf(key.Line, quoteIt, "a key of %s is not text", what)
		case key.Tag == mergeTag && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == mergeTag:
			merged = append(merged, value)
		case has(key.Value):
			return nil, f.Errorf(key.Line, "Give it once. Several values go in a list.", "%s has %.80q twice", what, Shown(key.Value))
		default:
			all = append(all, entry{key.Value, key.Line, value})
		}
	}
	for _, other := range merged {
		inherited, err := f.entries(other, what, append(within, node)...)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(inherited, func(e entry) bool { return has(e.key) })...)
	}
	return all, nil
}

func (f *File) parseTables(node *yaml.Node) error {
	tables, err := f.entries(node, "tables")
	if err != nil {
		return err
	}
	for _, e := range tables {
		table, err := f.parseTable(e)
		if err != nil {
			return err
		}
		f.Tables = append(f.Tables, table)
	}
	return nil
}

func (f *File) parseTable(e entry) (Table, error) {
	const where = "Below the name, write `table:` and a path, a URL or NAMESPACE.TABLE."
	if !IsBareName(e.key) || strings.HasPrefix(e.key, "-") {
		return Table{}, f.Errorf(e.line, "Choose a name with no slash, dot or leading dash. "+where, "%.80q cannot be a short name", Shown(e.key))
	}
	settings, err := f.settings(e.value, e.key)
	if err != nil {
		return Table{}, err
	}
	i := slices.IndexFunc(settings, func(s Setting) bool { return s.Key == locationKey })
	if i < 0 || len(settings[i].Values) != 1 || settings[i].IsMap || settings[i].Values[0] == "" {
		return Table{}, f.Errorf(e.line, where, "%s does not say where its table is", e.key)
	}
	location := settings[i].Values[0]
	if strings.Contains(location, "/") {
		location = f.Resolve(location)
	}
	return Table{Name: e.key, Location: location, Settings: slices.Delete(settings, i, i+1)}, nil
}

func (f *File) settings(node *yaml.Node, what string) ([]Setting, error) {
	entries, err := f.entries(node, what)
	if err != nil {
		return nil, err
	}
	settings := make([]Setting, len(entries))
	for i, e := range entries {
		values, err := f.values(e)
		if err != nil {
			return nil, err
		}
		settings[i] = Setting{Key: e.key, Line: e.line, Values: values, IsMap: e.value.Kind == yaml.MappingNode}
	}
	return settings, nil
}

func (f *File) values(e entry) (values []string, err error) {
	var items []entry
	switch {
	case e.value.Kind == yaml.MappingNode:
		items, err = f.entries(e.value, Shown(e.key))
	case e.value.Kind == yaml.SequenceNode:
		for _, item := range e.value.Content {
			items = append(items, entry{value: follow(item)})
		}
	case !isAbsent(e.value):
		items = []entry{{value: e.value}}
	}
	for _, item := range items {
		if err := f.checkText(item.value, Shown(e.key)); err != nil {
			return nil, err
		}
		if e.value.Kind == yaml.MappingNode {
			item.key += "="
		}
		values = append(values, item.key+item.value.Value)
	}
	return values, err
}

func (f *File) checkText(node *yaml.Node, key string) error {
	switch {
	case node.Kind != yaml.ScalarNode:
		return f.Errorf(node.Line, quoteIt, "a value of %s is not text", key)
	case isAbsent(node):
		return f.Errorf(node.Line, "Within brackets or braces, put single quotes around a value that has a comma, or that starts with {.",
			"an entry of %s has no value", key)
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str":
		return f.Errorf(node.Line, quoteIt, "a value of %s starts with !, which YAML takes for a tag", key)
	}
	return nil
}
