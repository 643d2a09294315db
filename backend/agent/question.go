package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

// ErrQuestionGone means that the question named is no longer being asked. Nothing was confirmed.
var ErrQuestionGone = errors.New("that question has gone")

// errNoEffect means that a dialog did not react to our keys.
var errNoEffect = errors.New("the dialog does not react to keys")

// asking is the question that is open, if any.
type asking struct {
	key      string
	question *Question
	// dialog says that it is on screen, where the rule named found it.
	dialog bool
	rule   string
	// referred says that it is the caller's to answer, and taken that the policy has seen it.
	referred, taken bool
	// number counts the questions so far.
	number int
	// deaf is the key of a dialog that our last answer had no effect on.
	deaf string
}

func (a *asking) close() { *a = asking{number: a.number, deaf: a.deaf} }

func (a *asking) is(id string) bool { return a.question != nil && a.question.ID == id }

// ask opens a question, unless the one with that key is open already.
func (t *tracker) ask(key string, q Question) {
	if t.asking.key == key {
		return
	}
	q.Number = t.asking.number + 1
	q.ID = fmt.Sprintf("q%d-%.3x", q.Number, sha256.Sum256([]byte(key)))
	q.Text, q.Options = t.mask.Mask(q.Text), slices.Clone(q.Options)
	for i, label := range q.Options {
		q.Options[i] = t.mask.Mask(label)
	}
	t.asking = asking{key: key, question: &q, number: q.Number, deaf: t.asking.deaf}
}

// Answer answers the question with the given id, or fails with [ErrQuestionGone].
//
// option is an option's label in any letter case, the start of just one label,
// or an option's number from 1. "Escape" dismisses any question. One with no
// options takes key names, such as "y Enter".
//
// If the keys show no effect it fails with [ErrUncertain], and the question gets a new id.
func (c *Conversation) Answer(ctx context.Context, id, option string) error {
	if err := c.keyboard.Lock(ctx); err != nil {
		return err
	}
	defer c.keyboard.Unlock()
	var q *Question
	c.view(func(t *tracker) { q = t.asking.question })
	if q == nil || q.ID != id {
		return fmt.Errorf("answer %s: %w", id, ErrQuestionGone)
	}
	if err := c.answer(ctx, q, option); err != nil {
		return fmt.Errorf("answer %s: %w", id, err)
	}
	return nil
}

func (c *Conversation) answer(ctx context.Context, q *Question, option string) error {
	index, err := q.find(option)
	switch {
	case err == nil:
		return c.choose(ctx, q.ID, index)
	case strings.EqualFold(option, string(backend.Escape)):
		return c.confirm(ctx, q.ID, -1, string(backend.Escape))
	case len(q.Options) == 0 && strings.TrimSpace(option) != "":
		return c.confirm(ctx, q.ID, -1, strings.Fields(option)...)
	}
	return err
}

// find returns the index of the option that the caller means.
func (q *Question) find(option string) (int, error) {
	want := strings.ToLower(strings.TrimSpace(option))
	var starts []int
	for i, label := range q.Options {
		if label = strings.ToLower(label); label == want {
			return i, nil
		} else if want != "" && strings.HasPrefix(label, want) {
			starts = append(starts, i)
		}
	}
	if n, err := strconv.Atoi(want); err == nil && n >= 1 && n <= len(q.Options) {
		return n - 1, nil
	}
	if len(starts) == 1 {
		return starts[0], nil
	}
	return 0, fmt.Errorf("%w: %q does not name just one of the options %q", backend.ErrInvalid, option, q.Options)
}

// choose moves to an option a key at a time, and confirms only once it is seen selected.
func (c *Conversation) choose(ctx context.Context, id string, index int) error {
	const maxLostKeys = 4
	// An agent that ignored our last Enter may only be stalled, and would take another for
	// whatever it shows next. It must first be seen to follow an arrow key.
	var unproven bool
	c.view(func(t *tracker) { unproven = t.asking.deaf == t.asking.key })
	for lost, steps := 0, 0; lost <= maxLostKeys; steps++ {
		d, err := c.dialog(ctx, id)
		if err != nil {
			return err
		}
		keys := d.KeysTo(index)
		if len(keys) == 1 && unproven && len(d.Options) > 1 {
			keys = d.KeysTo((index + 1) % len(d.Options))
		}
		moved := func(t *tracker) bool {
			return !t.asking.is(id) || t.asking.key == t.look.value && t.verdict.Dialog.Selected != d.Selected
		}
		switch {
		case keys == nil:
			return fmt.Errorf("%w: cannot see which option is selected; answer Escape, or in the pane", errors.ErrUnsupported)
		case steps > 2*(len(d.Options)+maxLostKeys):
			return errors.New("the selection does not come to rest on that option")
		case len(keys) == 1:
			// A key that we gave up on may only be late, and would move the selection under our Enter.
			// And a deaf agent is so again after each redraw of its menu.
			var rest time.Duration
			if lost > 0 {
				rest = c.timing.Doubt
			} else if steps > 0 {
				rest = c.timing.Deaf
			}
			if rest == 0 || errors.Is(c.await(ctx, rest, moved), errBound) {
				// An agent that is still starting can put its selection back.
				if err := c.confirm(ctx, id, index, keys[0]); !errors.Is(err, errUnfit) {
					return err
				}
			}
			continue
		}
		if err := c.pane.Keys(ctx, backend.Key(keys[0])); err != nil {
			return err
		}
		switch err := c.await(ctx, c.timing.Doubt/2, moved); {
		case err == nil:
			unproven = false
		case errors.Is(err, errBound):
			lost++
		default:
			return err
		}
	}
	return errNoEffect
}

// dialog returns the question's dialog as it is now. It is empty for a question that is not a dialog.
func (c *Conversation) dialog(ctx context.Context, id string) (d *screen.Dialog, err error) {
	if err := c.await(ctx, 0, func(t *tracker) bool { return !t.asking.is(id) || t.stood(t.look.since, t.timing.Deaf) }); err != nil {
		return nil, err
	}
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	err = c.await(ctx, c.timing.React, func(t *tracker) bool {
		switch {
		case !t.asking.is(id):
			return true
		case t.asking.dialog && t.asking.key == t.look.value:
			d = t.verdict.Dialog
		case !t.asking.dialog && t.verdict.Dialog == nil:
			d = &screen.Dialog{Selected: -1}
		}
		// Otherwise the screen is half drawn, or is about to end the question.
		return d != nil
	})
	if d == nil {
		return nil, cmp.Or(err, ErrQuestionGone)
	}
	return d, nil
}

// confirm presses the keys that end a question, once, and waits for it to go.
// selected is the option that must be selected, or -1.
func (c *Conversation) confirm(ctx context.Context, id string, selected int, names ...string) error {
	d, err := c.dialog(ctx, id)
	if err != nil {
		return err
	}
	if selected >= 0 && d.Selected != selected {
		return errUnfit
	}
	keys := make([]backend.Key, len(names))
	for i, name := range names {
		keys[i] = backend.Key(name)
	}
	var before string
	var reports uint64
	c.update(func(t *tracker) {
		t.confirmed, before, reports = true, gist(t.snap.Text()), t.stream.Worked+t.reported.Worked
	})
	if err := c.pane.Keys(ctx, keys...); err != nil {
		return err
	}
	err = c.await(ctx, c.timing.React, func(t *tracker) bool { return !t.asking.is(id) })
	if err != nil && !errors.Is(err, errBound) {
		return err
	}
	var ignored bool
	c.update(func(t *tracker) {
		t.asking.deaf = ""
		if !t.asking.is(id) {
			return
		}
		// Either the keys were lost or the same question was asked again. It gets a new id in both cases.
		ignored = gist(t.snap.Text()) == before && t.stream.Worked+t.reported.Worked == reports
		t.asking.deaf = t.asking.key
		t.asking.close()
	})
	if ignored {
		return uncertain(fmt.Errorf("nothing has changed %v after the keys; look at the question again, which now has another id", c.timing.React))
	}
	return nil
}
