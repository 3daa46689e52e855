package input

import (
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/format/arrowread"
	"github.com/onceberg/onceberg/internal/format/parquetread"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// unnamedIndex matches the column in which pandas or Dask saves an index that has no name.
var unnamedIndex = regexp.MustCompile(`^__(index_level_\d+|null_dask_index)__$`)

// review leaves out an unnamed index, and warns of whatever the file's metadata says and its values do not.
func (o *opener) review(c *columnar) {
	c.warnOfRangeIndex()
	var kept []int
	for i, field := range c.schema.Fields() {
		if !o.leavesOut(field) || c.schema.NumFields() == 1 {
			kept = append(kept, i)
			o.warnOfMeaning(c, field, field.Name, field)
			continue
		}
		flags := typeFlag(field, schema.TypeOf)
		if o.request.Schema != nil {
			flags += " --evolve"
		}
		c.warn(snapshot.Dropped, field.Name, "%s is a data frame's unnamed index, and is left out. To keep it, add %s.", field.Name, flags)
	}
	if len(kept) < c.schema.NumFields() {
		c.keep(kept)
	}
}

// leavesOut reports whether field is an index that nobody asked for. One of labels or times is data, where it can be added.
func (o *opener) leavesOut(field arrow.Field) bool {
	canAdd := o.request.Schema == nil || o.request.Evolve
	return unnamedIndex.MatchString(field.Name) && o.declared(field.Name).Type == nil && (arrow.IsInteger(field.Type.ID()) || !canAdd)
}

func (c *columnar) warnOfRangeIndex() {
	var pandas struct {
		Indexes []struct{ Kind, Name string } `json:"index_columns"`
	}
	text, _ := c.schema.Metadata().GetValue("pandas")
	_ = json.Unmarshal([]byte(text), &pandas) // An index that has a column is only a name here, and is passed over.
	for _, index := range pandas.Indexes {
		if index.Kind == "range" && index.Name != "" && !c.schema.HasField(index.Name) {
			c.warn(snapshot.Dropped, index.Name, "pandas saved the index %s as a range and not as a column, so it is left out. "+
				"Save the frame after reset_index(), or with index=False.", cell.Name(index.Name))
		}
	}
}

// warnOfMeaning warns of each field at or within field whose type says more than the values that are stored.
func (o *opener) warnOfMeaning(c *columnar, top arrow.Field, path string, field arrow.Field) {
	if o.lossy(top.Name) {
		return
	}
	plain := schema.Plain(field.Type)
	meaning, marked := field.Metadata.GetValue(parquetread.MeaningKey)
	switch extension := arrowread.ExtensionName(field); {
	case marked, extension == "arrow.uuid", extension == "arrow.json", extension == "arrow.bool8":
	case extension == "" && plain.ID() == arrow.DURATION:
		meaning = plain.String()
	case extension == "" && plain.ID() == arrow.STRUCT:
		meaning = sparkMeaning(plain.(*arrow.StructType))
	default:
		meaning = extension
	}
	switch zone := o.request.Zone; {
	case meaning == parquetread.Int96 && zone != nil && zone.String() != time.UTC.String():
		c.warn(snapshot.Guessed, path, "%s is stored as INT96, which names no zone, and is read as times in %s. Spark means UTC: have it write "+
			"with spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS. If they are local times, add %s.", cell.Name(path), zone, o.acceptFlag(top))
	case meaning != parquetread.Int96 && meaning != "":
		c.warn(snapshot.Guessed, path, "%s is of type %s, which Iceberg lacks, so only the values that stand for it are kept. "+
			"Convert it in the export, or accept those with %s.", cell.Name(path), cell.Quote(meaning), o.acceptFlag(top))
	default:
		if nested, ok := plain.(arrow.NestedType); ok {
			for _, child := range nested.Fields() {
				o.warnOfMeaning(c, top, path+"."+child.Name, child)
			}
		}
	}
}

// sparkMeaning returns the type that Spark has exported to Arrow as a struct, or "". It marks one of the struct's fields.
func sparkMeaning(t *arrow.StructType) string {
	for _, field := range t.Fields() {
		for _, meaning := range []string{"variant", "geometry", "geography"} {
			if mark, _ := field.Metadata.GetValue(meaning); mark == "true" {
				return meaning
			}
		}
	}
	return ""
}

// acceptFlag returns the flag that names a column with the type that it has anyway.
func (o *opener) acceptFlag(field arrow.Field) string {
	if declared := o.declared(field.Name); declared.Type != nil && declared.Type.ID() != arrow.NULL {
		return typeFlag(declared, schema.TypeOfForm)
	}
	return typeFlag(field, schema.TypeOf)
}

func typeFlag(field arrow.Field, typeOf func(arrow.Field) (iceberg.Type, error)) string {
	name := "TYPE"
	if t, err := typeOf(field); err == nil {
		name = cell.TypeName(t)
	}
	return suggest.TypeFlag(field.Name, name)
}

func (c *columnar) warn(code snapshot.WarningCode, column, format string, args ...any) {
	c.warnings = append(c.warnings, warn.Warning{Code: code, Column: column, Text: fmt.Sprintf(format, args...)})
}
