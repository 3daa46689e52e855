package input

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/snapshot"
)

// cast converts one file's column to the type in which it is delivered.
func (p *plan) cast(values arrow.Array, from, to arrow.Field, _ func(row int64, err error)) (arrow.Array, error) {
	return nil, snapshot.Errorf(snapshot.ErrRejected, "%q is %s here and %s in another file", from.Name, values.DataType(), to.Type)
}
