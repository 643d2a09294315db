package worker

import (
	"testing"
	"testing/synctest"
)

func TestMessageHeldBackByASealGoesOnWhenTheSealIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &holder{rec: &record{Letters: []letter{{ID: "known"}}}}
		h.setSealing(true)
		posted := make(chan error, 1)
		go func() { posted <- h.post(t.Context(), "known", "more") }()
		if synctest.Wait(); len(posted) > 0 {
			t.Fatal("the message was taken during the seal")
		}
		h.setSealing(false)
		if err := <-posted; err != nil {
			t.Fatal(err)
		}
	})
}
