// Package mockmodel is a model server for real coding agents to talk to. It
// speaks the Anthropic, OpenAI Responses, Gemini and chat completions APIs, and
// by default does what a prompt's report instruction asks.
//
//	model := mockmodel.New(mockmodel.Obey)
//	defer model.Close()
//	env, err := model.Configure("claude", home)
//	// ...run the agent with env...
//	got := model.Deliveries()
package mockmodel

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const maxRequest = 64 << 20

// Server is a running mock on a loopback port.
type Server struct {
	// URL is the server's root, with no trailing slash.
	URL string

	http   *httptest.Server
	stop   context.CancelFunc
	nextID atomic.Int64

	mu      sync.Mutex
	ledger  ledger
	changed chan struct{}
}

// New starts a server whose answers come from script.
func New(script Script) *Server {
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{stop: stop, ledger: ledger{script: script}, changed: make(chan struct{})}
	mux := http.NewServeMux()
	for pattern, api := range map[string]provider{
		"POST /v1/messages":          anthropic{},
		"POST /v1/responses":         responses{},
		"POST /v1/chat/completions":  chat{},
		"POST /v1beta/models/{call}": gemini{},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			held, release := context.WithCancel(r.Context())
			defer release()
			defer context.AfterFunc(ctx, release)()
			s.serve(api, w, r.WithContext(held))
		})
	}
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Close ends held answers and stops the server.
func (s *Server) Close() {
	s.stop()
	s.http.Close()
}

// Deliveries returns the prompts received so far, oldest first.
func (s *Server) Deliveries() []Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Delivery, len(s.ledger.turns))
	for i, t := range s.ledger.turns {
		all[i] = t.Delivery
		all[i].ToolResults = slices.Clone(t.ToolResults)
	}
	return all
}

// Await blocks until the nth prompt, counted from 1, has arrived.
func (s *Server) Await(ctx context.Context, n int) (Delivery, error) {
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		all := s.Deliveries()
		if len(all) >= n {
			return all[n-1], nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return Delivery{}, fmt.Errorf("mockmodel: waiting for prompt %d, got %d: %w", n, len(all), context.Cause(ctx))
		}
	}
}

// Copies returns the most times that text stood in one request, outside the
// model's own words and tool results. It catches a second copy of a prompt that
// an agent slipped into a running turn as a note, which is no Delivery.
func (s *Server) Copies(text string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	most := 0
	for _, input := range s.ledger.inputs {
		most = max(most, strings.Count(input, text))
	}
	return most
}

func (s *Server) serve(api provider, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	var req request
	if err == nil {
		req, err = api.parse(r, body)
	}
	if err != nil {
		http.Error(w, "mockmodel: "+err.Error(), http.StatusBadRequest)
		return
	}

	s.mu.Lock()
	step := s.ledger.next(req)
	close(s.changed)
	s.changed = make(chan struct{})
	s.mu.Unlock()

	if step.outage != nil && !step.outage.Swap(true) {
		step.Failure = ServerError
	}
	if step.Failure != 0 {
		api.fail(w, step)
		return
	}
	api.answer(&reply{ctx: r.Context(), w: w, id: fmt.Sprintf("mock%06d", s.nextID.Add(1)), request: req, Step: step})
}
