package fakeherdr

import (
	"bytes"
	"encoding/json"
	"errors"
	"net"
	"syscall"
	"time"
	"unicode/utf8"
)

const (
	maxRequest  = 1 << 20
	threadStart = 100 * time.Microsecond
	readSleep   = 100 * time.Millisecond
	readTimeout = 5 * time.Second
)

// readRequest sleeps whenever nothing is there, and gives up without a word.
func readRequest(conn *net.UnixConn) (line []byte, ok bool) {
	raw, err := conn.SyscallConn()
	buffer := make([]byte, 16<<10)
	sleep := threadStart // A client has the time that herdr takes to start a thread.
	for deadline := time.Now().Add(readTimeout); err == nil; sleep = readSleep {
		var n int
		_ = raw.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), buffer) })
		if errors.Is(err, syscall.EAGAIN) && time.Now().Before(deadline) {
			time.Sleep(sleep)
			err = nil
			continue
		}
		if n <= 0 {
			break
		}
		text, _, whole := bytes.Cut(buffer[:n], []byte("\n"))
		if line = append(line, text...); len(line) > maxRequest {
			break
		}
		if whole {
			return append(line, '\n'), utf8.Valid(line)
		}
	}
	return nil, false
}

func (s *server) answer(conn *net.UnixConn) {
	line, ok := readRequest(conn)
	if !ok {
		return
	}
	var req struct {
		ID     string
		Method string
		Params *params
	}
	var result object
	err := json.Unmarshal(line, &req)
	method, known := s.methods()[req.Method]
	switch {
	case err == nil && !known && s.newer():
		err = &Error{"unknown_method", "unknown method " + req.Method}
	case err != nil || !known || req.Params == nil:
		if err = (&Error{"invalid_request", "invalid request"}); !s.newer() {
			req.ID = ""
		}
	case req.Method == "ping" || req.Method == faultMethod:
		result, err = method(*req.Params)
	default:
		s.record("request", line)
		result, err = s.onMainLoop(req.Method, method, *req.Params)
	}

	schema, reply := "success_response", object{"id": req.ID, "result": result}
	if err != nil {
		schema, reply = "error_response", object{"id": req.ID, "error": err}
	}
	line, _ = json.Marshal(reply)
	line = append(line, '\n')
	s.record(schema, line)
	_, _ = conn.Write(line)
	if req.Method == "server.stop" {
		s.quit()
	}
}

func (s *server) onMainLoop(name string, method method, p params) (object, error) {
	s.main.Lock()
	defer s.main.Unlock()
	for s.hung && name != "server.stop" {
		s.resumed.Wait()
	}
	if s.stopping {
		return nil, &Error{"server_unavailable", "server is shutting down"}
	}
	select {
	case s.pass <- struct{}{}:
	default:
	}
	return method(p)
}
