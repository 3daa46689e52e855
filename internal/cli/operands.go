package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// operandMark is what a parent puts before a table, a run ID or a file that starts with a dash, so that it is not
// taken for a flag. No argument from a shell can hold it.
const operandMark = "\x00"

// unmarkOperands changes args in place, which cobra then gives to the verb.
func unmarkOperands(_ *cobra.Command, args []string) {
	for i, arg := range args {
		args[i] = strings.TrimPrefix(arg, operandMark)
	}
}
