package backendtest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleMemory() {
	ctx := context.Background()
	b := backendtest.NewMemory(backendtest.MemoryOptions{Programs: map[string]backendtest.Program{
		"greet": func(_ context.Context, p *backendtest.Process) backend.Exit {
			fmt.Fprintf(p, "%s, %s, from %s\r\n", p.Getenv("GREETING"), p.Args[0], p.Dir)
			return 3
		},
	}})
	defer b.Close()

	pane := must(b.Open(ctx, backend.Spec{
		Name: "first", Argv: []string{"greet", "world"}, Dir: "/", Env: map[string]string{"GREETING": "Hello"},
	}))
	fmt.Println(must(pane.Wait(ctx)))
	fmt.Println(must(pane.Snapshot(ctx)).Text())
	// Output:
	// exit status 3
	// Hello, world, from /
}

func ExampleMemory_Inject() {
	ctx := context.Background()
	b := backendtest.NewMemory(backendtest.MemoryOptions{})
	defer b.Close()
	pane := must(b.Open(ctx, backend.Spec{Name: "agent", Argv: backendtest.Agent{}.Argv()}))

	b.Inject(backendtest.Fault{Calls: backendtest.CallLiveness, Times: 1})
	fmt.Println(pane.Liveness(ctx).State, pane.Liveness(ctx).State)
	// Output: unknown alive
}

func ExampleAgent() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	b := backendtest.NewMemory(backendtest.MemoryOptions{})
	defer b.Close()

	fake := backendtest.Agent{
		Journal: backendtest.Journal(filepath.Join(dir, "journal")),
		Turns: [][]backendtest.Step{{
			{Say: "I will run the tests."},
			{Ask: &backendtest.Dialog{Question: "Run go test?", Options: []string{"Yes", "No"}}},
		}},
	}
	pane := must(b.Open(ctx, backend.Spec{Name: "agent", Argv: fake.Argv(), Dir: dir}))

	// A careless driver presses Enter twice, and so approves the command.
	if err := pane.Write(ctx, []byte("Fix the build\r\r")); err != nil {
		log.Fatal(err)
	}
	entries := must(fake.Journal.WaitFor(ctx, backendtest.TurnEnded, 1))
	fmt.Printf("%q %q\n", entries.Texts(backendtest.Prompted), entries.Texts(backendtest.Chose))
	// Output: ["Fix the build"] ["Yes"]
}

func ExampleAgent_Profile() {
	ctx := context.Background()
	b := backendtest.NewMemory(backendtest.MemoryOptions{})
	defer b.Close()

	fake := backendtest.Agent{Turns: [][]backendtest.Step{{{Limit: "7:30pm"}}}}
	pane := must(b.Open(ctx, backend.Spec{Name: "agent", Argv: fake.Argv()}))
	conv := agent.New(pane, agent.Options{Profile: fake.Profile()})
	defer conv.Close()

	turn := must(conv.Send(ctx, "Fix the build"))
	fmt.Println(must(turn.Wait(ctx)).State)
	// Output: limited
}
