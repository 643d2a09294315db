package tmux

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"
)

// tagOption is the pane option that marks a pane as opened by panekit.
const tagOption = "@panekit"

var instanceName = regexp.MustCompile(`^[a-z2-7]{26}$`)

// A tag is what another process has to know of a pane that we opened.
type tag struct {
	// Owner is the digest of the owner's name.
	Owner    string `json:"owner"`
	Name     []byte `json:"name"`
	Instance string `json:"instance"`
	Marker   string `json:"marker"`
	// Label is set if it was made the pane's title.
	Label string `json:"label,omitempty"`
	// Session is the pane's own, unless it was placed beside its caller.
	Session string `json:"session,omitempty"`
	// Home is the id of the caller's session, if the pane was placed beside its caller.
	Home string `json:"home,omitempty"`
	// Caller is the pane that was split to make room, if one was.
	Caller string `json:"caller,omitempty"`

	pane string
}

// nameKey starts a tag's text, so that tmux can search for a name.
func nameKey(ownerDigest string, name []byte) string { return digest(ownerDigest + string(name)) }

func (t tag) encode() string {
	data, _ := json.Marshal(t)
	return nameKey(t.Owner, t.Name) + "." + base64.RawURLEncoding.EncodeToString(data)
}

// decodeTag returns the zero tag for a pane that is not ours.
func decodeTag(pane, text string) tag {
	t := tag{pane: pane}
	_, text, _ = strings.Cut(text, ".")
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(data, &t) != nil || !instanceName.MatchString(t.Instance) {
		return tag{}
	}
	return t
}

// tags returns the tags that start with key, once for each pane.
func (cs *controlSession) tags(ctx context.Context, key string) ([]tag, error) {
	lines, err := cs.panesWhere(ctx, "#{m:"+key+"?*,#{"+tagOption+"}}", "#{pane_id} #{"+tagOption+"}")
	if err != nil {
		return nil, err
	}
	var tags []tag
	seen := map[string]bool{}
	for _, line := range lines {
		pane, text, _ := strings.Cut(line, " ")
		if t := decodeTag(pane, text); t.Instance != "" && !seen[pane] {
			seen[pane] = true
			tags = append(tags, t)
		}
	}
	return tags, nil
}
