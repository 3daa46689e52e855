package alter

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Properties is the changes to a table's properties.
type Properties struct {
	Set   map[string]string
	Unset []string
}

var secretKey = regexp.MustCompile(`(?i)secret|password|credential|(^|[._-])(token|sas-token|access-key|account-key|connection-string)($|[._-])`)

// CheckKeys refuses the properties that an alter may not touch.
func (s Spec) CheckKeys() error {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(s.Set)), s.Unset) {
		_, set := s.Set[key]
		perColumn := slices.ContainsFunc(datafile.ColumnKeys, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		switch reason := schema.Reserved(key); {
		case reason != "":
			return snapshot.Errorf(snapshot.ErrRefused, "the property %s cannot be changed: %s", cell.Quote(key), reason).WithHint("Leave it out.")
		case set && slices.Contains(s.Unset, key):
			return snapshot.Errorf(snapshot.ErrInvalid, "the property %s is both set and unset", cell.Quote(key)).WithHint("Choose one.")
		case set && !perColumn && secretKey.MatchString(key):
			return snapshot.Errorf(snapshot.ErrRefused, "the property %s looks like a credential, which every reader of the table would see", cell.Quote(key)).
				WithHint("Give it to each command with --property, or in the environment.")
		}
	}
	return nil
}

// propertiesOf returns what is asked for and not so yet. A column's own settings follow it when it is renamed or dropped.
func propertiesOf(current *view.View, spec Spec, altered schema.Altered) Properties {
	wanted := maps.Clone(current.Properties)
	if wanted == nil {
		wanted = map[string]string{}
	}
	for _, prefix := range datafile.ColumnKeys {
		for _, field := range altered.Dropped {
			delete(wanted, prefix+field.Name)
		}
		for _, renamed := range altered.Renamed {
			if value, set := wanted[prefix+renamed.From.Name]; set {
				delete(wanted, prefix+renamed.From.Name)
				wanted[prefix+renamed.To.Name] = value
			}
		}
	}
	maps.Copy(wanted, spec.Set)
	for _, key := range spec.Unset {
		delete(wanted, key)
	}
	changes := Properties{Set: maps.Clone(wanted)}
	for _, key := range slices.Sorted(maps.Keys(current.Properties)) {
		if value, stays := wanted[key]; !stays {
			changes.Unset = append(changes.Unset, key)
		} else if value == current.Properties[key] {
			delete(changes.Set, key)
		}
	}
	return changes
}

func (p Properties) addTo(txn *commit.Txn) {
	for key, value := range p.Set {
		txn.SetProperty(key, value)
	}
	if len(p.Unset) > 0 {
		txn.Update(table.NewRemovePropertiesUpdate(p.Unset))
	}
}

// appliedTo returns the view with these properties.
func (p Properties) appliedTo(current *view.View) *view.View {
	after := *current
	after.Properties = map[string]string{}
	maps.Copy(after.Properties, current.Properties)
	maps.Copy(after.Properties, p.Set)
	for _, key := range p.Unset {
		delete(after.Properties, key)
	}
	return &after
}

// checkWritable refuses an alter after which no run could write a file, unless none can now.
func (r Result) checkWritable(ctx context.Context, current *view.View) error {
	try := func(of *view.View, layout *schema.Layout) error {
		writer, err := datafile.NewWriter(ctx, rewrite.FileOptions(of, layout, "", 0))
		if err == nil {
			writer.Abort()
		}
		return err
	}
	if err := try(r.appliedTo(current), r.Layout); err != nil && try(current, current.Layout) == nil {
		return err
	}
	return nil
}
