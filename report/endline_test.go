package report

import "testing"

func FuzzAnyTailThatDecidesAgreesWithTheWholeFile(f *testing.F) {
	for _, file := range []string{"a\nEND\n", "body\u3000\u3000\n\uFEFFEND\u3000\u3000\u3000\u3000", "\u3000\u3000\r\nEND", "some END", " \n\n\n\n\n\n\n\n"} {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		file = file[:min(len(file), 200)]
		want, wantBody := classify(file, true, "END")
		if want == undecided {
			t.Fatal("the whole file decides nothing")
		}
		for from := range file {
			if got, body := classify(file[from:], false, "END"); got != undecided && (got != want || from+body != wantBody) {
				t.Errorf("from byte %d: shape %d, body %d; whole: shape %d, body %d", from, got, from+body, want, wantBody)
			}
		}
	})
}
