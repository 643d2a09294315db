package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend/trust"
)

func (c *cli) trustCommand() *cobra.Command {
	var agents []string
	var list, revoke bool
	cmd := &cobra.Command{
		Use:   "trust [flags] DIR...",
		Short: "Trust a repository's start-up files until they change",
		Long: `Trust a repository's start-up files until they change. Review them first: they can run code.

It records a digest of each start-up file, and of each script in the agent's folder, such as .claude.
The record holds in every folder and worktree of the repository.
Programs elsewhere, which those files may run, are not covered.`,
		Example: "  paneworker trust .\n  paneworker trust --list\n  paneworker trust --revoke .",
		Args: func(cmd *cobra.Command, dirs []string) error {
			if list {
				return takes(0, 0)(cmd, dirs)
			}
			for _, dir := range dirs {
				if dir == "" {
					return usage("DIR is empty")
				}
			}
			return takes(1, max(1, len(dirs)))(cmd, dirs)
		},
		RunE: func(cmd *cobra.Command, dirs []string) error {
			store, err := trust.NewStore(c.stateDir)
			switch {
			case err != nil:
				return err
			case list:
				return c.listTrusted(store)
			case revoke:
				return c.revokeTrust(store, dirs)
			}
			return c.grantTrust(cmd.Context(), store, dirs, agents)
		},
	}
	cmd.Flags().StringArrayVar(&agents, "agent", nil, "record only the files of this agent, given by `NAME` or by its profile's file; repeatable (default: all built-in agents)")
	cmd.Flags().BoolVar(&list, "list", false, "list the repositories that are trusted")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "remove the records of DIR's repository")
	cmd.MarkFlagsMutuallyExclusive("list", "revoke", "agent")
	complete(cmd, "agent", realAgents()...)
	return cmd
}

func (c *cli) grantTrust(ctx context.Context, store *trust.Store, dirs, agents []string) error {
	if len(agents) == 0 {
		agents = realAgents()
	}
	var rules []trust.Rules
	for _, name := range agents {
		profile, err := loadProfile(name)
		if err != nil {
			return err
		}
		rules = append(rules, profile.StartupRules())
	}
	for _, dir := range dirs {
		record, err := store.Grant(ctx, dir, rules...)
		if err != nil {
			return err
		}
		if err := c.print(record, describeRecord(record)); err != nil {
			return err
		}
	}
	return nil
}

func describeRecord(record trust.Record) string {
	if len(record.Files) == 0 {
		return fmt.Sprintf("Nothing in %s needs to be trusted.\n", oneLine(record.Checkout))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Trusted in %s and its worktrees, until one of them changes:\n", oneLine(record.Repository))
	// A file has two entries if two rules take its digest in different ways.
	sameName := func(a, b trust.RecordedFile) bool { return a.Name == b.Name }
	for _, file := range slices.CompactFunc(slices.Clone(record.Files), sameName) {
		fmt.Fprintf(&text, "  %s\n", oneLine(file.Name))
	}
	return text.String() + "Programs elsewhere, which these files may run, are not covered.\n"
}

func (c *cli) listTrusted(store *trust.Store) error {
	records, unreadable := store.List()
	for _, r := range records {
		line := fmt.Sprintf("%s  %s (files: %d)\n", r.Time.Local().Format(time.DateTime), oneLine(r.Checkout), len(r.Files))
		if err := c.print(r, line); err != nil {
			return err
		}
	}
	return unreadable
}

func (c *cli) revokeTrust(store *trust.Store, dirs []string) error {
	for _, dir := range dirs {
		revoked, err := store.Revoke(dir)
		if err != nil {
			return err
		}
		repository := trust.Locate(dir).Main
		text := "Nothing in %s was trusted.\n"
		if revoked {
			text = "%s is no longer trusted.\n"
		}
		if err := c.print(map[string]any{"repository": repository, "revoked": revoked}, fmt.Sprintf(text, oneLine(repository))); err != nil {
			return err
		}
	}
	return nil
}
