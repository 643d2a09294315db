package screen

// modeInsert is set by CSI h, and the rest by CSI ? h.
const (
	modeInsert = 4

	modeAppCursor     = 1
	modeColumns       = 3
	modeOrigin        = 6
	modeWrap          = 7
	modeCursorVisible = 25
	modeAltLegacy     = 47
	modeAlt           = 1047
	modeSaveCursor    = 1048
	modeAltSaveCursor = 1049
	modePaste         = 2004
	modeFrame         = 2026
)

func (t *terminal) setPrivateMode(mode int, on bool) {
	switch mode {
	case modeAppCursor:
		t.appCursor = on
	case modeColumns:
		t.home()
		t.eraseRows(0, t.grid.size.Rows)
	case modeOrigin:
		t.origin = on
		t.home()
	case modeWrap:
		t.noWrap = !on
	case modeCursorVisible:
		t.cursorHidden = !on
	case modeAltLegacy, modeAlt, modeAltSaveCursor:
		t.switchScreen(on, mode == modeAltSaveCursor)
	case modeSaveCursor:
		if on {
			t.saved = t.cursorState
		} else {
			t.restoreCursor(t.saved)
		}
	case modePaste:
		t.paste = modeOf(on)
	case modeFrame:
		t.inFrame = on
	}
}

// privateMode returns ModeUnknown for a mode that is not tracked.
func (t *terminal) privateMode(mode int) Mode {
	switch mode {
	case modeAppCursor:
		return modeOf(t.appCursor)
	case modeOrigin:
		return modeOf(t.origin)
	case modeWrap:
		return modeOf(!t.noWrap)
	case modeCursorVisible:
		return modeOf(!t.cursorHidden)
	case modeAltLegacy, modeAlt, modeAltSaveCursor:
		return modeOf(t.grid.alt)
	case modePaste:
		return modeOf(t.paste == ModeOn)
	case modeFrame:
		return modeOf(t.inFrame)
	}
	return ModeUnknown
}

func modeOf(on bool) Mode {
	if on {
		return ModeOn
	}
	return ModeOff
}

func (t *terminal) switchScreen(alt, keepCursor bool) {
	switch {
	case alt && keepCursor && !t.grid.alt:
		t.beforeAlt = new(t.cursorState)
	case !alt && keepCursor && t.beforeAlt != nil:
		t.x, t.y, t.pen = t.beforeAlt.x, t.beforeAlt.y, t.beforeAlt.pen
	}
	if !alt {
		t.x, t.y = t.column(), min(t.y, t.grid.size.Rows-1)
	}
	t.grid.showAlt(alt)
}
