package backendtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
)

// MemoryOptions configures a [Memory]. The zero value works.
type MemoryOptions struct {
	// Programs holds what to run for a Spec whose Argv[0] is the key.
	// An [Agent] needs no entry.
	Programs map[string]Program

	// Survive makes panes outlive Close, as a multiplexer's do, to be found
	// again through [Memory.Reopen]. [Memory.Lose] ends them all.
	Survive bool
}

// Memory is a [backend.Backend] whose programs are goroutines. It needs no
// [Main], and works in a testing/synctest bubble if it is made there.
type Memory struct {
	server *memoryServer
	// life ends at Close.
	life  context.Context
	close context.CancelFunc
	// handles is guarded by server.mu.
	handles map[*memoryPane]struct{}
}

var _ backend.Backend = (*Memory)(nil)

// A memoryServer is what the backends at one address share.
type memoryServer struct {
	MemoryOptions
	address backend.Address
	faults  faults

	mu     sync.Mutex
	panes  map[string]*memoryProcess // By name.
	opened int
	lost   bool
}

// NewMemory returns a backend at a new address.
func NewMemory(opts MemoryOptions) *Memory {
	opts.Programs = maps.Clone(opts.Programs)
	server := &memoryServer{
		MemoryOptions: opts,
		address:       backend.Address{Backend: "memory", Owner: rand.Text()},
		panes:         map[string]*memoryProcess{},
	}
	return server.connect()
}

func (s *memoryServer) connect() *Memory {
	m := &Memory{server: s, handles: map[*memoryPane]struct{}{}}
	m.life, m.close = context.WithCancel(context.Background())
	return m
}

// Reopen returns another backend at m's address, with the same panes and faults.
// m may be closed.
func (m *Memory) Reopen() *Memory { return m.server.connect() }

// Lose plays the death of a multiplexer. Every program ends unseen, and from then
// on every backend at m's address fails with [backend.ErrLost].
func (m *Memory) Lose() {
	s := m.server
	s.mu.Lock()
	s.lost = true
	procs := slices.Collect(maps.Values(s.panes))
	s.mu.Unlock()
	for _, proc := range procs {
		proc.lose()
	}
}

// Address implements [backend.Backend].
func (m *Memory) Address() backend.Address { return m.server.address }

// locked runs f with the server locked, if the backend can still be used.
func (m *Memory) locked(ctx context.Context, f func() error) error {
	m.server.mu.Lock()
	defer m.server.mu.Unlock()
	switch {
	case m.life.Err() != nil:
		return fmt.Errorf("%w: the memory backend is closed", backend.ErrDetached)
	case m.server.lost:
		return backend.ErrLost
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return f()
}

// Preflight implements [backend.Backend].
func (m *Memory) Preflight(ctx context.Context) error {
	if err := m.locked(ctx, func() error { return nil }); err != nil {
		return fmt.Errorf("%w: %w", backend.ErrUnavailable, err)
	}
	return nil
}

// Open implements [backend.Backend]. A real program, and [backend.Beside], are
// refused with errors.ErrUnsupported.
func (m *Memory) Open(ctx context.Context, spec backend.Spec) (backend.Pane, error) {
	s := m.server
	program, cmd, err := s.resolve(spec)
	if err != nil {
		return nil, fmt.Errorf("opening the pane %q: %w", spec.Name, err)
	}
	return m.connect(ctx, CallOpen, spec.Name, func() (*memoryProcess, bool, error) {
		if proc := s.panes[spec.Name]; proc != nil && !proc.exited() {
			return proc, true, nil
		}
		s.opened++
		id := strconv.Itoa(s.opened)
		proc, err := startInMemory(backend.Ref{Address: s.address, Instance: id, Pane: id, Name: spec.Name}, program, cmd)
		if err == nil {
			s.panes[spec.Name] = proc
		}
		return proc, false, err
	})
}

// resolve finds spec's program. The command's Argv holds only its arguments.
func (s *memoryServer) resolve(spec backend.Spec) (Program, execspec.Command, error) {
	program, args := parseCommand(spec.Argv)
	if program == nil && len(spec.Argv) > 0 {
		program, args = s.Programs[spec.Argv[0]], spec.Argv[1:]
	}
	if program != nil {
		// The usual checks want a file to run.
		spec.Argv = append([]string{executable()}, args...)
	}
	cmd, err := execspec.Resolve(spec)
	switch {
	case err != nil:
		return nil, cmd, err
	case program == nil:
		return nil, cmd, fmt.Errorf("%w: %q cannot run in memory; use Agent.Argv, or name a func in MemoryOptions.Programs",
			errors.ErrUnsupported, spec.Argv[0])
	case spec.Placement == backend.Beside:
		return nil, cmd, fmt.Errorf("%w: in memory there is no pane to be beside", errors.ErrUnsupported)
	}
	cmd.Argv = slices.Clone(args)
	return program, cmd.WithDefaults("TERM=xterm-256color"), nil
}

// Attach implements [backend.Backend].
func (m *Memory) Attach(ctx context.Context, ref backend.Ref) (backend.Pane, error) {
	return m.connect(ctx, CallAttach, ref.Name, func() (*memoryProcess, bool, error) {
		if ref.Address != m.server.address {
			return nil, false, fmt.Errorf("%w: the Ref is another backend's", backend.ErrInvalid)
		}
		if proc := m.server.panes[ref.Name]; proc != nil && proc.ref == ref {
			return proc, true, nil
		}
		return nil, false, backend.ErrGone
	})
}

// connect returns a handle on the process that find gives, with the server locked.
func (m *Memory) connect(ctx context.Context, call Calls, name string, find func() (proc *memoryProcess, existed bool, err error)) (backend.Pane, error) {
	var pane *memoryPane
	err := m.server.faults.around(ctx, call, name, func() error {
		return m.locked(ctx, func() error {
			proc, existed, err := find()
			if err == nil {
				pane = &memoryPane{backend: m, proc: proc, view: proc.stream.View(), reattached: existed}
				m.handles[pane] = struct{}{}
			}
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("reaching the pane %q: %w", name, err)
	}
	return pane, nil
}

// List implements [backend.Backend].
func (m *Memory) List(ctx context.Context) ([]backend.Ref, error) {
	var refs []backend.Ref
	err := m.server.faults.around(ctx, CallList, "", func() error {
		return m.locked(ctx, func() error {
			for _, name := range slices.Sorted(maps.Keys(m.server.panes)) {
				refs = append(refs, m.server.panes[name].ref)
			}
			return nil
		})
	})
	if err != nil {
		return nil, fmt.Errorf("listing panes: %w", err)
	}
	return refs, nil
}

// Close implements [backend.Backend].
func (m *Memory) Close() error {
	s := m.server
	s.mu.Lock()
	var procs []*memoryProcess
	if !s.Survive && m.life.Err() == nil {
		procs = slices.Collect(maps.Values(s.panes))
	}
	m.close()
	handles := slices.Collect(maps.Keys(m.handles))
	s.mu.Unlock()

	for _, pane := range handles {
		_ = pane.Detach()
	}
	var ending sync.WaitGroup
	for _, proc := range procs {
		ending.Go(func() { _ = s.destroy(context.Background(), proc) })
	}
	ending.Wait()
	return nil
}

func (s *memoryServer) destroy(ctx context.Context, proc *memoryProcess) error {
	if err := proc.end(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.panes[proc.ref.Name] == proc {
		delete(s.panes, proc.ref.Name)
	}
	return nil
}
