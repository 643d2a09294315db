package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

func ExampleConversation() {
	ctx := context.Background()
	// In a real program: subprocess.New or tmux.New, and agent.Claude().
	b := backendtest.NewMemory(backendtest.MemoryOptions{})
	defer b.Close()
	profile := backendtest.Agent{Default: []backendtest.Step{
		{Ask: &backendtest.Dialog{Question: "Allow go test?", Options: []string{"Yes", "No"}}},
		{Say: "The tests pass."},
	}}.Profile()

	spec, err := profile.Spec(agent.Launch{})
	if err != nil {
		log.Fatal(err)
	}
	spec.Name = "review"
	pane, err := b.Open(ctx, spec)
	if err != nil {
		log.Fatal(err)
	}
	conv := agent.New(pane, agent.Options{Profile: profile})
	defer conv.Close()

	turn, err := conv.Send(ctx, "Run the tests")
	if err != nil {
		log.Fatal(err)
	}
	end, err := turn.Wait(ctx)
	for err == nil && end.State == screen.Blocked {
		fmt.Println(end.Question.Text, end.Question.Options)
		if err = conv.Answer(ctx, end.Question.ID, "Yes"); err == nil {
			end, err = turn.Wait(ctx)
		}
	}
	fmt.Println(end.State, err)
	// Output:
	// Allow go test? [Yes No]
	// ready <nil>
}

func ExampleProfile() {
	profile, err := agent.ParseProfile("mine.toml", []byte(`
		extends = "generic"
		command = ["my-agent"]
		model.args = ["--model", "{model}"]
	`))
	if err != nil {
		log.Fatal(err)
	}
	spec, err := profile.Spec(agent.Launch{Model: "small"})
	fmt.Println(spec.Argv, err)
	fmt.Println(profile.Check(agent.Launch{Permission: agent.ReadOnly}))
	// Output:
	// [my-agent --model small] <nil>
	// invalid input: mine: it has no read-only permission level
}

func ExamplePolicy() {
	// Approve running the tests, and leave the rest to the default.
	var policy agent.Policy = func(_ context.Context, q agent.Question, usual agent.Decision) agent.Decision {
		if q.Kind == screen.KindPermission && q.Text == "Allow go test?" {
			return agent.Decision{Option: "Yes"}
		}
		return usual
	}
	fmt.Println(policy(context.Background(), agent.Question{Kind: screen.KindPermission, Text: "Allow go test?"}, agent.Decision{}).Option)
	// Output: Yes
}
