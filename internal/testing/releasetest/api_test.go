package releasetest

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/internal/cli"
)

// compareWithRecord fails for each recorded line that is no longer true, and for each fact that is not recorded.
func compareWithRecord(t *testing.T, path string, facts []string) {
	t.Helper()
	recorded := strings.Split(strings.TrimSpace(string(must(os.ReadFile(path)))), "\n")
	for _, line := range recorded {
		if !slices.Contains(facts, line) {
			t.Errorf("this was released, and must keep working: %s", line)
		}
	}
	for _, fact := range slices.Sorted(slices.Values(facts)) {
		if !slices.Contains(recorded, fact) {
			t.Errorf("add to %s: %s", path, fact)
		}
	}
}

func TestTheGoAPIOnlyGrows(t *testing.T) {
	const module = "github.com/onceberg/onceberg/"
	public := []string{module + "catalog", module + "postgres", module + "snapshot", module + "writer"}
	compiled := strings.Fields(string(must(exec.Command("go", append([]string{"list", "-json=false", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...).Output())))
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[slices.Index(compiled, path)+1])
	})
	var facts []string
	for _, path := range public {
		scope := must(packages.Import(path)).Scope()
		for _, name := range scope.Names() {
			if object := scope.Lookup(name); object.Exported() {
				facts = append(facts, describe(object)...)
			}
		}
	}
	compareWithRecord(t, "testdata/api.txt", facts)
}

// describe returns a line for an object, and one for each field and method, so that adding one changes no other line.
// An interface is one line, because a new method would break those who implement it.
func describe(object types.Object) []string {
	name := object.Pkg().Name() + "." + object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(object.Type()), object.Val().ExactString())}
	case *types.TypeName:
		return describeType(name, object.Type())
	default:
		return []string{name + " " + spell(object.Type())}
	}
}

func describeType(name string, t types.Type) (lines []string) {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		lines = append(lines, name+" type struct")
		for field := range fields.Fields() {
			if field.Embedded() && field.Exported() {
				lines = append(lines, name+" embeds "+spell(field.Type()))
			} else if field.Exported() {
				lines = append(lines, name+"."+field.Name()+" "+spell(field.Type()))
			}
		}
	} else {
		lines = append(lines, name+" type "+spell(t.Underlying()))
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, name+"."+method.Obj().Name()+" method "+spell(method.Type()))
		}
	}
	return lines
}

// spell leaves out the names of parameters, which no caller depends on.
func spell(t types.Type) string {
	if signature, ok := t.(*types.Signature); ok {
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var variables []*types.Var
			for variable := range tuple.Variables() {
				variables = append(variables, types.NewParam(token.NoPos, nil, "", variable.Type()))
			}
			return types.NewTuple(variables...)
		}
		t = types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	}
	return types.TypeString(t, (*types.Package).Name)
}

func TestVerbsAndFlagsOnlyGrow(t *testing.T) {
	var facts []string
	var walk func(*cobra.Command)
	walk = func(verb *cobra.Command) {
		facts = append(facts, verb.CommandPath())
		verb.LocalFlags().VisitAll(func(flag *pflag.Flag) { facts = append(facts, verb.CommandPath()+" --"+flag.Name) })
		for _, child := range verb.Commands() {
			walk(child)
		}
	}
	walk(cli.Commands())
	compareWithRecord(t, "testdata/flags.txt", facts)
}
