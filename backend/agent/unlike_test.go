package agent_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/subprocess"
)

// withTUI talks to u in simulated time.
func withTUI(t *testing.T, u *tui, profile *agent.Profile, cols int, test func(*stage)) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage(t, "", bt.NewMemory(bt.MemoryOptions{Programs: map[string]bt.Program{"tui": u.run}}), 10*time.Minute)
		s.opts.Profile, s.size = profile, screen.Size{Cols: cols, Rows: 40}
		s.open(backend.Spec{Argv: []string{"tui"}})
		test(s)
	})
}

// converse has a turn for each text, and checks all that u has seen each time we think that something is over.
func (s *stage) converse(u *tui, lag time.Duration, texts ...string) {
	s.Helper()
	var want []string
	answer := func(q *agent.Question, label, logged string) {
		s.Helper()
		s.stays(8 * time.Second)
		s.equal(u.events(), want)
		s.ok(s.conv.Answer(s.ctx, q.ID, label))
		want = append(want, "chose "+logged)
	}
	const trusted = "Yes, I trust this folder"
	if u.trust && s.opts.Profile.Name == "generic" {
		answer(s.becomes(screen.Blocked).Question, "Yes", trusted)
	} else if u.trust {
		want = append(want, "chose "+trusted)
	}
	s.becomes(screen.Ready)
	for _, text := range texts {
		began := time.Now()
		turn := s.send(text)
		want = append(want, "prompt "+text)
		if u.approve {
			q := s.ends(turn, screen.Blocked).Question
			s.took(began, 0, u.stall+time.Second)
			began = time.Now().Add(8 * time.Second)
			answer(q, "1", "1. Yes")
		}
		s.ends(turn, screen.Ready)
		want = append(want, "done")
		s.equal(u.events(), want)
		s.took(began, 0, u.stall+u.work+lag)
		if s.Failed() {
			s.FailNow()
		}
	}
	s.stays(10 * time.Second)
	s.equal(u.events(), want)
}

const quotedTrust = "It said:\nTrust this folder?\n❯ 1. Yes, I trust this folder\n  2. No, exit\nenter to confirm · esc to cancel"

func TestStressUnlikeAgentsWithRandomTiming(t *testing.T) {
	t.Parallel()
	runs := 12
	if os.Getenv("PANEKIT_STRESS") == "1" {
		runs = 1000
	}
	claude, generic := agent.Claude(), agent.Generic()
	for seed := range uint64(runs) {
		r := rand.New(rand.NewPCG(seed, 1))
		pick := func(ms ...time.Duration) time.Duration { return ms[r.IntN(len(ms))] * time.Millisecond }
		u := &tui{
			look: []string{"claude", "claude", "bordered", "bare"}[seed%4], random: r,
			tear: pick(0, 5, 25, 60), blink: pick(0, 100, 500), stall: pick(0, 0, 300, 1500, 4000), work: pick(0, 20, 3000),
			trust: r.IntN(2) == 0, approve: r.IntN(2) == 0, clock: r.IntN(3) == 0,
		}
		profile, lag, cols := generic, 3*time.Second, 40+r.IntN(80)
		if seed%4 == 0 {
			profile, lag, u.answer = claude, 700*time.Millisecond, quotedTrust
		}
		if u.look == "bare" {
			u.blink = 200 * time.Millisecond // it has no working mark, only a timer
		}
		name := fmt.Sprintf("%d %s as %s, %d columns, tear %v blink %v stall %v work %v trust %v approve %v clock %v",
			seed, u.look, profile.Name, cols, u.tear, u.blink, u.stall, u.work, u.trust, u.approve, u.clock)
		t.Run(name, func(t *testing.T) {
			withTUI(t, u, profile, cols, func(s *stage) {
				s.converse(u, lag, "Type a message", "1. check this\n2. check that", "again", "again", strings.Repeat("many words ", 30)+"end")
			})
		})
	}
}

func TestAnApprovalAfterASlowRedrawGetsNoSecondEnter(t *testing.T) {
	for _, profile := range []*agent.Profile{agent.Claude(), agent.Generic()} {
		u := &tui{look: "claude", stall: 4 * time.Second, approve: true}
		withTUI(t, u, profile, 60, func(s *stage) { s.converse(u, 3*time.Second, "hello") })
	}
}

func TestADialogThatStallsAfterItsAnswerGetsNoSecondEnter(t *testing.T) {
	u := &tui{look: "claude", stall: 15 * time.Second, trust: true}
	withTUI(t, u, agent.Claude(), 60, func(s *stage) {
		s.becomes(screen.Ready)
		s.equal(u.events()[0], "chose Yes, I trust this folder")
		s.equal(slices.Contains(u.events(), `stray "\r"`), false)
	})
}

func TestAnAgentThatAnswersAtOnceAndPrintsNothing(t *testing.T) {
	u := &tui{look: "bordered", mute: true}
	withTUI(t, u, agent.Generic(), 60, func(s *stage) { s.converse(u, 2100*time.Millisecond, "one", "one") })

	// Claude Code shows every prompt that it takes, so an empty box alone proves nothing.
	u = &tui{look: "claude", mute: true}
	withTUI(t, u, agent.Claude(), 60, func(s *stage) {
		s.fails(s.conv.Send(s.ctx, "one"))(agent.ErrUncertain)
		s.equal(u.events(), []string{"prompt one", "done"})
	})
}

func TestAProgramThatTheProfileDoesNotKnowGetsNoByte(t *testing.T) {
	u := &tui{look: "bare", clock: true, blink: time.Second}
	withTUI(t, u, agent.Claude(), 60, func(s *stage) {
		s.fails(s.conv.Send(s.ctx, "one"))(backend.ErrNotSent, agent.ErrBlocked)
		s.equal(s.conv.Status().Question.Kind, agent.KindUnknown)
		s.stays(time.Minute)
		s.equal(u.events(), []string{})
	})
}

// withProgram talks to a real program through the generic profile.
func withProgram(t *testing.T, argv ...string) *stage { return withTiming(t, agent.Timing{}, argv...) }

func withTiming(t *testing.T, timing agent.Timing, argv ...string) *stage {
	t.Parallel()
	if _, err := exec.LookPath(argv[0]); err != nil {
		t.Skip(err)
	}
	b, err := subprocess.New(subprocess.Options{Grace: 50 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	s := newStage(t, "", b, realPatience)
	s.opts.Profile = agent.Generic()
	s.opts.Profile.Timing = timing
	s.open(backend.Spec{Argv: argv})
	return s
}

// heard waits for a file to hold want. On a loaded machine a program can be still for longer than a turn's end takes.
func (s *stage) heard(want string) {
	s.Helper()
	var got []byte
	for ; s.ctx.Err() == nil && len(got) < len(want); sleep(s.ctx, 10*time.Millisecond) {
		got, _ = os.ReadFile(s.opts.Launch.Dir + "/heard")
	}
	s.equal(string(got), want)
}

func TestALineModeLoop(t *testing.T) {
	s := withProgram(t, "sh", "-c", `while printf 'say> ' && IFS= read -r line; do
		printf '%s\n' "$line" >>heard
		case $line in ask) printf 'Sure? [y/N] '; read -r line; echo "answer $line" >>heard; esac
	done`)
	s.fails(s.conv.Send(s.ctx, "two\nlines"))(backend.ErrNotSent, errors.ErrUnsupported)
	s.fails(s.conv.Send(s.ctx, strings.Repeat("long ", 1000)))(backend.ErrNotSent)
	s.ends(s.send("it's $(literal) 日本語"), screen.Ready)
	turn := s.send("ask")
	s.ok(s.conv.Answer(s.ctx, s.becomes(screen.Blocked).Question.ID, "y Enter"))
	s.ends(turn, screen.Ready)
	s.heard("it's $(literal) 日本語\nask\nanswer y\n")
}

func TestAReadlineREPL(t *testing.T) {
	for _, argv := range [][]string{
		{"python3", "-I", "-i", "-q", "-c", "import sys; sys.__interactivehook__ = lambda: None; import readline; heard = open('heard', 'a', 1)"},
		{"bash", "-c", `while IFS= read -erp 'in: ' line; do echo 1 >>heard; done`},
	} {
		t.Run(argv[0], func(t *testing.T) {
			s := withProgram(t, argv...)
			for range 2 {
				s.ends(s.send("print(1, file=heard)"), screen.Ready)
			}
			s.heard("1\n1\n")
		})
	}
}

func TestAReportOfIdleMayComeBeforeBracketedPasteIsOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := &tui{look: "bare"}
		early := func(ctx context.Context, p *bt.Process) backend.Exit {
			_, _ = fmt.Fprint(p, "\x1b]7501;state=idle\x1b\\")
			sleep(ctx, 300*time.Millisecond)
			return u.run(ctx, p)
		}
		s := newStage(t, "", bt.NewMemory(bt.MemoryOptions{Programs: map[string]bt.Program{"tui": early}}), time.Hour)
		s.open(backend.Spec{Argv: []string{"tui"}})
		s.ends(s.send("two\nlines"), screen.Ready)
		s.equal(u.events(), []string{"prompt two\nlines", "done"})
	})
}

func TestAReportOfWorkBeforeTheRedrawDoesNotAskTheQuestionAgain(t *testing.T) {
	u := &tui{look: "claude", stall: 300 * time.Millisecond, approve: true, onAnswer: "\x1b]7501;state=working\x1b\\"}
	withTUI(t, u, agent.Claude(), 60, func(s *stage) { s.converse(u, 3*time.Second, "hello") })
}
