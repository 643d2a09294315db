package herdr

import (
	"bytes"
	"errors"
	"testing"
)

func FuzzReplyIsAResultOfItsTypeOrATypedError(f *testing.F) {
	f.Add([]byte(`{"id":"1","result":{"type":"ok"}}`))
	f.Add([]byte(`{"id":"","error":{"code":"invalid_key","message":"\u001b[2J"}}`))
	f.Add([]byte(`{"result":null,"error":null}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		result, err := decode(line, "ok")
		_, refused := errors.AsType[*Error](err)
		switch {
		case err == nil && string(result["type"]) != `"ok"`:
			t.Errorf("took %v for ok", result)
		case err != nil && refused == errors.Is(err, ErrBadReply):
			t.Errorf("the error %q is not one of a refusal and a bad reply", err)
		case err != nil && bytes.ContainsAny([]byte(err.Error()), "\x1b\a\r\n"):
			t.Errorf("the error %q can drive a terminal", err)
		}
	})
}

func FuzzFramesStartWholeAndEndWithAReason(f *testing.F) {
	f.Add([]byte(`{"type":"terminal.frame","seq":1,"full":true,"bytes":"eA=="}` + "\n" + `{"type":"terminal.frame","seq":2,"bytes":"eQ=="}`))
	f.Add([]byte(`{"type":"terminal.frame","seq":1,"bytes":"eA=="}`))
	f.Add([]byte(`{"type":"new"}` + "\n" + `{"type":"terminal.closed","reason":null}`))
	f.Fuzz(func(t *testing.T, lines []byte) {
		err := readFrames(bytes.NewReader(lines), func([]byte) {
			if !bytes.Contains(lines, []byte("true")) {
				t.Error("a frame was given with no full one before it")
			}
		})
		if err == nil {
			t.Error("the stream ended with no reason")
		}
	})
}
