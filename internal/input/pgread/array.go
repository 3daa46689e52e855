package pgread

import (
	"encoding/binary"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/snapshot"
)

// An array is sent as its number of dimensions, a flag and an OID; then each dimension's length and first index; and then
// each element's size and bytes.
const (
	arrayHeader   = 12
	dimensionSize = 8
)

// arrayShape returns lists of the target's depth.
func arrayShape(to target, element *shape) *shape {
	lists := element
	for range to.depth {
		lists = &shape{Type: listOf(lists.Type, 1), element: lists}
	}
	lists.decode = func(d *decoder, value []byte) error {
		if len(value) < arrayHeader {
			return errMalformed
		}
		depth := int(binary.BigEndian.Uint32(value))
		end := arrayHeader + depth*dimensionSize
		switch {
		case depth == 0:
			return nil
		case end > len(value):
			return errMalformed
		case depth != to.depth:
			return wrongDepth(to, element.Type, depth)
		}
		dimensions := value[arrayHeader:end]
		for at := 0; at < len(dimensions); at += dimensionSize {
			d.lostBounds = d.lostBounds || binary.BigEndian.Uint32(dimensions[at+4:]) != 1
		}
		_, err := addElements(d.element, dimensions, value[end:])
		return err
	}
	return lists
}

// addElements adds the elements of the first of the dimensions, and returns the bytes that are left.
func addElements(d *decoder, dimensions, rest []byte) (_ []byte, err error) {
	inner := dimensions[dimensionSize:]
	for range binary.BigEndian.Uint32(dimensions) {
		if len(inner) > 0 {
			rest, err = addElements(d.element, inner, rest)
			d.endRow()
		} else {
			rest, err = addElement(d, rest)
		}
		if err != nil {
			return nil, err
		}
	}
	return rest, nil
}

func addElement(d *decoder, rest []byte) ([]byte, error) {
	if len(rest) < 4 {
		return nil, errMalformed
	}
	size := int(int32(binary.BigEndian.Uint32(rest)))
	rest = rest[4:]
	switch {
	case size < 0:
		return rest, d.add(nil)
	case size > len(rest):
		return nil, errMalformed
	}
	return rest[size:], d.add(rest[:size])
}

func wrongDepth(to target, element iceberg.Type, depth int) error {
	err := snapshot.Errorf(snapshot.ErrRejected, "a %d-dimensional array, and the column holds %d-dimensional ones", depth, to.depth)
	if to.stored {
		return err.WithHint("Reshape it in the query. A new table can keep arrays of any shape as text, with %s.", to.flag("string"))
	}
	to.depth = depth
	return err.WithHint("If all its arrays are like that, add %s. To keep any shape as text, add %s.", to.flagFor(element), to.flag("string"))
}
