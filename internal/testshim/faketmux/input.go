package faketmux

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/terminput"
	"github.com/panekit/panekit/screen"
)

func sendKeys(c *call) {
	if c.pane.inMode {
		return
	}
	synchronised := func(p *pane) bool { return c.option("synchronize-panes", p.options) == "on" }
	for _, p := range c.pane.window.panes {
		if p.dead || p.inputOff || p != c.pane && (!synchronised(p) || !synchronised(c.pane)) {
			continue
		}
		for _, word := range c.args {
			typed, err := terminput.KeyBytes([]backend.Key{backend.Key(word)}, p.screen.Snapshot().AppCursor)
			if err != nil {
				typed = []byte(word)
			}
			p.input.add(typed)
		}
	}
}

// loadBuffer succeeds even if the file cannot be read, and makes no empty buffer.
func loadBuffer(c *call) ([]string, error) {
	if data, _ := os.ReadFile(c.expand(c.args[0])); len(data) > 0 {
		c.buffers[c.flags['b']] = data
	}
	return nil, nil
}

func pasteBuffer(c *call) ([]string, error) {
	p := c.pane
	data, ok := c.buffers[c.flags['b']]
	if !ok {
		return nil, fmt.Errorf("no buffer %s", c.flags['b'])
	}
	if p.dead {
		c.die()
	}
	if !c.has('r') {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r"))
	}
	if c.has('p') && !p.inMode && p.screen.Snapshot().Paste == screen.ModeOn {
		data = slices.Concat([]byte("\x1b[200~"), data, []byte("\x1b[201~"))
	}
	if !p.inputOff {
		p.input.add(data)
	}
	if c.has('d') {
		delete(c.buffers, c.flags['b'])
	}
	return nil, nil
}
