package fakeherdr

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/screen"
)

// A session is the layout. Its exported fields are what survives a restart.
type session struct {
	Workspaces []*workspace
	Active     string
	counter    int
	// aliases holds the ids that moved panes had.
	aliases map[string]*pane
}

type workspace struct {
	ID, Label, ActiveTab string
	Number               int
	Tabs                 []*tab
	TabsMade, PanesMade  int
	// worktree is set if the workspace heads a group.
	worktree object
}

type tab struct {
	ID, Focus string
	Root      *node
}

// A node is a pane, or a split.
type node struct {
	Pane          *pane
	Direction     string
	Ratio         float64
	First, Second *node
}

type pane struct {
	ID, Label, Cwd string

	workspace *workspace
	tab       *tab
	terminal  *terminal
	command   []string
	tokens    map[string]string
	// agent and state are what was last reported.
	agent, state string
}

// idDigits spells a counter, from 1, as herdr does.
func idDigits(n int) string {
	const alphabet = "123456789ABCDEFGHJKMNPQRSTVWXYZ0"
	if n == 0 {
		return ""
	}
	return idDigits((n-1)/len(alphabet)) + string(alphabet[(n-1)%len(alphabet)])
}

func (n *node) leaves() []*node {
	if n.Pane != nil {
		return []*node{n}
	}
	return append(n.First.leaves(), n.Second.leaves()...)
}

func (n *node) without(p *pane) *node {
	if n.Pane == p {
		return nil
	} else if n.Pane != nil {
		return n
	}
	n.First, n.Second = n.First.without(p), n.Second.without(p)
	if n.First == nil {
		return n.Second
	} else if n.Second == nil {
		return n.First
	}
	return n
}

// rects appends the place of each leaf, in order.
func (n *node) rects(area Rect, rects []Rect) []Rect {
	if n.Pane != nil {
		return append(rects, area)
	}
	first, second := area, area
	if n.Direction == "right" {
		first.Width = int(math.Round(float64(area.Width) * n.Ratio))
		second.X, second.Width = area.X+first.Width, area.Width-first.Width
	} else {
		first.Height = int(math.Round(float64(area.Height) * n.Ratio))
		second.Y, second.Height = area.Y+first.Height, area.Height-first.Height
	}
	return n.Second.rects(second, n.First.rects(first, rects))
}

func (s *session) tabs() (tabs []*tab) {
	for _, w := range s.Workspaces {
		tabs = append(tabs, w.Tabs...)
	}
	return tabs
}

func (s *session) panes() (panes []*pane) {
	for _, t := range s.tabs() {
		for _, leaf := range t.Root.leaves() {
			panes = append(panes, leaf.Pane)
		}
	}
	return panes
}

func lookUp[T any](kind, id string, all []*T, idOf func(*T) string) (*T, error) {
	if i := slices.IndexFunc(all, func(v *T) bool { return idOf(v) == id }); i >= 0 {
		return all[i], nil
	}
	return nil, &Error{kind + "_not_found", kind + " " + id + " not found"}
}

func (s *session) pane(id string) (*pane, error) {
	if moved := s.aliases[id]; moved != nil {
		id = moved.ID
	}
	return lookUp("pane", id, s.panes(), func(p *pane) string { return p.ID })
}

func (s *session) tab(id string) (*tab, error) {
	return lookUp("tab", id, s.tabs(), func(t *tab) string { return t.ID })
}

func (s *session) workspace(id string) (*workspace, error) {
	return lookUp("workspace", id, s.Workspaces, func(w *workspace) string { return w.ID })
}

// unlink takes a pane out of the layout, and an emptied tab and workspace with it.
func (s *session) unlink(p *pane) {
	w, t := p.workspace, p.tab
	if t.Root = t.Root.without(p); t.Root != nil {
		if t.Focus == p.ID {
			t.Focus = t.Root.leaves()[0].Pane.ID
		}
		return
	}
	if w.Tabs = slices.DeleteFunc(w.Tabs, func(other *tab) bool { return other == t }); len(w.Tabs) > 0 {
		if w.ActiveTab == t.ID {
			w.ActiveTab = w.Tabs[len(w.Tabs)-1].ID
		}
		return
	}
	s.Workspaces = slices.DeleteFunc(s.Workspaces, func(other *workspace) bool { return other == w })
	if s.Active == w.ID {
		if s.Active = ""; len(s.Workspaces) > 0 {
			s.Active = s.Workspaces[0].ID
		}
	}
}

func (s *server) area() Rect {
	const sidebar, tabRow = 26, 1
	return Rect{sidebar, tabRow, s.Size.Cols - sidebar, s.Size.Rows - tabRow}
}

// spawnSize is, in 0.8, that of the active tab's first pane, wherever the new one goes.
func (s *server) spawnSize() screen.Size {
	rect := s.area()
	if w, err := s.workspace(s.Active); err == nil && !s.newer() {
		t, _ := s.tab(w.ActiveTab)
		rect = t.Root.rects(rect, nil)[0]
	}
	return screen.Size{Cols: rect.Width, Rows: rect.Height}
}

func (s *server) save() {
	data, _ := json.Marshal(s.session)
	_ = statefile.Write(s.saved(), data, statefile.Atomic) // The test may have removed its directory.
}

// restore brings each saved pane back, with its id and label, as a fresh shell.
func (s *server) restore() error {
	data, err := os.ReadFile(s.saved())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := errors.Join(err, json.Unmarshal(data, &s.session)); err != nil {
		return err
	}
	for _, w := range s.Workspaces {
		s.counter = max(s.counter, w.Number)
		for _, t := range w.Tabs {
			for _, leaf := range t.Root.leaves() {
				leaf.Pane.workspace, leaf.Pane.tab = w, t
				if err := s.spawn(leaf.Pane, nil); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
