package fakeherdr

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

const saveEvery = 5 * time.Second

type server struct {
	settings
	log  *os.File
	quit context.CancelFunc
	// pass gets a value when a request has woken the main loop.
	pass chan struct{}

	// main stands for herdr's main loop, and guards all below.
	main sync.Mutex
	session
	listeners []net.Listener
	observers map[*observer]struct{}
	terminals int
	stopping  bool
	hung      bool
	resumed   *sync.Cond
}

func (s *server) newer() bool { return s.Version != V08 }

func serve(config settings) error {
	if conn, err := net.Dial("unix", config.socket()); err == nil {
		return errors.Join(errors.New("herdr server is already running"), conn.Close())
	}
	// Caught, a signal that was ignored when the server started is back to normal in its panes.
	ctx, quit := signal.NotifyContext(context.Background(), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	defer quit()
	s := &server{settings: config, quit: quit, pass: make(chan struct{}, 1), observers: map[*observer]struct{}{}}
	s.resumed, s.aliases = sync.NewCond(&s.main), map[string]*pane{}
	var err error
	if s.Record {
		if s.log, err = os.OpenFile(s.traffic(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	s.main.Lock()
	err = errors.Join(s.restore(), s.listen())
	s.main.Unlock()
	if err != nil {
		return err
	}
	go func() {
		for range time.Tick(saveEvery) {
			s.main.Lock()
			s.save()
			s.main.Unlock()
		}
	}()
	_ = s.Test.Wait(ctx)

	s.main.Lock()
	defer s.main.Unlock()
	s.save()
	s.stopping = true
	s.closeStreams(nil, "server is shutting down")
	for _, p := range s.panes() {
		p.terminal.end()
	}
	s.unlisten()
	return nil
}

func (s *server) listen() error {
	for path, handle := range map[string]func(*net.UnixConn){s.socket(): s.answer, s.frames(): s.observe} {
		_ = os.Remove(path) // A killed server leaves it.
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
		if err != nil {
			return err
		}
		s.listeners = append(s.listeners, listener)
		go func() {
			for {
				conn, err := listener.AcceptUnix()
				if err != nil {
					return
				}
				go func() {
					defer conn.Close()
					handle(conn)
				}()
			}
		}()
	}
	return nil
}

func (s *server) unlisten() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	s.listeners = nil
}

func (s *server) ping(params) (object, error) {
	protocol, capabilities := 20, object{"live_handoff": true, "detached_server_daemon": false}
	if s.newer() {
		protocol, capabilities["health_check"] = 22, true
	}
	return object{"type": "pong", "version": s.Version, "protocol": protocol, "capabilities": capabilities}, nil
}

// handoff acts as a new server that has taken over the running programs.
func (s *server) handoff(params) (object, error) {
	s.closeStreams(nil, "live update in progress; reconnect after handoff completes")
	s.unlisten()
	for _, p := range s.panes() {
		p.terminal.id, p.tokens = s.terminalID(), nil
	}
	if err := s.listen(); err != nil {
		return nil, &Error{"internal_error", err.Error()}
	}
	return ok()
}

func (s *server) terminalID() string {
	s.terminals++
	return fmt.Sprintf("term_%x%x", time.Now().UnixMicro(), s.terminals)
}
