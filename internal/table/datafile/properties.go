package datafile

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/format/parquetwrite"
	"github.com/onceberg/onceberg/snapshot"
)

// The table properties that say how to write files.
const (
	codecKey          = "write.parquet.compression-codec"
	levelKey          = "write.parquet.compression-level"
	fileSizeKey       = "write.target-file-size-bytes"
	rowGroupSizeKey   = "write.parquet.row-group-size-bytes"
	pageSizeKey       = "write.parquet.page-size-bytes"
	dictionarySizeKey = "write.parquet.dict-size-bytes"
)

// ColumnKeys start the names of the properties that end in a column's name.
var ColumnKeys = []string{columnMetricsKey, bloomEnabledKey, bloomRateKey}

// unsupported says why we cannot write to a table that has one of these properties.
var unsupported = []struct{ key, reason string }{
	{"encryption.key-id", "onceberg does not encrypt data files"},
	{"write.location-provider.impl", "onceberg cannot run a Java class to place files"},
}

// settings is what a table's properties ask of its files.
type settings struct {
	format                 *parquetwrite.Format
	fileSize, rowGroupSize int64
	rowGroupSizeIsSet      bool
}

func newSettings(schema *iceberg.Schema, properties map[string]string, memory int64, sortedBy []parquetwrite.SortField) (settings, error) {
	for _, u := range unsupported {
		if properties[u.key] != "" {
			return settings{}, snapshot.Errorf(snapshot.ErrRefused, "the table has the property %s, and %s", u.key, u.reason).
				WithHint("Remove the property, or write this table with an engine that supports it.")
		}
	}
	codec, err := parseCodec(properties)
	if err != nil {
		return settings{}, err
	}
	// A row group is held in memory, so its default is below Iceberg's 128 MiB, to keep memory flat as days grow.
	s := settings{fileSize: 512 << 20, rowGroupSize: 24 << 20}
	var pageSize, dictionarySize int64
	for _, size := range []struct {
		key   string
		value *int64
	}{{fileSizeKey, &s.fileSize}, {rowGroupSizeKey, &s.rowGroupSize}, {pageSizeKey, &pageSize}, {dictionarySizeKey, &dictionarySize}} {
		if text, set := properties[size.key]; set {
			if *size.value, err = strconv.ParseInt(strings.TrimSpace(text), 10, 64); err != nil || *size.value <= 0 {
				return settings{}, badProperty(size.key, text, "a number of bytes above zero")
			}
		}
	}
	_, s.rowGroupSizeIsSet = properties[rowGroupSizeKey]
	blooms, err := bloomFilters(schema, properties)
	if err != nil {
		return settings{}, err
	}
	s.format, err = parquetwrite.NewFormat(schema, parquetwrite.Options{
		Codec: codec, PageSize: int(pageSize), DictionarySize: int(dictionarySize), Memory: memory, Blooms: blooms, SortedBy: sortedBy,
	})
	if err != nil {
		return settings{}, snapshot.Errorf(snapshot.ErrRefused, "%w", err).WithHint("Drop the column, or change its type.")
	}
	return s, nil
}

func parseCodec(properties map[string]string) (parquetwrite.Codec, error) {
	codec, ok := parquetwrite.NewCodec(cmp.Or(strings.TrimSpace(properties[codecKey]), "zstd"))
	if !ok {
		return codec, badProperty(codecKey, properties[codecKey], parquetwrite.CodecNames)
	}
	text := strings.TrimSpace(properties[levelKey])
	if text == "" {
		return codec, nil
	}
	level, err := strconv.Atoi(text)
	if err != nil {
		return codec, badProperty(levelKey, text, "a whole number")
	}
	if codec, err = codec.WithLevel(level); err != nil {
		return codec, badProperty(levelKey, text, "a level of the codec: "+err.Error())
	}
	return codec, nil
}

func boolProperty(properties map[string]string, key string, unset bool) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(properties[key])) {
	case "":
		return unset, nil
	case "true":
		return true, nil
	case "false":
		return false, nil
	}
	return false, badProperty(key, properties[key], "true or false")
}

func badProperty(key, value, wanted string) error {
	return snapshot.Errorf(snapshot.ErrRefused, "cannot write with the table property %.100q set to %.100q", key, value).
		WithHint("Set it to %s.", wanted)
}
