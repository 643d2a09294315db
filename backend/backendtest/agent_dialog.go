package backendtest

import (
	"fmt"
	"strconv"
	"strings"
)

func (s *session) ask(dialog Dialog) {
	dialog.Question = s.expand(dialog.Question)
	if dialog.Selected < 0 || dialog.Selected >= max(1, len(dialog.Options)) {
		s.check(fmt.Errorf("the dialog %q has no option %d to select", dialog.Question, dialog.Selected))
		return
	}
	s.log(Entry{Event: Asked, Text: dialog.Question})
	s.dialog = &dialog
	switch {
	case s.headless:
		s.closeDialog(true) // Nobody is there to allow it.
		return
	case dialog.Until != "":
		s.pause(s.gate(dialog.Until), func() { s.closeDialog(false) })
	}
	s.announce("blocked")
}

func (s *session) dialogKey(key string) {
	d := s.dialog
	digit, _ := strconv.Atoi(key)
	switch {
	case key == "\x1b[A" || key == "\x1bOA":
		d.Selected = max(d.Selected-1, 0)
	case key == "\x1b[B" || key == "\x1bOB":
		d.Selected = max(min(d.Selected+1, len(d.Options)-1), 0)
	case key == "\x1b":
		s.choose("Escape", true)
	case key == "\r" && len(d.Options) == 0:
		s.choose("Enter", false)
	case d.Numbered && digit >= 1 && digit <= len(d.Options):
		d.Selected = digit - 1
		fallthrough
	case key == "\r":
		label := d.Options[d.Selected]
		word, _, _ := strings.Cut(label, " ")
		s.choose(label, strings.TrimRight(word, ",.") == "No")
	}
}

func (s *session) choose(answer string, denied bool) {
	s.log(Entry{Event: Chose, Text: answer})
	s.closeDialog(denied)
}

func (s *session) closeDialog(denied bool) {
	d := s.dialog
	s.dialog = nil
	s.stopWaiting()
	if denied && !d.Optional {
		s.script = d.Denied
		switch {
		case len(d.Denied) > 0:
		case s.phase == starting:
			// As in real agents, the dialog stays on the dead screen.
			s.dialog = d
			s.quit(1)
			return
		default:
			s.interrupt()
			return
		}
	}
	if s.phase == working {
		s.announce("working")
	} else {
		s.announce("clear")
	}
}
