package herdr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/panekit/panekit/backend"
)

var (
	errNoServer  = errors.New("no server is listening")
	errRestarted = errors.New("the server was replaced")
	errBadReply  = errors.New("bad reply")
)

// The codes that [hadNoEffect] cannot judge by their sentinel.
const (
	serverUnavailable = "server_unavailable"
	sendFailed        = "pane_send_failed"
)

// A refusal is herdr's error reply. Only its code decides which sentinel it matches.
type refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Error quotes the start of the message: herdr's can list every method that it has.
func (e *refusal) Error() string { return fmt.Sprintf("%.40q: %.200q", e.Code, e.Message) }

func (e *refusal) Unwrap() error {
	switch e.Code {
	case "pane_not_found", "tab_not_found", "workspace_not_found", "layout_not_found":
		return backend.ErrGone
	case serverUnavailable:
		return backend.ErrLost
	case "invalid_request", "unknown_method":
		return errors.ErrUnsupported
	}
	if strings.HasPrefix(e.Code, "invalid_") {
		return backend.ErrInvalid
	}
	return nil
}

// unsent marks a failure that came before the server had a whole request.
type unsent struct{ error }

func (u unsent) Unwrap() error { return u.error }

// hadNoEffect reports whether the request that failed with err certainly did nothing.
func hadNoEffect(err error) bool {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.Code == sendFailed || (refused.Unwrap() != nil && refused.Code != serverUnavailable)
	}
	_, ok := errors.AsType[unsent](err)
	return ok
}

func lost(cause error) error { return fmt.Errorf("%w: %w", backend.ErrLost, cause) }

func badReply(format string, args ...any) error {
	return lost(fmt.Errorf("%w: %s", errBadReply, fmt.Sprintf(format, args...)))
}

func unlessGone(err error) error {
	if errors.Is(err, backend.ErrGone) {
		return nil
	}
	return err
}

// closed reports whether err says that a server which still runs has removed the pane.
func closed(err error) bool {
	return errors.Is(err, backend.ErrGone) && !errors.Is(err, backend.ErrLost)
}

func notUp(err error) bool { return errors.Is(err, errNoServer) || errors.Is(err, errRestarted) }
