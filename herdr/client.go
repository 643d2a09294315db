package herdr

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
)

const (
	// maxRequest is herdr's limit. It drops a longer line without a reply.
	maxRequest = 1 << 20
	// maxReply holds the largest screen, with a style of its own for most cells.
	maxReply = 32 << 20
	// bytesPerTimeout stretches a long request's deadline: herdr reads it a byte at a time.
	bytesPerTimeout = 256 << 10
)

// A client makes requests of one run of one server. Pane ids mean something else
// to the next run, so a client that finds the socket replaced sends nothing.
type client struct {
	socket  string
	timeout time.Duration
	run     socketID
}

// connect returns a client for whichever server has the socket now, if any has.
func (b *Backend) connect() client {
	return client{b.opts.Socket, b.opts.Timeout, identifySocket(b.opts.Socket)}
}

type params map[string]any

// A request is encoded before dialling, so that it can follow the connect at once.
type request struct {
	method string
	line   []byte
}

func encode(method string, p params) (request, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(params{"id": "panekit", "method": method, "params": p}); err != nil {
		return request{}, err
	}
	if line.Len() > maxRequest {
		return request{}, fmt.Errorf("%w: it makes a request of %d bytes and herdr takes at most %d; put the text in a file and send its path",
			backend.ErrInvalid, line.Len(), maxRequest)
	}
	return request{method, line.Bytes()}, nil
}

// call makes a request whose result has the given type, and decodes the result's
// member of the given name. A missing member is an error, so that no garbled
// reply can pass for an empty list.
func call[T any](ctx context.Context, c client, method string, p params, resultType, member string) (value T, err error) {
	req, err := encode(method, p)
	if err != nil {
		return value, err
	}
	result, err := c.do(ctx, req, resultType)
	if err != nil {
		return value, err
	}
	if raw := result[member]; string(raw) == "null" || json.Unmarshal(raw, &value) != nil {
		return value, c.failed(method, badReply("its %s is missing or malformed", member))
	}
	return value, nil
}

// command is call for a request whose result holds nothing of use.
func (c client) command(ctx context.Context, method string, p params, resultType string) error {
	_, err := call[string](ctx, c, method, p, resultType, "type")
	return err
}

func (c client) do(ctx context.Context, req request, resultType string) (map[string]json.RawMessage, error) {
	line, err := c.exchange(ctx, req.line)
	if err != nil {
		return nil, c.failed(req.method, err)
	}
	result, err := decode(line, resultType)
	if err != nil {
		return nil, c.failed(req.method, err)
	}
	return result, nil
}

func (c client) failed(method string, err error) error {
	return fmt.Errorf("herdr %s on %s: %w", method, c.socket, err)
}

func decode(line []byte, resultType string) (map[string]json.RawMessage, error) {
	var reply struct {
		Result map[string]json.RawMessage `json:"result"`
		Error  *Error                     `json:"error"`
	}
	if err := json.Unmarshal(line, &reply); err != nil {
		return nil, badReply("%v", err)
	}
	if reply.Error != nil {
		return nil, reply.Error
	}
	if got := reply.Result["type"]; string(got) != `"`+resultType+`"` {
		return nil, badReply("its type is %.40q and not %s", got, resultType)
	}
	return reply.Result, nil
}

// exchange uses a connection of its own, as herdr closes each after one reply.
func (c client) exchange(ctx context.Context, line []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, unsent{err}
	}
	conn, rest, err := c.dial(line)
	if err != nil {
		return nil, unsent{lost(err)}
	}
	defer conn.Close()
	timeout := c.timeout * time.Duration(1+len(line)/bytesPerTimeout)
	waiting, cancel := await.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(waiting, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })()
	explain := func(err error) error {
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = fmt.Errorf("no answer in %v; see whether the server is stopped or overloaded", timeout)
		}
		return cmp.Or(ctx.Err(), lost(err))
	}

	if len(rest) > 0 {
		// herdr discards a line that lacks its newline.
		if _, err := conn.Write(rest); err != nil {
			return nil, unsent{explain(err)}
		}
	}
	reply, err := bufio.NewReader(io.LimitReader(conn, maxReply)).ReadBytes('\n')
	switch {
	case err == nil:
		return reply, nil
	case len(reply) == maxReply:
		return nil, badReply("it is longer than %d bytes", maxReply)
	case errors.Is(err, io.EOF):
		err = errors.New("the server hung up before it had replied")
	}
	return nil, explain(err)
}
