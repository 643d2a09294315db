// Bench measures panekit and prints Markdown. Run it inside the module:
//
//	go run ./internal/bench                   # every row, beside the peers' methods
//	go run ./internal/bench -rows 'keys|seal' # some rows
//	go run ./internal/bench -sizes            # other calls, on small and large inputs
//
// It uses the tmux in PATH and the herdr that PANEKIT_TEST_HERDR names, each on
// private servers, and leaves out the lines of one that is missing. It fails if two
// ways disagree on an answer, and never for a missed target.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// A row is one subject, and prints a line for each case of it.
type row struct {
	name    string
	measure func(*rig)
}

type table struct {
	columns []string
	rows    []row
}

func peerTable() table {
	return table{[]string{"What", "panekit", "Baseline", "Lead", "Target", "Met"}, []row{
		{"turn-reported", reportedTurns},
		{"turn-screen", screenTurns},
		{"seal", endLineToSeal},
		{"run", wholeRun},
		{"idle", idlePanes},
		{"busy", busyTurns},
		{"read", screenReads},
		{"keys", keys},
		{"flood-tmux", tmuxFlood},
		{"flood-pty", ptyFlood},
		{"recordings", recordings},
		{"rules", rules},
	}}
}

func main() {
	var (
		rows  = flag.String("rows", "", "measure only the rows that match this `pattern`: "+peerTable().names()+"; with -sizes: "+sizeTable().names())
		sizes = flag.Bool("sizes", false, "time other calls and commands on small and large inputs")
		quick = flag.Bool("quick", false, "only check the answers: few rounds, small inputs and shortened baselines")
	)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	t := peerTable()
	if *sizes {
		t = sizeTable()
	}
	err := t.print(ctx, os.Stdout, *rows, *quick)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (t table) names() string {
	var names []string
	for _, row := range t.rows {
		names = append(names, row.name)
	}
	return strings.Join(names, ", ")
}

func (t table) print(ctx context.Context, out io.Writer, pattern string, quick bool) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return fmt.Errorf("-rows: %w", err)
	}
	rows := slices.DeleteFunc(slices.Clone(t.rows), func(r row) bool { return !wanted.MatchString(r.name) })
	if len(rows) == 0 {
		return fmt.Errorf("no row matches %q; there are %s", pattern, t.names())
	}
	return (&rig{ctx: ctx, out: out, quick: quick}).run(func(r *rig) {
		r.setUp()
		fmt.Fprintf(out, "%s\n\n", r.machine())
		r.line(t.columns...)
		r.line(slices.Repeat([]string{"---"}, len(t.columns))...)
		var failures []error
		for _, row := range rows {
			if err := attempt(func() { r.scope(row.measure) }); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", row.name, err))
			}
			check(context.Cause(ctx))
		}
		check(errors.Join(failures...))
	})
}
