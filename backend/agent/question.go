package agent

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

// ErrQuestionGone means that the question named is no longer being asked. Nothing was confirmed.
var ErrQuestionGone = errors.New("that question has gone")

// errNoEffect means that a dialog did not react to our keys.
var errNoEffect = errors.New("the dialog does not react to keys")

// maxAnswers is how often the policy may answer one kind of dialog between two
// prompts. More means that the answer does not work.
const maxAnswers = 5

// asking is the question that is open, if any.
type asking struct {
	key      string
	question *Question
	// referred says that it is the caller's to answer, and taken that the policy has seen it.
	referred, taken bool
	// number counts the questions so far.
	number int
}

func (a *asking) close() { *a = asking{number: a.number} }

func (a *asking) is(id string) bool { return a.question != nil && a.question.ID == id }

// ask opens a question, unless the one with that key is open already.
func (t *tracker) ask(key string, q Question, referred bool) {
	if t.asking.key == key {
		return
	}
	q.Number = t.asking.number + 1
	q.ID = fmt.Sprintf("q%d-%.3x", q.Number, sha256.Sum256([]byte(key)))
	q.Text, q.Options = t.mask.Mask(q.Text), slices.Clone(q.Options)
	for i, label := range q.Options {
		q.Options[i] = t.mask.Mask(label)
	}
	t.asking = asking{key: key, question: &q, referred: referred, number: q.Number}
}

// Answer answers the question with the given id, or fails with [ErrQuestionGone].
//
// option is an option's label in any letter case, the start of just one label,
// or an option's number from 1. "Escape" dismisses any question. One with no
// options takes key names, such as "y Enter".
func (c *Conversation) Answer(ctx context.Context, id, option string) error {
	release, err := acquire(ctx, c.keyboard)
	if err != nil {
		return err
	}
	defer release()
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
	for lost := 0; lost <= maxLostKeys; {
		d, err := c.dialog(ctx, id)
		if err != nil {
			return err
		}
		keys := d.KeysTo(index)
		if keys == nil {
			return fmt.Errorf("%w: cannot see which option is selected; answer Escape, or in the pane", errors.ErrUnsupported)
		}
		moved := func(t *tracker) bool {
			now := t.verdict.Dialog
			return !t.asking.is(id) || now != nil && now.Selected != d.Selected
		}
		if len(keys) == 1 {
			// A key that we gave up on may only be late, and would move the selection under our Enter.
			if lost == 0 || errors.Is(c.await(ctx, c.timing.Doubt, moved), errBound) {
				return c.confirm(ctx, id, index, keys[0])
			}
			continue
		}
		if err := c.pane.Keys(ctx, backend.Key(keys[0])); err != nil {
			return err
		}
		if err := c.await(ctx, c.timing.Doubt/2, moved); errors.Is(err, errBound) {
			lost++
		} else if err != nil {
			return err
		}
	}
	return errNoEffect
}

// dialog returns the question's dialog as it is once it takes keys. It is empty if the question is not on screen.
func (c *Conversation) dialog(ctx context.Context, id string) (*screen.Dialog, error) {
	if err := c.await(ctx, 0, func(t *tracker) bool { return !t.asking.is(id) || t.stood(t.look.since, t.timing.Deaf) }); err != nil {
		return nil, err
	}
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	var d *screen.Dialog
	c.view(func(t *tracker) {
		switch {
		case !t.asking.is(id):
		case t.verdict.Dialog == nil:
			d = &screen.Dialog{Selected: -1}
		case t.asking.key == t.look.value:
			d = t.verdict.Dialog
		}
	})
	if d == nil {
		return nil, ErrQuestionGone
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
		return errors.New("someone else moved the selection")
	}
	keys := make([]backend.Key, len(names))
	for i, name := range names {
		keys[i] = backend.Key(name)
	}
	if err := c.pane.Keys(ctx, keys...); err != nil {
		return err
	}
	err = c.await(ctx, c.timing.React, func(t *tracker) bool { return !t.asking.is(id) })
	if errors.Is(err, errBound) {
		// Either the keys were lost or the same question was asked again. It gets a new id in both cases.
		c.update(func(t *tracker) { t.asking.close() })
		return nil
	}
	return err
}

// applyPolicy puts each dialog to the policy, and answers it or refers it to the caller.
func (c *Conversation) applyPolicy(ctx context.Context) {
	answers := map[screen.Kind]int{}
	for sent := ""; ; {
		var q *Question
		var v screen.Verdict
		if c.await(ctx, 0, func(t *tracker) bool {
			if q = t.asking.question; q == nil || t.asking.referred || t.asking.taken || t.asking.key != t.look.value {
				return false
			}
			if t.sent != sent {
				sent = t.sent
				clear(answers)
			}
			v, t.asking.taken = t.verdict, true
			return true
		}) != nil {
			return
		}
		decision := c.profile.decide(c.launch, v, c.pane.Ref().Adopted)
		if c.policy != nil {
			decision = c.policy(*q, decision)
		}
		if decision.Option == "" && decision.Proceed {
			if answers[q.Kind]++; answers[q.Kind] > maxAnswers {
				decision = Decision{Reason: "it keeps coming back when answered"}
			}
		}
		reason, done := c.carryOut(ctx, q, v.Dialog, decision)
		c.update(func(t *tracker) {
			if !done && t.asking.is(q.ID) {
				referred := *q
				referred.Reason = t.mask.Mask(reason)
				t.asking.question, t.asking.referred = &referred, true
			}
		})
	}
}

// carryOut acts on a decision. If that leaves the question open it says why.
func (c *Conversation) carryOut(ctx context.Context, q *Question, d *screen.Dialog, decision Decision) (reason string, done bool) {
	if !decision.Proceed && decision.Option == "" {
		return decision.Reason, false
	}
	release, err := acquire(ctx, c.keyboard)
	if err != nil {
		return err.Error(), false
	}
	defer release()
	switch {
	case decision.Option != "":
		err = c.answer(ctx, q, decision.Option)
	case d.Choice >= 0:
		err = c.choose(ctx, q.ID, d.Choice)
	case len(d.Keys) > 0:
		err = c.confirm(ctx, q.ID, -1, d.Keys...)
	default:
		return "its rule names no way on", false
	}
	if errors.Is(err, ErrQuestionGone) {
		// It may only have flickered. If it is still open, decide again.
		c.update(func(t *tracker) { t.asking.taken = false })
		return "", true
	}
	if err != nil {
		return err.Error(), false
	}
	c.log.Info("answered a dialog", "kind", q.Kind, "question", q.ID)
	return "", true
}
