package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/snapshot"
)

// partitionSpec returns the day's partition, and below it those of --partition-by.
func (d *draft) partitionSpec(partitionBy []string) (iceberg.PartitionSpec, error) {
	var fields []iceberg.PartitionField
	add := func(p partition, name string) {
		for slices.ContainsFunc(fields, func(f iceberg.PartitionField) bool { return f.Name == name }) {
			name = d.freeName(name + "_" + strconv.Itoa(len(fields)))
		}
		fields = append(fields, iceberg.PartitionField{
			SourceIDs: []int{p.source.ID}, FieldID: iceberg.PartitionDataIDStart + len(fields), Name: name, Transform: p.transform,
		})
	}
	switch {
	case d.day.ID != 0:
		add(partition{d.day, iceberg.IdentityTransform{}}, d.day.Name)
	case column.Fold(d.date.Name) == dateName:
		add(partition{d.date, iceberg.IdentityTransform{}}, dateName)
	case d.date.ID != 0:
		add(partition{d.date, iceberg.IdentityTransform{}}, d.freeName(dateName, "date_day"))
	}
	all := indexColumns(d.fields)
	for _, text := range partitionBy {
		p, err := parsePartition(text, all, "input")
		if err != nil {
			return iceberg.PartitionSpec{}, err
		}
		if slices.ContainsFunc(fields, p.matches) {
			continue
		}
		switch p.transform.(type) {
		case iceberg.BucketTransform:
			add(p, d.freeName(p.source.Name+"_bucket"))
		case iceberg.TruncateTransform:
			add(p, d.freeName(p.source.Name+"_trunc"))
		default:
			add(p, p.source.Name)
		}
	}
	return iceberg.NewPartitionSpec(fields...), nil
}

// partition is one value of --partition-by.
type partition struct {
	source    iceberg.NestedField
	transform iceberg.Transform
}

func (p partition) matches(field iceberg.PartitionField) bool {
	return field.SourceID() == p.source.ID && field.Transform.Equals(p.transform)
}

func parsePartition(text string, all columns, owner string) (partition, error) {
	name := text
	transform := iceberg.Transform(iceberg.IdentityTransform{})
	if all.find(text) == nil && strings.Contains(text, "(") {
		if name, transform = parseTransform(text); transform == nil {
			return partition{}, snapshot.Errorf(snapshot.ErrInvalid, "--partition-by %s is neither a column nor a transform of one", cell.Quote(text)).
				WithHint("Write COL, bucket(N,COL) or truncate(N,COL), with N above 0. The day's partition comes from --date-column.")
		}
	}
	source, err := all.need("partition-by", name, owner)
	if err != nil {
		return partition{}, err
	}
	if !transform.CanTransform(source.Type) || Is[iceberg.UnknownType](source.Type) {
		return partition{}, snapshot.Errorf(snapshot.ErrInvalid, "--partition-by %s does not work on a column of type %s",
			cell.Quote(text), cell.TypeName(source.Type))
	}
	return partition{*source, transform}, nil
}

// parseTransform reads bucket(N,COL) or truncate(N,COL), or the same with N last as Trino has it. Else it returns nil.
func parseTransform(text string) (string, iceberg.Transform) {
	function, arguments, _ := strings.Cut(strings.TrimSpace(text), "(")
	arguments, closed := strings.CutSuffix(arguments, ")")
	size, name, _ := strings.Cut(arguments, ",")
	n, err := strconv.ParseInt(strings.TrimSpace(size), 10, 32)
	if err != nil {
		size, name = name, size
		n, err = strconv.ParseInt(strings.TrimSpace(size), 10, 32)
	}
	if err != nil || !closed || n < 1 {
		return "", nil
	}
	name = strings.TrimSpace(name)
	switch column.Fold(function) {
	case "bucket":
		return name, iceberg.BucketTransform{NumBuckets: int(n)}
	case "truncate":
		return name, iceberg.TruncateTransform{Width: int(n)}
	}
	return "", nil
}

// PartitionFields returns the fields of spec, which may be nil.
func PartitionFields(spec *iceberg.PartitionSpec) []iceberg.PartitionField {
	if spec == nil {
		return nil
	}
	fields := make([]iceberg.PartitionField, spec.NumFields())
	for i := range fields {
		fields[i] = spec.Field(i)
	}
	return fields
}

// KeepsTime reports whether a partition value stands for one stretch of time.
func KeepsTime(transform iceberg.Transform) bool {
	switch transform.(type) {
	case iceberg.IdentityTransform, iceberg.YearTransform, iceberg.MonthTransform, iceberg.DayTransform, iceberg.HourTransform:
		return true
	}
	return false
}
