package herdr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/panekit/panekit/backend"
)

// ErrBadReply means that what came from the socket was garbled, oversized or not
// what was asked for. Errors that match it also match [backend.ErrLost].
var ErrBadReply = errors.New("bad reply")

var (
	errNoServer  = errors.New("no server is listening")
	errRestarted = errors.New("the server was replaced")
)

// A Code is herdr's name for a failure. It has more than those listed here.
type Code string

// The codes that this package acts on.
const (
	PaneNotFound      Code = "pane_not_found"
	TabNotFound       Code = "tab_not_found"
	WorkspaceNotFound Code = "workspace_not_found"
	LayoutNotFound    Code = "layout_not_found"
	ServerUnavailable Code = "server_unavailable"
	InvalidRequest    Code = "invalid_request"
	UnknownMethod     Code = "unknown_method"
	SendFailed        Code = "pane_send_failed"
)

// An Error is herdr's refusal of a request. By its Code alone it matches
// [backend.ErrGone], [backend.ErrLost], [backend.ErrInvalid] or [errors.ErrUnsupported].
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Error quotes the start of the message: herdr's can list every method that it has.
func (e *Error) Error() string { return fmt.Sprintf("%.40q: %.200q", e.Code, e.Message) }

// Unwrap returns the sentinel that the code stands for, or nil.
func (e *Error) Unwrap() error {
	switch e.Code {
	case PaneNotFound, TabNotFound, WorkspaceNotFound, LayoutNotFound:
		return backend.ErrGone
	case ServerUnavailable:
		return backend.ErrLost
	case InvalidRequest, UnknownMethod:
		return errors.ErrUnsupported
	}
	if strings.HasPrefix(string(e.Code), "invalid_") {
		return backend.ErrInvalid
	}
	return nil
}

// unsent marks a failure that came before the server had a whole request.
type unsent struct{ error }

func (u unsent) Unwrap() error { return u.error }

// hadNoEffect reports whether the request that failed with err certainly did nothing.
func hadNoEffect(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code == SendFailed || (refusal.Unwrap() != nil && refusal.Code != ServerUnavailable)
	}
	_, ok := errors.AsType[unsent](err)
	return ok
}

func lost(cause error) error { return fmt.Errorf("%w: %w", backend.ErrLost, cause) }

func badReply(format string, args ...any) error {
	return lost(fmt.Errorf("%w: %s", ErrBadReply, fmt.Sprintf(format, args...)))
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

// notUp reports whether err says that no server listens, or that another has replaced it.
func notUp(err error) bool { return errors.Is(err, errNoServer) || errors.Is(err, errRestarted) }
