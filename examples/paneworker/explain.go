package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/screen"
)

// An explanation is what a profile makes of one screen.
type explanation struct {
	State screen.State `json:"state"`
	Kind  screen.Kind  `json:"kind"`
	Rule  string       `json:"rule"`
	// Keys are those that the default policy would press.
	Keys     []string `json:"keys"`
	Reason   string   `json:"reason,omitempty"`
	Question string   `json:"question,omitempty"`
	Options  []string `json:"options,omitempty"`
	Selected string   `json:"selected,omitempty"`
	Draft    string   `json:"draft,omitempty"`
	Message  string   `json:"message,omitempty"`
	Reset    string   `json:"reset,omitempty"`
	InputBox bool     `json:"input_box"`
}

func (c *cli) explainCommand() *cobra.Command {
	var spec taskSpec
	cmd := &cobra.Command{
		Use:   "explain --agent NAME|FILE.toml [flags] FILE|-",
		Short: "Say what a profile makes of a screen",
		Long: `Say what a profile makes of a text screen: the state, the rule that gave it, and the
keys that run would press with these flags. The text may keep its colours, as from
"tmux capture-pane -e -p". With --size, the file is raw terminal bytes, which keep the title too.`,
		Example: "  paneworker peek review | paneworker explain --agent claude -\n  paneworker explain --agent mine.toml --dir ~/project trust.txt",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := unlessInterrupted(cmd.Context(), func() (explanation, error) { return spec.explain(args[0]) })
			if err != nil {
				return err
			}
			return c.print(e, e.String())
		},
	}
	spec.addPolicyFlags(cmd)
	cmd.Flags().StringVar(&spec.Size, "size", "", "read raw terminal bytes, written for `COLSxROWS`")
	_ = cmd.MarkFlagRequired("agent")
	return cmd
}

func (s *taskSpec) explain(file string) (explanation, error) {
	profile, err := loadProfile(s.Agent)
	if err != nil {
		return explanation{}, err
	}
	// Nothing is launched, so any command will do, and a variable need only be named.
	l := agent.Launch{Command: []string{"agent"}, Dir: s.Dir, Permission: s.permission(), Trust: s.Trust, Env: map[string]string{}}
	for _, entry := range s.Env {
		name, value, set := strings.Cut(entry, "=")
		if !set {
			value = cmp.Or(os.Getenv(name), "named")
		}
		l.Env[name] = value
	}
	if err := profile.Check(l); err != nil {
		return explanation{}, err
	}
	snap, err := readScreen(file, s.Size)
	if err != nil {
		return explanation{}, err
	}
	return explain(profile, l, snap), nil
}

func readScreen(file, size string) (*screen.Snapshot, error) {
	if size != "" {
		return readRaw(file, size)
	}
	return readSaved(file)
}

func explain(profile *agent.Profile, l agent.Launch, snap *screen.Snapshot) explanation {
	v := profile.Rules.Classify(snap)
	e := explanation{State: v.State, Kind: v.Kind, Rule: v.Rule, Keys: []string{}, Message: v.Message, Reset: v.Reset}
	if v.Input != nil {
		e.InputBox, e.Draft = true, v.Input.Draft
	}
	d := v.Dialog
	if d == nil {
		return e
	}
	decision := profile.Decide(l, v)
	e.Question, e.Options, e.Reason = d.Question, d.Options, decision.Reason
	if d.Selected >= 0 {
		e.Selected = d.Options[d.Selected]
	}
	if decision.Proceed {
		e.Keys = append(append(e.Keys, d.KeysTo(d.Choice)...), d.Keys...)
	}
	return e
}

func (e explanation) String() string {
	var b strings.Builder
	for _, field := range [][2]string{{"state", string(e.State)}, {"kind", string(e.Kind)}, {"rule", e.Rule}, {"keys", strings.Join(e.Keys, " ")}} {
		fmt.Fprintf(&b, "%s: %s\n", field[0], cmp.Or(field[1], "-"))
	}
	fmt.Fprintf(&b, "input box: %v\n", e.InputBox)
	for _, field := range [][2]string{
		{"reason", e.Reason}, {"question", e.Question}, {"options", strings.Join(e.Options, " | ")}, {"selected", e.Selected},
		{"draft", e.Draft}, {"message", e.Message}, {"reset", e.Reset},
	} {
		if field[1] != "" {
			fmt.Fprintf(&b, "%s: %s\n", field[0], strings.ReplaceAll(field[1], "\n", "\n  "))
		}
	}
	return b.String()
}
