package stream_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/stream"
)

func TestClosingATableDetachesItsPresentAndLaterHandles(t *testing.T) {
	s := awaittest.Must(stream.New(stream.Options{Size: size}))
	present, removed, later := s.View(), s.View(), s.View()
	var table stream.Handles[string]
	table.Add("present", present)
	table.Add("removed", removed)
	if !table.Remove("removed") || table.Remove("removed") {
		t.Error("only the first Remove of a handle must find it")
	}
	if got := table.All(); !slices.Equal(got, []string{"present"}) || present.Err() != nil {
		t.Errorf("before Close the table has %q, whose view has the error %v", got, present.Err())
	}

	table.Close()
	table.Add("later", later)
	if !errors.Is(present.Err(), backend.ErrDetached) || !errors.Is(later.Err(), backend.ErrDetached) || removed.Err() != nil {
		t.Errorf("after Close: present %v, later %v, removed %v; want the first two detached", present.Err(), later.Err(), removed.Err())
	}
}
