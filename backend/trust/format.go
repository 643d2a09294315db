package trust

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/tailscale/hujson"
)

// parse returns the settings in text. It refuses what an agent might read in another way than we do.
func (f Format) parse(text string) (map[string]any, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	if f == Markdown {
		return parseFrontMatter(text)
	}
	if err := checkLineEnds(text); err != nil {
		return nil, err
	}
	switch f {
	case JSON:
		return parseJSON(text)
	case TOML:
		var settings map[string]any
		_, err := toml.Decode(text, &settings)
		if parseErr, ok := errors.AsType[toml.ParseError](err); ok {
			// The parser's own message may quote a secret.
			return nil, fmt.Errorf("line %d is not valid TOML", parseErr.Position.Line)
		}
		return settings, err
	default:
		return parseEnv(text)
	}
}

// checkLineEnds refuses the characters that end a comment for some parsers and not for others.
func checkLineEnds(text string) error {
	if at := strings.IndexAny(text, "\r\u0085\u2028\u2029"); at >= 0 {
		return fmt.Errorf("line %d has an unusual line end", strings.Count(text[:at], "\n")+1)
	}
	return nil
}

func parseJSON(text string) (map[string]any, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	// The parser wants a line end after a comment on the last line.
	standard, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return nil, errors.New("it is not valid JSON")
	}
	var settings map[string]any
	if json.Unmarshal(standard, &settings) != nil {
		return nil, errors.New("it is not a JSON object")
	}
	return settings, nil
}

var envLine = regexp.MustCompile(`^(?:export\s+)?([\w.-]+)\s*[=:]\s*(.*)`)

// parseEnv takes every line by itself. So the later lines of a quoted value are taken for
// settings too, or refused, and no difference in the reading of quotes can hide a name.
func parseEnv(text string) (map[string]any, error) {
	settings := map[string]any{}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		found := envLine.FindStringSubmatch(line)
		if found == nil {
			return nil, fmt.Errorf("line %d is not of the form NAME=value", i+1)
		}
		settings[found[1]] = found[2]
	}
	return settings, nil
}

var (
	frontMatterKey = regexp.MustCompile(`^["']?([\pL\pN_][^"':\\]*?)["']?\s*:(.*)`)
	// continuation matches a line that is taken for part of the value above it. The line is indented, or is prose in which YAML
	// could find no key but a literal one. So it is no merge key, alias, anchor, tag, flow mapping or quoted key.
	continuation = regexp.MustCompile(`^([ \t]|[-*](\s|$)|[\pL\pN\p{So}(/$\x60]|<[^<]|[\]}*][^:]*$|"[^"\\]*"[^:]*$)`)
)

// parseFrontMatter returns the top-level keys of a Markdown file's front matter, each with
// the text of its value on one line. Agents accept much front matter that is not valid YAML, so a YAML
// parser would refuse ordinary files. This one refuses every way to write a key but the plain one.
func parseFrontMatter(text string) (map[string]any, error) {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if !strings.HasPrefix(first, "---") {
		return nil, nil
	}
	if strings.Trim(first, "- \t") != "" {
		return nil, errors.New("its front matter begins on the line of the dashes")
	}
	settings := map[string]any{}
	var last string
	for i, line := range strings.Split(rest, "\n") {
		if err := checkLineEnds(line); err != nil {
			return nil, errors.New("its front matter has an unusual line end")
		}
		trimmed := strings.TrimSpace(line)
		key := frontMatterKey.FindStringSubmatch(line)
		switch {
		case strings.TrimRight(line, " \t") == "---":
			// Some agents read on past dashes that directly follow the first ones.
			if i > 0 {
				return settings, nil
			}
		case trimmed == "" || trimmed[0] == '#':
		case key != nil:
			last = key[1]
			settings[last] = joinValue(settings[last], key[2])
		case len(settings) == 0 || !continuation.MatchString(line):
			return nil, fmt.Errorf("line %d of its front matter is not a plain key", i+1)
		default:
			settings[last] = joinValue(settings[last], trimmed)
		}
	}
	return settings, nil
}

// joinValue adds a line to a value of front matter. A key that is given twice keeps both of its values.
func joinValue(value any, line string) string {
	const enough = 4096
	text, _ := value.(string)
	if len(text) > enough {
		// No expression for an inert value matches a line end.
		return text[:enough] + "\n"
	}
	return strings.TrimSpace(text + " " + strings.TrimSpace(line))
}
