package secret_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/secret"
)

const token = "ghp_x7Qp2LmZ9vRt4KbW8sYc3NdF"

// wantMasked checks texts in which what must be masked stands between « and ».
func wantMasked(t *testing.T, m *secret.Masker, texts ...string) {
	t.Helper()
	for _, marked := range texts {
		var text, want strings.Builder
		hidden := false
		for _, r := range marked {
			if r == '«' || r == '»' {
				hidden = r == '«'
				continue
			}
			text.WriteRune(r)
			if hidden && !secret.Layout(r) {
				r = '*'
			}
			want.WriteRune(r)
		}
		if got := m.Mask(text.String()); got != want.String() {
			t.Errorf("Mask(%q)\n got %q\nwant %q", text.String(), got, want.String())
		}
	}
}

func TestSecretsAreMaskedWholeWrappedOrCutOff(t *testing.T) {
	t.Setenv("INHERITED_token", "from-our-environment")
	m := secret.New(map[string]string{
		"GH_PAT": token, "PASSWORD": "hunter22", "SHORT_KEY": "abc", "PLAIN": "nothing-to-hide-here",
	}, []string{"pin1", "mot de passe: été"})
	wantMasked(t, m,
		"key «"+token+"».", "/tmp/«"+token+"»/f", "«from-our-environment»", "«hunter22» hunter2",
		"eleven KbW8sYc3NdF",
		"twelve «4KbW8sYc3NdF»", "«ghp_x7Qp2LmZ9v» is its start", "«from-our-envir»…",
		"│ «ghp_x7Qp2 │\n│ LmZ9vRt4K»  │", "abc nothing-to-hide-here é «pin1»", "\x1b[1m«pin1»\x1b[0m", "«mot de\npasse: été»",
	)
}

func TestPathsAndCommandsStayReadable(t *testing.T) {
	project := t.TempDir()
	awaittest.Must(0, os.WriteFile(filepath.Join(project, "service-account.json"), nil, 0o600))
	m := secret.New(map[string]string{
		"GOOGLE_APPLICATION_CREDENTIALS": project + "/service-account.json",
		"RELATIVE_KEY":                   "service-account.json",
		"REGISTRY":                       "http://localhost:4873/packages/@scope",
		"MISSING_KEY":                    project + "/src/not-there.pem",
		"DEPLOY_TOKEN":                   "production-cluster-8f3a9c1d2e4b77aa-Zk2",
		"DB_PASS":                        "my-project",
	}, []string{"rf", "rm", "e", "src"}, project)
	wantMasked(t, m,
		"rm -rf "+project+"/src", "cat "+project+"/service-account.json service-account.json",
		"curl localhost:4873/packages", "kubectl delete production-cluster-old", "rm -r /srv/cluster-8f3a9c1d2e4b/data", "rm -r ../my-project/build",
		"echo perf delete «e» «my-project» «production-cluster-8f3a9c1d2e4b77aa-Zk2»",
	)
}

func TestPassedValuesAreSecretsUnlessShortOrPaths(t *testing.T) {
	dir := t.TempDir()
	awaittest.Must(0, os.Mkdir(filepath.Join(dir, "generated"), 0o700))
	env := map[string]string{
		"ANY": "quite ordinary", "SHORT": "seven77", "OUT": "generated", "UNNAMED": "left alone",
		"DATABASE_URL": "postgres://app:s3/cr%40t@pw@db.example.com:5432/orders",
		"LOCAL_URL":    "postgres://postgres:postgres@localhost/test",
		"HOOK":         "https://hooks.example.com/services/T01/x7Qp2LmZ9vRt",
		"API":          "https://api.example.com/v1?token=t0ken-of-api",
	}
	names := []string{"ANY", "SHORT", "OUT", "DATABASE_URL", "LOCAL_URL", "HOOK", "API", "UNSET"}
	texts := []string{
		"«quite ordinary» seven77 generated left alone",
		"postgres://app:«s3/cr%40t@pw»@db.example.com:5432/orders, or «s3/cr@t@pw»",
		"psql -U postgres -h db.example.com postgres://postgres:«postgres»@localhost/test",
		"curl https://hooks.example.com/«services/T01/x7Qp2LmZ9vRt» https://api.example.com/v1 «t0ken-of-api»",
	}
	wantMasked(t, secret.New(env, secret.Passed(env, names, dir)), texts...)

	if runtime.GOOS != "linux" {
		return
	}
	agent := exec.CommandContext(t.Context(), "cat")
	for name, value := range env {
		agent.Env = append(agent.Env, name+"="+value)
	}
	input, output := awaittest.Must(agent.StdinPipe()), awaittest.Must(agent.StdoutPipe())
	awaittest.Must(0, agent.Start())
	// Its echo shows that the program has started, with its environment in place.
	awaittest.Must(io.WriteString(input, "x"))
	awaittest.Must(output.Read(make([]byte, 1)))
	environ := awaittest.Must(proctree.Inspector(agent.Process.Pid).Environ(t.Context()))
	wantMasked(t, secret.New(nil, secret.InEnvironment(environ, names, dir)), texts...)
	awaittest.Must(0, errors.Join(input.Close(), agent.Wait()))
}

func TestPasswordOfAnyURLIsMaskedAndNothingElseOfIt(t *testing.T) {
	wantMasked(t, secret.New(nil, nil),
		"fatal: https://bob:«pw»@git.example.com/a@b.git", "redis://:«p@ss&w:rd»@cache:6379", `{"url":"amqp://a:«b»@c","mail":"d@e"}`,
		"│ mysql://root:«hun │\n│ ter2»@db/x        │", "a://u:«1»@h b://u:«2»@h",
		"jdbc:postgresql://db/x?user=a&password=«hunter2»&ssl=true", "db://h?pwd=«abc»\nreboot",
		"http://localhost:3000 and bob@example.com", "http://localhost:3000\nroot@host", "ssh://git@host:22/x", "http://[::1]:80/@me",
		"https://x:$TOKEN@host", "curl http://a:$(reboot)@host", "curl http://a:b;reboot;@host", "://",
	)
}

func TestMarkedURLIsMaskedButItsHostAloneIsNot(t *testing.T) {
	wantMasked(t, secret.New(nil, []string{"https://u8x2k1q9z7.example.com/x7Qp2LmZ9vRt"}),
		"«https://u8x2k1q9z7.example.com/x7Qp2LmZ9vRt»", "curl https://u8x2k1q9z7.example.com/other «x7Qp2LmZ9vRt»")
}

func TestErrorsAreMaskedAllTheWayDown(t *testing.T) {
	m := secret.New(nil, []string{token})
	harmless := &fs.PathError{Op: "open", Path: "f", Err: fs.ErrNotExist}
	leaking := fmt.Errorf("%s: %w", token, io.EOF)
	masked := m.Error(fmt.Errorf("run: %w", errors.Join(harmless, leaking)))
	for queue := []error{masked}; len(queue) > 0; queue = queue[1:] {
		if strings.Contains(queue[0].Error(), token) {
			t.Errorf("%q shows the secret", queue[0])
		}
		if joined, ok := queue[0].(interface{ Unwrap() []error }); ok {
			queue = append(queue, joined.Unwrap()...)
		} else if inner := errors.Unwrap(queue[0]); inner != nil {
			queue = append(queue, inner)
		}
	}
	var found *fs.PathError
	if !errors.Is(masked, io.EOF) || !errors.Is(masked, leaking) || !errors.As(masked, &found) || found != harmless {
		t.Errorf("%q no longer matches what it wraps", masked)
	}
	if m.Error(nil) != nil {
		t.Error("no error became one")
	}
}

func TestLongTextIsMaskedAsItsLinesAre(t *testing.T) {
	m := secret.New(nil, []string{token, "pin1"})
	lines := []string{token, token[:9] + " │\n│ " + token[9:], token[3:20], "pin1", "spin1", "x://u:password@h/", "世界\xff é", "plain words"}
	random := rand.New(rand.NewPCG(3, 4))
	var text, want, got strings.Builder
	for text.Len() < 2<<20 {
		line := lines[random.IntN(len(lines))] + " ;\n"
		text.WriteString(line)
		want.WriteString(m.Mask(line))
	}
	awaittest.Must(0, m.Copy(&got, iotest.HalfReader(strings.NewReader(text.String()))))
	if got.String() != want.String() {
		t.Error("the text was masked differently from its lines")
	}
	if err := m.Copy(io.Discard, iotest.ErrReader(io.ErrUnexpectedEOF)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a failed read gave %v", err)
	}
}

func TestCopyNeedsLittleMemory(t *testing.T) {
	m, text := secret.New(nil, []string{token}), strings.Repeat("a line of a log, with "+token+"\n", 160_000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	awaittest.Must(0, m.Copy(io.Discard, strings.NewReader(text)))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(len(text)/2) {
		t.Errorf("masking %d bytes allocated %d", len(text), used)
	}
}

func FuzzMaskOnlyPutsAsterisksAndLeavesNoToken(f *testing.F) {
	f.Add("before ", " after", "pin")
	f.Add("a://b:c\n", "@d?pwd=\xff", "x://y:password@z/?key=12345678")
	f.Fuzz(func(t *testing.T, before, after, marked string) {
		text := before + token + after
		got := secret.New(nil, []string{token, marked}).Mask(text)
		onlyMasked := func(was, is rune) bool { return is == was || is == '*' }
		if strings.Contains(got, token) || utf8.ValidString(text) && !slices.EqualFunc([]rune(text), []rune(got), onlyMasked) {
			t.Errorf("Mask(%q) = %q", text, got)
		}
	})
}

func TestEachOfManySecretsIsMasked(t *testing.T) {
	// The last three end alike, and are made of words, so that no fragment gives them away.
	secrets := append(manyTokens(1000), "same ending", "another-same-ending", "third-same-ending")
	m := secret.New(nil, secrets)
	if got := m.Mask(strings.Join(secrets, ", ")); strings.Trim(got, "*, ") != "" {
		t.Errorf("left readable: %.100q", strings.Trim(got, "*, "))
	}
}

// manyTokens returns n secrets that begin alike, as those of one provider do.
func manyTokens(n int) (tokens []string) {
	random := rand.New(rand.NewPCG(5, 6))
	for range n {
		tokens = append(tokens, fmt.Sprintf("ghp_%016x%016x", random.Uint64(), random.Uint64()))
	}
	return tokens
}

func BenchmarkCopy32MiB(b *testing.B) {
	for _, known := range []int{1, 100, 1000} {
		tokens := manyTokens(known)
		m := secret.New(nil, append(tokens, "hunter22", "pin1"))
		for name, line := range map[string]string{
			"log":     "12:00:01 GET https://example.com/graph/b 200 in 3 ms │ done\n",
			"secrets": strings.Join(tokens, " pin1\n") + "\n",
			"urls":    "a://b:c@d?pwd=e ",
			"dashes":  " ---------------------------------------pin1",
		} {
			b.Run(fmt.Sprintf("%s/%d", name, known), func(b *testing.B) {
				text := strings.Repeat(line, 32<<20/len(line))
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					awaittest.Must(0, m.Copy(io.Discard, strings.NewReader(text)))
				}
			})
		}
	}
}

func TestAwkwardPasswordsAreMasked(t *testing.T) {
	env := map[string]string{"ONE": "Summer-Sunshine2024", "TWO": "postgres://app:a;b&c9@db.example/x", "THREE": "mysql://root:p<w9Zq@db/x"}
	m := secret.New(nil, secret.Passed(env, []string{"ONE", "TWO", "THREE"}, t.TempDir()))
	for text, want := range map[string]string{
		"login admin/Summer-Sunshine2024":  "login admin/*******************",
		env["TWO"]:                         "postgres://***********db.example/x",
		env["THREE"]:                       "mysql://************db/x",
		"https://bob:s3cr3t/Xy9@host/x":    "https://bob:**********@host/x",
		"http://localhost:4873/@scope/pkg": "http://localhost:4873/@scope/pkg",
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
}
