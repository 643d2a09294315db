package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/panekit/panekit/tmux/tail"
)

// serve answers reads on a Unix socket until it is told to stop.
func serve(ctx context.Context, read readFunc, cfg config) error {
	ctx, cancel := limit(ctx, cfg.duration)
	defer cancel()

	mask := syscall.Umask(0o177) // whoever can connect can read every pane
	listener, err := net.Listen("unix", cfg.serve)
	syscall.Umask(mask)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s exists; choose another path, or remove it if its keeper has died", cfg.serve)
	} else if err != nil {
		return err
	}

	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r, err := read(req.Context(), req.FormValue("pane"), tail.Cursor(req.FormValue("cursor")))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		_ = json.NewEncoder(w).Encode(r) // a reader that has left still has its cursor
	})}
	context.AfterFunc(ctx, func() { server.Close() })
	notice("serving on " + cfg.serve)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// keeperAt reads through the keeper that serves on path.
func keeperAt(path string) readFunc {
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}}
	return func(ctx context.Context, pane string, cursor tail.Cursor) (r reading, err error) {
		query := url.Values{"pane": {pane}, "cursor": {string(cursor)}}
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://keeper/?"+query.Encode(), nil)
		if err != nil {
			return r, err
		}
		res, err := transport.RoundTrip(req)
		if err != nil {
			return r, fmt.Errorf("no answer from a keeper at %s; start one with --serve: %w", path, err)
		}
		defer res.Body.Close()
		if res.StatusCode != http.StatusOK {
			message, _ := io.ReadAll(io.LimitReader(res.Body, 4<<10))
			return r, errors.New(strings.TrimSpace(string(message)))
		}
		err = json.NewDecoder(res.Body).Decode(&r)
		return r, err
	}
}
