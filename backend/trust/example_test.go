package trust_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/trust"
)

func ExampleStore_Grant() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "project")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(dir+"/.mcp.json", []byte(`{"mcpServers": {"db": {"command": "db-server"}}}`), 0o600); err != nil {
		log.Fatal(err)
	}
	stateDir := dir + "/state"

	store, err := trust.NewStore(stateDir) // the worker's Options.StateDir, or "" for the default
	if err != nil {
		log.Fatal(err)
	}
	record, err := store.Grant(ctx, dir, agent.Claude().StartupRules())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(record.Files[0].Name)
	// Output: .mcp.json
}
