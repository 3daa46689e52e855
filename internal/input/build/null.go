package build

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/input/record"
)

// nullNode builds a column of the type unknown, in which no cell was seen to have a value.
type nullNode struct {
	c    *Context
	rows int
}

var errHasValue = &scalar.Problem{Reason: "is not null, as the column's other cells are", Hint: "Fix the value."}

func (n *nullNode) add(v record.Value) error {
	if !n.c.Rules.IsNull(scalar.Trim(v.Text)) {
		return errHasValue
	}
	n.addNull()
	return nil
}

func (n *nullNode) addNull()                           { n.rows++ }
func (n *nullNode) addPlain([]byte, []record.Span) int { return 0 }
func (n *nullNode) length() int                        { return n.rows }
func (n *nullNode) isNull(int) bool                    { return true }
func (n *nullNode) reserve(int)                        {}
func (n *nullNode) truncate(rows int)                  { n.rows = rows }

func (n *nullNode) finish() arrow.ArrayData {
	data := array.NewData(arrow.Null, n.rows, []*memory.Buffer{nil}, nil, n.rows, 0)
	n.rows = 0
	return data
}
