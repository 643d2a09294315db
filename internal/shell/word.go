package shell

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Word is what can be known of one word of a command before the shell expands it.
type Word struct {
	// Text is the word's value if it is Exact. Otherwise it is the part before the first expansion.
	Text string
	// Exact says that the word holds no expansion.
	Exact bool

	source string
	// several says that the word may become more than one argument, or none.
	several bool
	// dashed says that an argument which it becomes may begin with a dash.
	dashed bool
	// spaced says that an argument may hold a space or a wildcard, and so would expand again.
	spaced bool
	// numeric says that the word is one expansion, which gives a number or nothing.
	numeric bool
}

func (w Word) is(values ...string) bool { return w.Exact && slices.Contains(values, w.Text) }

// anyArguments stands for the arguments that a command such as xargs adds.
func anyArguments(source string) Word {
	return Word{source: source, several: true, dashed: true, spaced: true}
}

// mayBeOption is the reason to refuse a word that is dashed and not exact.
func (w Word) mayBeOption() error {
	return fmt.Errorf("%s could expand to an option; write the value out, begin a wildcard with ./, or put -- before it", brief(w.source))
}

func newWords(line string, words []*syntax.Word, variables map[string]Word) []Word {
	all := make([]Word, len(words))
	for i, word := range words {
		all[i] = newWord(line, word, variables)
	}
	return all
}

func newWord(line string, word *syntax.Word, variables map[string]Word) Word {
	b := wordBuilder{variables: variables, word: Word{Exact: true, source: source(line, word)}}
	// The split is made in a copy, as the walk must not meet the nodes that it adds.
	split := syntax.Word{Parts: slices.Clone(word.Parts)}
	syntax.SplitBraces(&split)
	b.addParts(split.Parts, false)
	b.word.Text = b.text.String()
	return b.word
}

// A wordBuilder reads the parts of a word from left to right.
type wordBuilder struct {
	variables map[string]Word
	word      Word
	text      strings.Builder
	// begun says that the parts so far cannot all be empty, so the first character is decided.
	begun bool
}

func (b *wordBuilder) addParts(parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.addLiteral(part.Value, quoted)
		case *syntax.SglQuoted:
			text, _ := singleQuoted(part) // the checker refuses the others
			b.addText(text)
		case *syntax.DblQuoted:
			b.addParts(part.Parts, true)
		case *syntax.BraceExp:
			b.addBraces(part)
		case *syntax.ProcSubst:
			b.addValue(Word{}, true) // it is a path under /dev
			b.begun = true
		case *syntax.ParamExp:
			b.addParameter(part, quoted)
		case *syntax.CmdSubst:
			b.addValue(outputOf(part), quoted)
		default:
			b.addValue(anyArguments(""), quoted)
		}
	}
}

func (b *wordBuilder) addText(text string) {
	if text == "" {
		return
	}
	b.word.dashed = b.word.dashed || !b.begun && text[0] == '-'
	b.word.spaced = b.word.spaced || strings.ContainsAny(text, " \t\n*?[(")
	b.word.numeric = false
	b.begun = true
	if b.word.Exact {
		b.text.WriteString(text)
	}
}

// addLiteral removes backslashes, and finds wildcards and a leading tilde.
func (b *wordBuilder) addLiteral(text string, quoted bool) {
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case char == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0):
			i++
		case quoted:
		case char == '*', char == '?', char == '[' && b.word.source != "[":
			b.word.dashed = b.word.dashed || !b.begun
			b.word.Exact, b.word.several = false, true
		case char == '~' && !b.begun:
			b.word.Exact, b.word.spaced = false, true
		}
		b.addText(text[i : i+1])
	}
}

func (b *wordBuilder) addBraces(braces *syntax.BraceExp) {
	b.word.Exact, b.word.several = false, true
	begun := b.begun
	for _, choice := range braces.Elems {
		b.addParts(choice.Parts, false)
		b.begun = begun // the next choice begins at the same place, and any choice may be empty
	}
}

func (b *wordBuilder) addParameter(p *syntax.ParamExp, quoted bool) {
	value := anyArguments("")
	if p.Param != nil {
		if known, ok := b.variable(p.Param.Value); ok && p.Exp == nil && p.Repl == nil {
			value = known
			quoted = quoted || p.Param.Value == "?" // $? is always one word
		}
		quoted = quoted && p.Param.Value != "@" // "$@" is several words even so
	}
	b.addValue(value, quoted)
}

// variable returns what is known of a variable's value. A line may not assign those that are named here.
func (b *wordBuilder) variable(name string) (value Word, ok bool) {
	switch name {
	case "?":
		return Word{numeric: true}, true
	case "HOME", "PWD":
		return absolutePath(), true
	}
	value, ok = b.variables[name]
	return value, ok
}

// addValue adds an expansion, which may always turn out to be empty.
func (b *wordBuilder) addValue(value Word, quoted bool) {
	b.word.numeric = value.numeric && b.word.Exact && !b.begun
	b.word.Exact = false
	b.word.several = b.word.several || !quoted
	b.word.spaced = b.word.spaced || value.spaced
	b.word.dashed = b.word.dashed || value.dashed && !b.begun || value.spaced && !quoted
	if !quoted && value.several {
		b.begun = false // what follows may begin an argument of its own
	}
}

// singleQuoted returns the text of '...', or of $'...' if that has no escapes but \t, \n and \r.
func singleQuoted(q *syntax.SglQuoted) (text string, ok bool) {
	if !q.Dollar {
		return q.Value, true
	}
	text = strings.NewReplacer(`\t`, "\t", `\n`, "\n", `\r`, "\r").Replace(q.Value)
	return text, !strings.Contains(text, `\`)
}
