package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/cli/config"
)

// configuredKey is the annotation of a flag whose value came from the file.
const configuredKey = "configured"

func isConfigured(cmd *cobra.Command, flag string) bool {
	return len(cmd.Flag(flag).Annotations[configuredKey]) > 0
}

// readConfig reads the named file, or the usual one, and checks every key in it, whichever table or verb is wanted.
func readConfig(root *cobra.Command, path string) (*config.File, error) {
	if path == "" {
		path = config.DefaultName
	}
	file, err := config.Read(path)
	if err != nil {
		return nil, err
	}
	settings := slices.Clone(file.Defaults)
	for _, table := range file.Tables {
		settings = append(settings, table.Settings...)
	}
	allowed := map[string]bool{}
	findKeys(root, allowed)
	for _, setting := range settings {
		if !allowed[setting.Key] {
			return nil, badKey(file, setting, allowed)
		}
	}
	return file, nil
}

// findKeys notes, for every flag of cmd and its verbs, whether any verb takes it from the file.
func findKeys(cmd *cobra.Command, allowed map[string]bool) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		onTable := cmd.Flag("config") != nil || flag.Name == "verbose"
		allowed[flag.Name] = allowed[flag.Name] || onTable && !flag.Hidden && takesFromFile(cmd, flag)
	})
	for _, verb := range cmd.Commands() {
		findKeys(verb, allowed)
	}
}

func badKey(file *config.File, setting config.Setting, allowed map[string]bool) error {
	if _, isFlag := allowed[setting.Key]; isFlag {
		return file.Errorf(setting.Line, fmt.Sprintf("Remove it, and give --%s on the command line when you mean it.", setting.Key),
			"%s cannot be one of a table's usual flags", setting.Key)
	}
	maps.DeleteFunc(allowed, func(_ string, ok bool) bool { return !ok })
	hint := "A key is a flag's name, without its dashes. `onceberg write --help` lists most."
	if meant, ok := closest(strings.TrimLeft(setting.Key, "-"), slices.Sorted(maps.Keys(allowed))); ok {
		hint = fmt.Sprintf("Did you mean %s?", meant)
	}
	if setting.Key == "table" {
		hint = "Each table has its own, below its short name."
	}
	return file.Errorf(setting.Line, hint, "unknown key %.80q", config.Shown(setting.Key))
}

func (a *app) noteUnreadConfig(table, configPath string) {
	if configPath != "" && !config.IsBareName(table) {
		a.note("%s is not read, because the table is not named by a short name", configPath)
	}
}

func shortWords(name, configPath string) string {
	if configPath == "" {
		return suggest.Word(name)
	}
	return suggest.Word(name) + " --config " + suggest.Word(configPath)
}

// lookUpTable returns what TABLE stands for. For a short name it gives cmd the table's flags.
func lookUpTable(cmd *cobra.Command, args []string, configPath string) (string, error) {
	if !config.IsBareName(args[0]) {
		return args[0], nil
	}
	file, err := readConfig(cmd.Root(), configPath)
	if errors.Is(err, fs.ErrNotExist) && configPath == "" {
		return args[0], nil // Opening it says what a table's name looks like.
	}
	if err != nil {
		return "", err
	}
	var names []string
	for _, table := range file.Tables {
		if table.Name == args[0] {
			return table.Location, configure(cmd, file, table, len(args) > 1 || cmd.ArgsLenAtDash() > 0)
		}
		names = append(names, table.Name)
	}
	hint := fmt.Sprintf("It has %s. For a folder, write %s.", some(names), suggest.Word("./"+args[0]))
	if meant, ok := closest(args[0], names); ok {
		hint = fmt.Sprintf("Did you mean %s?", meant)
	}
	return "", usage(hint, "%s has no table %.80q", file.Path, args[0])
}

// configure sets the flags that the file gives a table. namesInput says that the command line has files or a command.
func configure(cmd *cobra.Command, file *config.File, table config.Table, namesInput bool) error {
	chosen := chooseSettings(cmd, table.Settings, defaultsFor(table, file.Defaults))
	chosen.dropUnusable(namesInput)
	for _, key := range slices.Sorted(maps.Keys(chosen.settings)) {
		for _, setting := range chosen.settings[key] {
			if err := setFlag(cmd, file, setting); err != nil {
				return err
			}
		}
	}
	return nil
}

func setFlag(cmd *cobra.Command, file *config.File, setting config.Setting) error {
	flag := cmd.Flag(setting.Key)
	switch {
	case setting.IsMap && !takesPairs(flag):
		return file.Errorf(setting.Line, "Give it text, in single quotes if that starts with {.", "%s cannot be a map", setting.Key)
	case len(setting.Values) > 1 && !isRepeatable(flag):
		return file.Errorf(setting.Line, "Give it one value.", "%s cannot be a list", setting.Key)
	}
	values := slices.DeleteFunc(slices.Clone(setting.Values), func(value string) bool {
		named, ok := flag.Value.(namedValues)
		return ok && named.has(value)
	})
	for _, value := range values {
		err := cmd.Flags().Set(setting.Key, asTyped(file, flag, value))
		if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
			problem, hint := describeBadValue(bad)
			if flag.Value.Type() == "bool" {
				hint = "Write true or false."
			}
			return file.Errorf(setting.Line, hint, "%s %s", setting.Key, problem)
		}
	}
	return cmd.Flags().SetAnnotation(setting.Key, configuredKey, []string{file.Path})
}

func takesPairs(flag *pflag.Flag) bool {
	placeholder, _ := pflag.UnquoteUsage(flag)
	return strings.Contains(flag.Value.Type()+placeholder, "=")
}

func isRepeatable(flag *pflag.Flag) bool {
	_, isSlice := flag.Value.(pflag.SliceValue)
	return isSlice || takesPairs(flag) || strings.HasSuffix(flag.Value.Type(), "...")
}

// switchWords are YAML's other spellings of true and false.
var switchWords = map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}

// asTyped returns a value of the file as it would be typed in the current folder.
func asTyped(file *config.File, flag *pflag.Flag, value string) string {
	const sqlite = "sqlite:///"
	placeholder, _ := pflag.UnquoteUsage(flag)
	word, isWord := switchWords[strings.ToLower(value)]
	switch {
	case flag.Value.Type() == "bool" && isWord:
		return word
	case placeholder == "FILE" || flag.Name == "warehouse" && strings.ContainsAny(value, "/."):
		return file.Resolve(value)
	case flag.Name == "catalog" && strings.HasPrefix(value, sqlite):
		return sqlite + file.Resolve(strings.TrimPrefix(value, sqlite))
	case flag.Name == "audit":
		return inFolder(file.Folder(), value)
	case flag.Name == "then" && strings.Contains(value, "="):
		name, line, _ := strings.Cut(value, "=")
		return name + "=" + inFolder(file.Folder(), line)
	}
	return value
}

// inFolder returns a line of shell that runs in a folder, so that its paths too are relative to the file.
func inFolder(folder, line string) string {
	if folder == "" || strings.TrimSpace(line) == "" {
		return line
	}
	return "cd " + suggest.Word(folder) + " || exit\n" + line
}
