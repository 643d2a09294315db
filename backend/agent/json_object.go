package agent

import (
	"bytes"
	"errors"
	"slices"

	"github.com/tailscale/hujson"
)

// A jsonObject holds an agent's settings. It keeps the order of the keys,
// because some agents obey the last rule that matches.
type jsonObject hujson.Object

// parseSettings reads one JSON object, which may have a byte order mark, comments and trailing commas.
func parseSettings(data []byte) (*jsonObject, error) {
	// The newline ends a comment on the last line.
	value, err := hujson.Parse(slices.Concat(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\n")))
	if err != nil {
		return nil, err
	}
	value.Minimize()
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("not a JSON object")
	}
	return (*jsonObject)(object), nil
}

// merge lays over on o, with its keys last. Objects merge, arrays join, and other values are replaced.
func (o *jsonObject) merge(over *jsonObject) {
	name := func(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }
	added := map[string]*hujson.Value{}
	for i, member := range over.Members {
		added[name(member)] = &over.Members[i].Value
	}
	var kept []hujson.ObjectMember
	for _, member := range o.Members {
		if value := added[name(member)]; value != nil {
			value.Value = mergeValues(member.Value.Value, value.Value)
		} else {
			kept = append(kept, member)
		}
	}
	o.Members = append(kept, over.Members...)
}

func mergeValues(base, over hujson.ValueTrimmed) hujson.ValueTrimmed {
	switch base := base.(type) {
	case *hujson.Object:
		if over, ok := over.(*hujson.Object); ok {
			(*jsonObject)(base).merge((*jsonObject)(over))
			return base
		}
	case *hujson.Array:
		if over, ok := over.(*hujson.Array); ok {
			base.Elements = append(base.Elements, over.Elements...)
			return base
		}
	}
	return over
}

func (o *jsonObject) String() string { return hujson.Value{Value: (*hujson.Object)(o)}.String() }
