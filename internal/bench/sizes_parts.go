package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/status"
	"github.com/panekit/panekit/internal/bench/sample"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/subprocess"
	"github.com/panekit/panekit/tmux/tail"
)

// fullScreen fills a screen with a long answer, in which every other word is bold, above an input box.
func fullScreen(size screen.Size) string {
	row := "\n  " + strings.Repeat("\x1b[1mbold\x1b[m word ", (size.Cols-3)/10)
	return "● Done." + strings.Repeat(row, size.Rows-5) + sample.InputBox(readyFooter)
}

// fullText is what fullScreen must look like, found without the emulator.
func fullText(size screen.Size) string { return screen.FromText(ansi.Strip(fullScreen(size))).Text() }

func screenSizes(r *rig) {
	rules := agent.Claude().Rules
	r.growAll([]string{"`screen`: fill, with a snapshot each 4 KiB", "`FromText`", "`Classify`, one long answer", "`Classify`, no input box"},
		screenScale(), func(_ *rig, n int) []step {
			size := square(n)
			output := []byte(sample.AsPrinted(fullScreen(size)))
			snap := play(size, output)
			text, boxless := fullText(size), *snap
			boxless.Lines = snap.Lines[:size.Rows-4]
			return []step{
				whole(func() { same("the screen", play(size, output).Text(), text) }),
				whole(func() { same("the rows", len(screen.FromText(text).Lines), size.Rows) }),
				whole(func() { same("the state", rules.Classify(snap).State, screen.Ready) }),
				whole(func() { same("the state", rules.Classify(&boxless).State, screen.Starting) }),
			}
		})
	r.grow("`tail`: write, read, `Text`", byteScale(100, tail.DefaultRingSize-100), func(r *rig, n int) step {
		log := sample.Lines(sample.ColouredLog, n)
		return whole(func() {
			ring := tail.NewRing(0)
			must(ring.Write([]byte(log)))
			same("the lines", strings.Count(must(ring.Wait(r.ctx, "")).Text(), "\n"), strings.Count(log, "\n"))
		})
	})
}

// largeProfile is the scripted agent's, with rules added before its own until it has nearly size bytes.
func largeProfile(size int) string {
	head, rules, _ := strings.Cut(string(backendtest.ProfileFile()), "[screen.rule]\n")
	added := sample.Lines("rule-%d = { state = \"failed\", last = 'Error %d: (?P<message>.*)' }\n", size-len(head+rules)-100)
	return head + "[screen.rule]\n" + added + rules
}

func profileSizes(r *rig) {
	r.growAll([]string{"`ParseProfile`", "`Classify`, many rules"}, profileScale(), func(_ *rig, n int) []step {
		data, snap := []byte(largeProfile(n)), screen.FromText("● Done."+sample.InputBox(readyFooter))
		parse := func() *agent.Profile { return must(agent.ParseProfile("large.toml", data)) }
		p := parse()
		return []step{
			whole(func() { same("the rules", len(parse().Rules.Rules), len(p.Rules.Rules)) }),
			whole(func() { same("the state", p.Rules.Classify(snap).State, screen.Ready) }),
		}
	})
}

func reportSizes(r *rig) {
	r.growAll([]string{"End line to sealed", "`Load`", "`Report` to JSON and back"}, reportScale(), func(r *rig, n int) []step {
		sealer, body := r.sealer(), sample.Prose(n)
		sealed := must(must(sealer.Prepare("kept", r.dir())).SealBytes([]byte(body)))
		return []step{
			func() time.Duration { return r.sealing(sealer, body, r.awaitSeal) },
			whole(func() { same("the digest", must(sealer.Load("kept")).Digest, sealed.Digest) }),
			whole(func() {
				var back report.Report
				check(json.Unmarshal(must(json.Marshal(sealed)), &back))
				same("the body", string(back.Body), body)
			}),
		}
	})
}

func headlessSizes(r *rig) {
	r.grow("`subprocess.Run` of `cat`", reportScale(), func(r *rig, n int) step {
		job := subprocess.Job{Argv: []string{"cat"}, Stdin: sample.Prose(n), BaseDir: r.root}
		return whole(func() { same("the output", string(must(subprocess.Run(r.ctx, job)).Stdout), job.Stdin) })
	})
	r.grow("`ParseCommand`", promptScale(), func(_ *rig, n int) step {
		const word = `"a word" `
		command := fmt.Sprint("echo ", strings.Repeat(word, n/len(word)))
		return whole(func() { same("the words", len(must(subprocess.ParseCommand(command))), 1+n/len(word)) })
	})
}

// hookSizes puts the session's id last, where it is hardest to find.
func hookSizes(r *rig) {
	bridge := must(status.Open(r.dir()))
	r.closeAtEnd(bridge)
	hook := func(script string) func(*rig, int) step {
		return func(r *rig, n int) step {
			session := rand.Text()
			payload := r.file("payload", fmt.Sprintf(`{"message":%q,"session_id":%q}`, sample.Words(n), session))
			return whole(func() {
				r.command(sh(script, bridge.Env(true)["PANEKIT_STATUS"], payload)...)
				same("the session", bridge.Current().Session, session)
			})
		}
	}
	r.grow("A hook, JSON on stdin", byteScale(100, 16<<20), hook(`"$1" hook idle <"$2"`))
	r.grow("A hook, JSON as an argument", byteScale(100, 120<<10), hook(`"$1" hook idle "$(cat "$2")"`))
}
