package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/snapshot"
)

// defaultOf returns a new column's default in Iceberg's JSON form, or nil if it is to have none.
func (l *Layout) defaultOf(addition Addition, t iceberg.Type) (any, error) {
	if addition.Default == nil {
		return nil, nil
	}
	name := cell.Name(addition.Name)
	if l.Version < 3 {
		return nil, snapshot.Errorf(snapshot.ErrRefused, "--default %s: a default needs Iceberg format v3, and the table is in v%d", name, l.Version).
			WithHint("Upgrade the table with `onceberg alter TABLE --format-version 3`, which cannot be undone.")
	}
	value, err := l.parseDefault(*addition.Default, t)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "--default %s: onceberg gives no default to a column of type %s", name, cell.TypeName(t)).
			WithHint("Add the column without one.")
	} else if err != nil {
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "--default %s: %s is not a value of type %s", name, cell.Quote(*addition.Default), cell.TypeName(t))
	}
	return value, nil
}

func (l *Layout) parseDefault(text string, t iceberg.Type) (any, error) {
	switch t.(type) {
	case iceberg.Float32Type:
		return parseFinite(text, 32)
	case iceberg.Float64Type:
		return parseFinite(text, 64)
	}
	literal, spelled, err := l.ParseLiteral(text, t)
	switch literal := literal.(type) {
	case iceberg.BoolLiteral:
		return bool(literal), err
	case iceberg.Int32Literal, iceberg.Int64Literal:
		return json.Number(spelled), err
	}
	if timestamp, _ := column.TimestampOf(t); timestamp.Zoned {
		spelled = strings.TrimSuffix(spelled, "Z") + "+00:00"
	}
	return spelled, err
}

// parseFinite takes only the numbers that JSON has.
func parseFinite(text string, bits int) (any, error) {
	x, err := cell.ParseFloat(text, bits)
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil, cell.ErrRange
	}
	spelled := cell.FormatFloat(x, bits)
	if !strings.ContainsAny(spelled, ".e") {
		spelled += ".0" // Java takes a whole number for an integer, and refuses it.
	}
	return json.Number(spelled), err
}

// checkSameDefault refuses to take a column for the one that was to be added, if its earlier rows have another value.
func (l *Layout) checkSameDefault(field iceberg.NestedField, asked any) error {
	if stored, _ := l.parseDefault(fmt.Sprint(field.InitialDefault), field.Type); asked == nil || field.InitialDefault != nil && stored == asked {
		return nil
	}
	return snapshot.Errorf(snapshot.ErrInvalid, "--default: the table already has a column %s, which was not added with that default", cell.Name(field.Name)).
		WithHint("Only a new column can get one. To fill the column, use a merge.")
}
