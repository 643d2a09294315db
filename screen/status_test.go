package screen_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/screen"
)

func TestStatusFollowsReports(t *testing.T) {
	var manyParts string
	for i := range 100 {
		manyParts += fmt.Sprintf(" state=done:id=part%d", i)
	}
	for _, c := range []struct {
		name, reports string
		want          screen.Status
	}{
		{"all fields", "app=codex:state=blocked:kind=permission:msg=cm0gLXI=:new=1",
			screen.Status{State: "blocked", Kind: "permission", App: "codex", Message: "rm -r", Seq: 1}},
		{"unpadded message with controls", "state=error:msg=YQobYg", screen.Status{State: "error", Message: "a  b", Seq: 1}},
		{"bad message", "state=error:msg=%%", screen.Status{State: "error", Seq: 1}},
		{"a report replaces its record", "state=blocked:kind=question state=idle", screen.Status{State: "idle", Seq: 2}},
		{"a quick turn", "state=idle state=working state=done", screen.Status{State: "done", Seq: 3, Worked: 2}},
		{"blocked outranks", "state=blocked:id=a state=idle", screen.Status{State: "blocked", Seq: 2}},
		{"until cleared", "state=blocked:id=a state=idle state=clear:id=a", screen.Status{State: "idle", Seq: 3}},
		{"clear takes what is beneath", "state=blocked:id=a/b state=clear:id=a", screen.Status{Seq: 2}},
		{"clear spares a longer name", "state=blocked:id=ab state=clear:id=a", screen.Status{State: "blocked", Seq: 2}},
		{"clear all", "state=idle state=blocked:id=a state=clear", screen.Status{Seq: 3}},
		{"a part does not end the turn", "state=working state=done:id=a", screen.Status{State: "working", Seq: 2, Worked: 1}},
		{"a part does not make a turn", "state=idle state=working:id=a", screen.Status{State: "idle", Seq: 2}},
		{"only parts", "state=idle:id=a state=working:id=b", screen.Status{State: "working", Seq: 2, Worked: 2}},
		{"no report", "state=idle ? state=napping app=x", screen.Status{State: "idle", Seq: 1}},
		{"many parts spare the whole", "state=idle" + manyParts, screen.Status{State: "idle", Seq: 101}},
		{"many parts spare a block", "state=blocked:id=a" + manyParts, screen.Status{State: "blocked", Seq: 101}},
		{"too long", "state=idle state=done:msg=" + strings.Repeat("QUFB", 5000), screen.Status{State: "idle", Seq: 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScreen(t, smallSize)
			for report := range strings.FieldsSeq(c.reports) {
				play(s, "\x1b]7501;"+report+"\x1b\\")
			}
			if diff := cmp.Diff(c.want, s.Snapshot().Status); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestRecordedCodexReportsItsState(t *testing.T) {
	for name, want := range map[string]string{"trust": "blocked", "permission-write": "blocked", "done": "done"} {
		got := play(newScreen(t, recordingSize), string(readTestdata(t, "testdata/streams/codex-"+name+".raw"))).Status
		if got.State != want || got.App != "codex" {
			t.Errorf("%s: got %+v, want %s", name, got, want)
		}
	}
}

func TestQueriesAreAnsweredInOrder(t *testing.T) {
	for query, want := range map[string]string{
		"\x1b]7501;?\a\x1b[c":             "\x1b]7501;?\x1b\\\x1b[?62;22c",
		"\x1b[>c\x1b[>0q\x1b[5n":          "\x1b[>1;0;0c\x1bP>|panekit\x1b\\\x1b[0n",
		"\n日本\x1b[6n\x1b[?6n":             "\x1b[2;5R\x1b[?2;5R",
		"0123456789\x1b[6n":               "\x1b[1;10R",
		"\x1b[2;4r\x1b[?6h\x1b[2H\x1b[6n": "\x1b[2;1R",
		"\x1b[18t":                        "\x1b[8;4;10t",
		"\x1b[?2026$p\x1b[?1007$p":        "\x1b[?2026;2$y\x1b[?1007;0$y",
		"\x1b[?2004h\x1b[?2004$p":         "\x1b[?2004;1$y",
		"\x1b[?1$p\x1b[?6$p\x1b[?7$p":     "\x1b[?1;2$y\x1b[?6;2$y\x1b[?7;1$y",
		"\x1b[?25$p\x1b[?1049$p":          "\x1b[?25;1$y\x1b[?1049;2$y",
		"\x1b[4h\x1b[4$p\x1b[20$p":        "\x1b[4;1$y\x1b[20;0$y",
		"\x1b]10;?\a\x1b]11;?\x1b\\":      "\x1b]10;rgb:ffff/ffff/ffff\a\x1b]11;rgb:0000/0000/0000\x1b\\",
		"\x1b]4;196;?\a":                  "\x1b]4;196;rgb:ffff/0000/0000\a",
		"\x1b[?u\x1b]12;#eeeeee\a":        "",
		"\x1b]2;title\a\x1b[21t":          "",
		"\x1b[?62;22c\x1b[>1;0;0c":        "",
		"\x1bPtmux;\x1b\x1b]11;?\a\x1b\\": "",
	} {
		var got []byte
		s, err := screen.New(smallSize, screen.Options{Reply: func(p []byte) { got = append(got, p...) }})
		if err != nil {
			t.Fatal(err)
		}
		answered := play(s, query)
		if string(got) != want {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
		if diff := cmp.Diff(answered, play(newScreen(t, smallSize), query)); diff != "" {
			t.Errorf("%q: the screen depends on Reply:\n%s", query, diff)
		}
	}
}
