package shell

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// checkVariable refuses to assign a variable that a shell or a program might obey, such as PATH.
// By custom those have capital letters only, apart from a few of zsh's.
func checkVariable(name string) error {
	const common = "BASE BRANCH COMMIT COUNT DIR FILE FILES HASH HEAD MB MERGE_BASE RANGE REF REPO REV ROOT SHA"
	const zsh = "aliases argv cdpath commands fignore fpath functions histchars mailpath manpath module_path options path prompt psvar status watch"
	switch {
	case !syntax.ValidName(name), listed(zsh, name), strings.HasSuffix(name, "_functions"):
	case len(name) == 1, name != strings.ToUpper(name), listed(common, name):
		return nil
	}
	return fmt.Errorf("the variable %s could change what commands do; use another name, in lower case", brief(name))
}

// listed says whether name is one of the words of list.
func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

// assignedOnce returns what is known of the variables that the line gives values in just one place.
func assignedOnce(line string, file *syntax.File) map[string]Word {
	values, places := map[string]Word{}, map[string]int{}
	reads := false
	assign := func(name *syntax.Lit, words ...*syntax.Word) {
		var value Word
		for _, word := range newWords(line, words, nil) {
			value.dashed = value.dashed || word.dashed
			value.spaced = value.spaced || word.spaced
			value.several = value.several || word.several
		}
		values[name.Value] = value
		places[name.Value]++
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				assign(node.Name, node.Value)
			}
		case *syntax.WordIter:
			assign(node.Name, node.Items...)
			if !node.InPos.IsValid() {
				places[node.Name.Value]++ // it takes the shell's own arguments
			}
		case *syntax.Word:
			// However it is spelled or wrapped, read could assign any of them.
			reads = reads || newWord(line, node, nil).is("read")
		}
		return true
	})
	for name := range values {
		// The shell sets _ after every command.
		if reads || places[name] > 1 || name == "_" {
			delete(values, name)
		}
	}
	return values
}
