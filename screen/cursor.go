package screen

// column is the cursor's column as a program or a person sees it.
func (t *terminal) column() int { return min(t.x, t.grid.size.Cols-1) }

func (t *terminal) setColumn(x int) { t.x = max(min(x, t.grid.size.Cols-1), 0) }

func (t *terminal) setRow(y int) {
	if t.origin {
		t.y = min(t.top+y, t.bottom)
	} else {
		t.y = min(y, t.grid.size.Rows-1)
	}
}

func (t *terminal) home() {
	t.x = 0
	t.setRow(0)
}

func (t *terminal) moveUp(n int) {
	limit := t.top
	if t.y < t.top {
		limit = 0
	}
	t.x, t.y = t.column(), max(t.y-n, limit)
}

func (t *terminal) moveDown(n int) { t.x, t.y = t.column(), min(t.y+n, t.floor()) }

// floor is the lowest row that moving down can reach.
func (t *terminal) floor() int {
	if t.y > t.bottom {
		return t.grid.size.Rows - 1
	}
	return t.bottom
}

func (t *terminal) lineFeed() {
	if t.y == t.bottom {
		t.grid.scroll(t.top, t.bottom, 1, t.erased())
	}
	t.moveDown(1)
}

func (t *terminal) reverseLineFeed() {
	if t.y == t.top {
		t.grid.scroll(t.top, t.bottom, -1, t.erased())
	} else {
		t.y = max(t.y-1, 0)
	}
}

func (t *terminal) restoreCursor(c cursorState) {
	t.cursorState = c
	t.x, t.y = t.column(), min(t.y, t.grid.size.Rows-1)
}

func (t *terminal) setMargins(top, bottom int) {
	if bottom = min(bottom, t.grid.size.Rows-1); top < bottom {
		t.top, t.bottom = top, bottom
		t.home()
	}
}

func (t *terminal) setTabStop(on bool) {
	if t.x < t.grid.size.Cols {
		t.tabStops[t.x] = on
	}
}

func (t *terminal) tabForward(n int) {
	for n > 0 && t.x < t.grid.size.Cols-1 {
		if t.x++; t.tabStops[t.x] {
			n--
		}
	}
}

func (t *terminal) tabBack(n int) {
	for t.x = t.column(); n > 0 && t.x > 0; {
		if t.x--; t.tabStops[t.x] {
			n--
		}
	}
}
