package subprocess_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/subprocess"
)

func ExampleBackend() {
	ctx := context.Background()
	b, err := subprocess.New(subprocess.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer b.Close()

	pane, err := b.Open(ctx, backend.Spec{Name: "greeter", Argv: []string{"sh", "-c", `read name; echo "Hello, $name"`}})
	if err != nil {
		log.Fatal(err)
	}
	if err := pane.Paste(ctx, "Ada\n"); err != nil {
		log.Fatal(err)
	}
	exit, _ := pane.Wait(ctx)
	snap, _ := pane.Snapshot(ctx)
	fmt.Println(snap.Text())
	fmt.Println(exit)
	// Output:
	// Ada
	// Hello, Ada
	// exit status 0
}

func ExampleRun() {
	res, err := subprocess.Run(context.Background(), subprocess.Job{
		Argv:    []string{"sh", "-c", "tr a-z A-Z; cp message.json result.json"},
		Stdin:   "the prompt",
		Message: []byte(`{"task":7}`),
		Budget:  time.Minute,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v: %s, %s\n", res.Exit, res.Stdout, res.JSON)
	// Output: exit status 0: THE PROMPT, {"task":7}
}

func ExampleParseCommand() {
	for _, command := range []string{`agent --name 'two words' $HOME`, `["agent", "two words"]`} {
		argv, _ := subprocess.ParseCommand(command)
		fmt.Printf("%q\n", argv)
	}
	// Output:
	// ["agent" "--name" "two words" "$HOME"]
	// ["agent" "two words"]
}
