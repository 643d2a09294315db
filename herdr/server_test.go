package herdr_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

func TestSocketIsFoundAsHerdrFindsIt(t *testing.T) {
	for _, c := range []struct {
		opts                  herdr.Options
		path, session, config string
		want                  string
	}{
		{want: "/home/u/.config/herdr/herdr.sock"},
		{config: "/c", want: "/c/herdr/herdr.sock"},
		{config: "/c", session: "work", want: "/c/herdr/sessions/work/herdr.sock"},
		{config: "/c", session: "default", want: "/c/herdr/herdr.sock"},
		{path: "/env.sock", session: "work", want: "/env.sock"},
		{opts: herdr.Options{Session: "own"}, path: "/env.sock", config: "/c", want: "/c/herdr/sessions/own/herdr.sock"},
		{opts: herdr.Options{Socket: "/own.sock"}, path: "/env.sock", want: "/own.sock"},
		{opts: herdr.Options{Session: ".."}},
		{session: "a/b"},
		{opts: herdr.Options{Socket: "/own.sock", Session: "own"}},
		{opts: herdr.Options{Socket: "/" + strings.Repeat("s", 200)}},
		{opts: herdr.Options{Socket: "/" + strings.Repeat("s", 96)}}, // Its second socket would not fit.
		{opts: herdr.Options{Timeout: -1}},
	} {
		t.Setenv("HOME", "/home/u")
		t.Setenv("XDG_CONFIG_HOME", c.config)
		t.Setenv("HERDR_SOCKET_PATH", c.path)
		t.Setenv("HERDR_SESSION", c.session)
		switch b, err := herdr.New(c.opts); {
		case c.want == "" && errors.Is(err, backend.ErrInvalid):
		case err != nil:
			t.Errorf("%+v: %v", c, err)
		case b.Address().Socket != c.want:
			t.Errorf("%+v: the socket is %s", c, b.Address().Socket)
		}
	}
}

func TestOnlyOpenStartsAServerAndOnlyOne(t *testing.T) {
	r := installRig(t, fakeherdr.Options{}, herdr.Options{})
	t.Setenv("CLAUDECODE", "1")
	t.Setenv("MY_API_KEY", "for-the-agent-alone")
	binary := r.script(fmt.Sprintf(`[ "$1" != server ] || echo "$HERDR_SESSION,$CLAUDECODE$PANEKIT_PANE$MY_API_KEY" >>'%s/servers'; exec '%s' "$@"`, r.dir, r.Binary))
	r.b = r.backend(herdr.Options{Binary: binary})
	r.ok(r.b.Preflight(r.ctx))
	r.ok(errOf(r.b.List(r.ctx)))
	r.is("Adopt", errOf(r.b.Adopt(r.ctx, "w1:p1")), backend.ErrLost)
	r.is("Attach", errOf(r.b.Attach(r.ctx, backend.Ref{Address: r.b.Address(), Instance: "term_1", Name: "job"})), backend.ErrGone)
	if r.Running() {
		t.Fatal("a server runs before Open")
	}

	var group errgroup.Group
	for _, owner := range []string{"a", "b", "c"} {
		b := r.backend(herdr.Options{Owner: owner, Binary: binary})
		group.Go(func() error { return errors.Join(errOf(b.Open(r.ctx, r.spec("job", echo))), b.Close()) })
	}
	r.ok(group.Wait())
	if n := len(r.Panes()); n != 3 {
		t.Errorf("the server has %d panes after its starters closed, want 3", n)
	}
	// The socket is no session's, so the server must not be given the user's saved layout.
	if servers := strings.Fields(r.read("servers")); len(servers) != 1 || !strings.HasPrefix(servers[0], "panekit-") || !strings.HasSuffix(servers[0], ",") {
		t.Errorf("the servers' sessions and marks were %q, want one session of ours and no marks or secrets", servers)
	}
}

// With an Output comment the example would run on the server of whoever runs the tests.
func TestExampleRunsOnTheHerdrThatTheEnvironmentNames(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	for _, entry := range r.Env() {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	stdout, out := os.Stdout, must(os.Create(filepath.Join(r.dir, "out")))(r)
	os.Stdout = out
	ExampleBackend()
	os.Stdout = stdout
	r.ok(out.Close())
	if got := r.read("out"); got != "built true\n" {
		t.Errorf("the example printed %q", got)
	}
	r.leftNothing()
}

func TestUnusableHerdrIsNamedBeforeAnythingStarts(t *testing.T) {
	r := installRig(t, fakeherdr.Options{}, herdr.Options{})
	for says, binary := range map[string]string{
		"install herdr": filepath.Join(r.dir, "missing"),
		"0.7.5":         r.script("echo herdr 0.7.5"),
		"bad config":    r.script(`[ "$1" = server ] || exec echo herdr 0.10.0; echo bad config >&2; exit 1`),
	} {
		b := r.backend(herdr.Options{Binary: binary})
		_, err := b.Open(r.ctx, r.spec("job", echo))
		if !errors.Is(err, backend.ErrUnavailable) || errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), says) {
			t.Errorf("Open: %v, want unavailable and %q", err, says)
		}
		if says != "bad config" {
			r.is("Preflight", b.Preflight(r.ctx), backend.ErrUnavailable)
		}
	}
	r.Start()
	r.leftNothing()
}

// standIn listens on the rig's socket, and answers each request's line.
func (r *rig) standIn(answer func(request string, reply io.Writer)) {
	listener := must(net.Listen("unix", r.Socket))(r)
	var served sync.WaitGroup
	served.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if line, err := bufio.NewReader(conn).ReadString('\n'); err == nil {
				answer(line, conn)
			}
			_ = conn.Close()
		}
	})
	r.Cleanup(func() {
		_ = listener.Close()
		served.Wait()
	})
}

func TestBadReplyIsATypedError(t *testing.T) {
	refusal := func(code string) string {
		return `{"id":"","error":{"code":"` + code + `","message":"not found"}}` + "\n"
	}
	for name, c := range map[string]struct {
		reply string
		want  error
		code  herdr.Code
	}{
		"nothing":        {reply: "", want: backend.ErrLost},
		"cut short":      {reply: `{"result":{"type":"pane_list","panes":[]}}`, want: backend.ErrLost},
		"not JSON":       {reply: "\x1b[2Jpane not found\n", want: herdr.ErrBadReply},
		"another type":   {reply: `{"result":{"type":"ok"}}` + "\n", want: herdr.ErrBadReply},
		"no list":        {reply: `{"result":{"type":"pane_list"}}` + "\n", want: herdr.ErrBadReply},
		"no ids":         {reply: `{"result":{"type":"pane_list","panes":[{}]}}` + "\n", want: herdr.ErrBadReply},
		"oversized":      {reply: strings.Repeat(" ", 33<<20), want: herdr.ErrBadReply},
		"shutting down":  {refusal("server_unavailable"), backend.ErrLost, herdr.ServerUnavailable},
		"no method":      {refusal("invalid_request"), errors.ErrUnsupported, herdr.InvalidRequest},
		"no method, 0.9": {refusal("unknown_method"), errors.ErrUnsupported, herdr.UnknownMethod},
		"a new code":     {reply: refusal("plugin_not_found"), code: "plugin_not_found"},
	} {
		t.Run(name, func(t *testing.T) {
			r := installRig(t, fakeherdr.Options{}, herdr.Options{Timeout: patience})
			r.standIn(func(_ string, reply io.Writer) { _, _ = io.WriteString(reply, c.reply) })
			_, err := r.b.List(r.ctx)
			if err == nil || (c.want != nil && !errors.Is(err, c.want)) || errors.Is(err, backend.ErrGone) || strings.Contains(err.Error(), "\x1b") {
				t.Errorf("List: %q, want %v, and no proof that a pane is gone", err, c.want)
			}
			if got, ok := errors.AsType[*herdr.Error](err); ok != (c.code != "") || (ok && got.Code != c.code) {
				t.Errorf("List: %v, want the code %q", err, c.code)
			}
		})
	}
}

func TestOldServerIsRefused(t *testing.T) {
	r := installRig(t, fakeherdr.Options{}, herdr.Options{})
	r.standIn(func(_ string, reply io.Writer) { fmt.Fprintln(reply, `{"result":{"type":"pong","version":"0.8.0"}}`) })
	r.is("Preflight", r.b.Preflight(r.ctx), backend.ErrUnavailable)
	r.is("Open", errOf(r.b.Open(r.ctx, r.spec("job", echo))), backend.ErrUnavailable)
}

func TestOpenThatFailsHalfWayLeavesNothing(t *testing.T) {
	for _, method := range []string{"workspace.create", "layout.apply", "pane.get", "workspace.rename", "pane.process_info"} {
		t.Run(method, func(t *testing.T) {
			r := newRig(t, fakeherdr.Options{}, herdr.Options{})
			// The server carries the request out, but its reply is garbled.
			front := installRig(t, fakeherdr.Options{}, herdr.Options{Binary: r.Binary})
			front.standIn(func(request string, reply io.Writer) {
				conn, err := net.Dial("unix", r.Socket)
				if err != nil || strings.Contains(request, "server.stop") {
					return
				}
				defer conn.Close()
				_, _ = io.WriteString(conn, request)
				answer, _ := io.ReadAll(conn)
				if strings.Contains(request, `"`+method+`"`) {
					answer = []byte("?\n")
				}
				_, _ = reply.Write(answer)
			})
			r.is("Open", errOf(front.b.Open(r.ctx, r.spec("job", counted))), herdr.ErrBadReply)
			r.runtime = front.runtime
			r.leftNothing()
			r.eventually("the program has ended", func() bool { return r.running() == 0 })
		})
	}
}

func TestDirectoryThatGoesMissingIsNeverSwappedForHome(t *testing.T) {
	r := installRig(t, fakeherdr.Options{}, herdr.Options{})
	spec := r.spec("job", "echo ran in $PWD")
	spec.Dir = filepath.Join(r.dir, "work")
	r.ok(os.Mkdir(spec.Dir, 0o700))
	// It goes after Open has checked it, as the server starts.
	r.b = r.backend(herdr.Options{Binary: r.script(fmt.Sprintf(`rm -rf '%s'; exec '%s' "$@"`, spec.Dir, r.Binary))})
	pane := must(r.b.Open(r.ctx, spec))(r)
	if exit, text := must(pane.Wait(r.ctx))(r), must(pane.Snapshot(r.ctx))(r).Text(); exit == 0 || strings.Contains(text, "ran in") {
		t.Errorf("the program ended with %v, showing %q", exit, text)
	}
}

func TestProgramOnAServerThatWeStartedCanBeInterrupted(t *testing.T) {
	r := installRig(t, fakeherdr.Options{}, herdr.Options{})
	pane := r.open("job", "echo ready; exec cat")
	r.ok(pane.Keys(r.ctx, "C-c"))
	if exit := must(pane.Wait(r.ctx))(r); exit != 130 {
		t.Errorf("Wait = %v, want 130", exit)
	}
}
