package worker

import (
	"testing"
	"testing/synctest"
)

func TestMessageHeldBackByASealGoesOnWhenTheSealIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newMessageQueue(&runStore{rec: &record{Messages: []message{{ID: "known"}}}}, nil)
		q.pause()
		added := make(chan error, 1)
		go func() { added <- q.add(t.Context(), "known", "more") }()
		synctest.Wait()
		if len(added) > 0 {
			t.Fatal("the message was taken during the seal")
		}
		q.resume()
		if err := <-added; err != nil {
			t.Fatal(err)
		}
	})
}
