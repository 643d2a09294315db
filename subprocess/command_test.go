package subprocess_test

import (
	"encoding/json"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/subprocess"
)

func commands() map[string][]string {
	return map[string][]string{
		` ["a b", "", "\n"] `:     {"a b", "", "\n"},
		"\ufeffa\tb\r\n":          {"a", "b"},
		"a \\\r\n b\\\nc":         {"a", "bc"},
		`a '' "" b''c`:            {"a", "", "", "bc"},
		`a 'b "c" \' d\ e`:        {"a", `b "c" \`, "d e"},
		`a "\"\\\$\n'"`:           {"a", `"\$\n'`},
		`a $HOME ~ * | $(b); # c`: {"a", "$HOME", "~", "*", "|", "$(b);", "#", "c"},
		"'[' 日本\u00a0\xff":        {"[", "日本\u00a0\xff"},
	}
}

func TestCommandIsSplitAndNothingIsExpanded(t *testing.T) {
	for command, want := range commands() {
		if got, err := subprocess.ParseCommand(command); !slices.Equal(got, want) {
			t.Errorf("ParseCommand(%q) = %q, %v; want %q", command, got, err, want)
		}
	}
}

func TestBadCommandIsRefused(t *testing.T) {
	for command, blank := range map[string]bool{
		"": true, " \n": true, "[]": true, `[""]`: true, "'' a": true,
		"[": false, `["a"] b`: false, `["a", 1]`: false, `["a", null]`: false, "[\"\xff\"]": false, `["\u0000"]`: false,
		`a 'b`: false, `a "b\"`: false, `a \`: false, "a\x00": false,
	} {
		got, err := subprocess.ParseCommand(command)
		if got != nil || !errors.Is(err, backend.ErrInvalid) || errors.Is(err, subprocess.ErrNoCommand) != blank {
			t.Errorf("ParseCommand(%q) = %q, %v", command, got, err)
		}
	}
}

func TestQuotingAgreesWithSh(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := "x " + rapid.StringOfN(rapid.RuneFrom([]rune(`aé '"\`+"\t")), 0, 12, -1).Draw(t, "words") + "z"
		out, shErr := exec.Command("sh", "-c", `printf '%s\0' `+line).Output()
		got, err := subprocess.ParseCommand(line)
		if (err == nil) != (shErr == nil) || err == nil && strings.Join(got, "\x00")+"\x00" != string(out) {
			t.Errorf("%s: got %q, %v; sh gives %q, %v", line, got, err, out, shErr)
		}
	})
}

func FuzzParseCommand(f *testing.F) {
	for command := range commands() {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		argv, err := subprocess.ParseCommand(command)
		if err != nil {
			if !errors.Is(err, backend.ErrInvalid) {
				t.Fatalf("the error %v is not ErrInvalid", err)
			}
			return
		}
		var quoted string
		for _, word := range argv {
			quoted += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		forms := []string{quoted}
		if array, _ := json.Marshal(argv); utf8.ValidString(quoted) {
			forms = append(forms, string(array))
		}
		for _, form := range forms {
			if again, err := subprocess.ParseCommand(form); !slices.Equal(again, argv) {
				t.Errorf("%q, written as %q, came back as %q, %v", argv, form, again, err)
			}
		}
	})
}
